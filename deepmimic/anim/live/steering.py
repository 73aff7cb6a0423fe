"""Where a gait goes and how its steps are timed, frame by frame, under a command.

Lengths and speeds here are at the stock humanoid's size.
"""

import bisect
import math
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array

MAX_SPEED, MAX_BACKWARD, MAX_SIDEWAYS = 3.0, 1.2, 0.6
# Steps in other directions are shorter. Each m/s adds this many cycles a second.
BACKWARD_CADENCE, SIDEWAYS_CADENCE = 0.3, 0.8
ACCELERATION, BRAKING = 2.0, 1.0  # m/s²: at most, and as planned for stopping at a point.
TURN_RATE, TURN_ACCELERATION, SIDEWAYS_ACCELERATION = 2.2, 8.0, 2.5  # rad/s, rad/s² and m/s².
RESPONSE = 4.0  # The share of an error in speed or heading that is removed in a second.
SETTLING = 0.4  # Seconds over which stepping begins and ends.
HIP_TURN = 0.5  # Radians by which the hips turn into a diagonal, while the chest keeps its facing.
SWING = (
    0.06,
    0.44,
)  # The phases between which the left foot may move aside. The right's are 0.5 later.


class Pace(NamedTuple):
    """How a walk and a run share out the speeds. The defaults suit the stock clips."""

    # Cycles a second at these speeds, of which the last is the most. The stride makes up the rest.
    speeds: tuple[float, ...] = (0.0, 1.0, 1.5, 2.0, MAX_SPEED)
    cadences: tuple[float, ...] = (0.8, 0.82, 0.98, 1.2, 1.3)
    running: tuple[float, float] = (1.3, 2.0)  # The walk becomes a run between these speeds.
    walking: float = 1.2  # The speed at which it goes to a target.

    def cadence(self, forward: float, leftward: float) -> float:
        gain = max(-BACKWARD_CADENCE * forward, SIDEWAYS_CADENCE * abs(leftward))
        speeds, cadences = self.speeds, self.cadences
        # As np.interp, which is slow for one number.
        at = bisect.bisect(speeds, forward, 1, len(speeds) - 1)
        share = min(max((forward - speeds[at - 1]) / (speeds[at] - speeds[at - 1]), 0), 1)
        return max(cadences[at - 1] + share * (cadences[at] - cadences[at - 1]), cadences[0] + gain)


def pace_of(speeds: Array, cadences: Array) -> Pace:
    """For a walk and a run that have those. At its own speed, up to MAX_SPEED, each is as it was made."""
    top = min(float(speeds[1]), MAX_SPEED)
    walking = min(float(speeds[0]), 0.6 * top)
    brisk, jogging = (walking + share * (top - walking) for share in (0.15, 0.5))
    known = np.array([walking, brisk, jogging, top])
    # A walker speeds up about as much by cadence as by stride. A runner's cadence hardly changes, and the
    # slower it goes, the nearer that is to the usual one, as a leaping run needs its speed.
    shares, usual = known / np.repeat(speeds, 2), Pace().cadences[-1]
    own = np.r_[cadences[0] * shares[:2] ** 0.45, usual + shares[2:] * (cadences[1] - usual)]
    return Pace(
        (0.0, *known.tolist()), (0.97 * float(own[0]), *own.tolist()), (brisk, jogging), walking
    )


class Command(NamedTuple):
    heading: float = 0.0  # Of the travel, in radians about +Y from +X.
    speed: float = 0.0
    distance: float = math.inf  # Metres after which to stand.
    facing: float | None = None  # None faces the heading.


class Stride(NamedTuple):
    """One frame. Speeds and accelerations are along the hips' own forward and left."""

    x: float = 0.0
    z: float = 0.0
    heading: float = 0.0  # Of the hips.
    turn_rate: float = 0.0
    twist: float = 0.0  # Of the hips against the chest.
    forward: float = 0.0
    acceleration: float = 0.0
    leftward: float = 0.0
    side_acceleration: float = 0.0
    phase: float = 0.0
    stepping: float = 0.0  # 0 while the feet rest, and 1 while they step.
    roughness: float = 0.0
    # How much further out each foot is than it would be on a straight walk.
    left_spread: float = 0.0
    right_spread: float = 0.0

    @property
    def speed(self) -> float:
        return math.hypot(self.forward, self.leftward)


class Aim(NamedTuple):
    """A command, as the legs take it."""

    heading: float  # Of the hips.
    twist: float
    bearing: float  # Of the travel, from the hips' heading.
    speed: float
    distance: float


def aim_of(command: Command, top_speed: float) -> Aim:
    """Its speed is no more than the legs can do in that direction."""
    facing = command.heading if command.facing is None else command.facing
    angle = command.heading - facing
    twist = HIP_TURN * math.sin(2 * angle) * min(command.speed / MAX_SIDEWAYS, 1)
    along, across = math.cos(angle - twist), math.sin(angle - twist)
    most = 1 / math.hypot(along / (top_speed if along > 0 else MAX_BACKWARD), across / MAX_SIDEWAYS)
    return Aim(facing + twist, twist, angle - twist, min(command.speed, most), command.distance)


def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


def _swung(phase: float) -> float:
    share = min(max((phase - SWING[0]) / (SWING[1] - SWING[0]), 0), 1)
    return share * share * (3 - 2 * share)


def _spread(own: float, other: float, phase: float, cycles: float, outward: float) -> float:
    """A foot's spread after `cycles` more, in which the hips move `outward` metres to its side.

    It stays where it stands. In the air it makes room for its next stance, and keeps clear of the other foot.
    """
    own -= outward
    before, after = _swung(phase), _swung(phase + cycles)
    if after == before:
        return own
    stride = outward / cycles
    # The feet come closest as the trailing one lands, and are then as far apart as on a straight walk.
    landing = stride * ((0.5 if stride > 0 else 0) + SWING[0])
    place = landing + stride * max(SWING[1] - phase - cycles, 0)
    return max(own + (place - own) * (after - before) / (1 - before), -other)


def following(
    state: Stride, pace: Pace, aim: Aim, rough: float, travelled: float, seconds: float
) -> Stride:
    """The next frame. `travelled` counts against the aim's distance."""
    x, z, heading, turn_rate, twist, forward, gain, leftward, side_gain, *steps = state
    phase, stepping, roughness, left, right = steps
    error, speed = math.remainder(aim.heading - heading, math.tau), state.speed
    most = min(TURN_RATE, SIDEWAYS_ACCELERATION / max(speed, 0.1))
    turn_rate += _within(_within(RESPONSE * error, most) - turn_rate, TURN_ACCELERATION * seconds)
    heading += turn_rate * seconds
    twist += RESPONSE * (aim.twist - twist) * seconds

    stoppable = math.sqrt(2 * BRAKING * max(aim.distance - travelled - speed / RESPONSE, 0))
    wanted = min(aim.speed, stoppable) * max(math.cos(error), 0)
    lack = wanted * math.cos(aim.bearing) - forward
    gain += 0.4 * (_within(RESPONSE * lack, ACCELERATION) - gain)
    lack = wanted * math.sin(aim.bearing) - leftward
    side_gain += 0.4 * (_within(RESPONSE * lack, ACCELERATION / 2) - side_gain)
    forward, leftward = forward + gain * seconds, leftward + side_gain * seconds
    cosine, sine = math.cos(heading), math.sin(heading)
    x += (forward * cosine - leftward * sine) * seconds
    z -= (forward * sine + leftward * cosine) * seconds

    busy = max(math.hypot(forward, leftward), wanted) > 0.03 or abs(error) > 0.05
    busy |= max(abs(left), abs(right)) > 0.004
    stepping += _within(busy - stepping, seconds / SETTLING)
    cycles, aside = pace.cadence(forward, leftward) * seconds, leftward * seconds
    if stepping and (aside or left or right):
        left, right = (
            _spread(left, right + aside, phase, cycles, aside),
            _spread(right, left - aside, (phase + 0.5) % 1, cycles, -aside),
        )
    phase = (phase + cycles) % 1 if stepping else 0.0
    roughness += _within(rough - roughness, seconds / SETTLING)
    return Stride(
        x, z, heading, turn_rate, twist, forward, gain, leftward, side_gain,
        phase, stepping, roughness, left, right,
    )  # fmt: skip
