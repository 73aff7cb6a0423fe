"""The humanoid standing, turning, walking and running on command, made from three clips."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.bodies.layout import body_size, has_humanoid_layout
from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.live.timeline import smoothstep
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import changes, moved, turned
from deepmimic.util.arrays import Array

# Lengths and speeds here are at the stock humanoid's size. A `Gait` takes and gives its character's own.
MAX_SPEED = 3.0
PHASES = 48
# Cycles a second at these speeds. The stride makes up the rest.
SPEEDS, CADENCES = (0.0, 1.0, 1.5, 2.0, 3.0), (0.8, 0.82, 0.98, 1.2, 1.3)
RUNNING = (1.3, 2.0)  # The walk becomes a run between these speeds.
ACCELERATION, BRAKING = 2.0, 1.0  # m/s²: at most, and as planned for stopping at a point.
TURN_RATE, TURN_ACCELERATION, SIDEWAYS_ACCELERATION = 2.2, 8.0, 2.5  # rad/s, rad/s² and m/s².
RESPONSE = 4.0  # The share of an error in speed or heading that is removed in a second.
KNEE_LIFT = 0.45  # Radians at the hip, when stepping in place.
LEAST_LIFT = 0.4  # The share of that which is kept at any speed, to clear bumps.
ROUGH_LIFT = 0.8  # And the share that a walk adds on the roughest ground.
SETTLING = 0.4  # Seconds over which stepping begins and ends.
GRAVITY = 9.8


class Cycles(NamedTuple):
    """Changes from standing, through one cycle that begins as the right foot lands."""

    stand: Array  # (1, pose size)
    tables: Array  # (PHASES + 1, walk and run and stepping in place, velocity size)
    strides: Array  # (2,): metres a cycle, of the walk and the run.
    size: float  # The character's.


def gait_cycles(character: Character, stand: Motion, walk: Motion, run: Motion) -> Cycles:
    """The clips travel along +X."""
    phases, rest = np.linspace(0, 1, PHASES + 1), stand.poses[:1]
    tables = np.zeros((len(phases), 3, character.velocity_size))
    strides = np.array([motion.poses[-1, 0] - motion.poses[0, 0] for motion in (walk, run)])
    for index, motion in enumerate((walk, run)):
        poses = poses_at(character, close_seam(character, motion), phases * motion.length)
        poses[:, :3] -= np.outer(phases, (poses[-1, :3] - poses[0, :3]) * [1, 0, 1])
        tables[:, index] = changes(character, rest, poses)
    for side, sign in (("left", 1), ("right", -1)):
        swing = KNEE_LIFT * smoothstep(1.15 * sign * np.sin(2 * np.pi * phases))
        for joint, axis, share in (("hip", 2, 1), ("knee", 0, -2), ("ankle", 2, 1)):
            at = character.skeleton.velocity_index[character.body_id(f"{side}_{joint}")]
            tables[:, 2, at + axis] = share * swing
    size = body_size(character) if has_humanoid_layout(character) else 1.0
    return Cycles(rest, tables, strides / size, size)


class Command(NamedTuple):
    heading: float = 0.0  # Radians about +Y from +X.
    speed: float = 0.0
    distance: float = math.inf  # Metres after which to stand.


class _State(NamedTuple):
    x: float = 0.0
    z: float = 0.0
    heading: float = 0.0
    turn_rate: float = 0.0
    speed: float = 0.0
    acceleration: float = 0.0
    phase: float = 0.0
    stepping: float = 0.0  # 0 while the feet rest, and 1 while they step.
    roughness: float = 0.0


def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


def _following(
    state: _State, command: Command, rough: float, travelled: float, seconds: float
) -> _State:
    x, z, heading, turn_rate, speed, acceleration, phase, stepping, roughness = state
    error = math.remainder(command.heading - heading, math.tau)
    most = min(TURN_RATE, SIDEWAYS_ACCELERATION / max(speed, 0.1))
    turn_rate += _within(_within(RESPONSE * error, most) - turn_rate, TURN_ACCELERATION * seconds)
    stoppable = math.sqrt(2 * BRAKING * max(command.distance - travelled - speed / RESPONSE, 0))
    wanted = min(command.speed, stoppable) * max(math.cos(error), 0)
    acceleration += 0.4 * (_within(RESPONSE * (wanted - speed), ACCELERATION) - acceleration)
    speed, heading = max(speed + acceleration * seconds, 0), heading + turn_rate * seconds
    busy = max(speed, wanted) > 0.03 or abs(error) > 0.05
    stepping += _within(busy - stepping, seconds / SETTLING)
    phase = (phase + np.interp(speed, SPEEDS, CADENCES) * seconds) % 1 if stepping else 0.0
    x, z = x + speed * seconds * math.cos(heading), z - speed * seconds * math.sin(heading)
    roughness += _within(rough - roughness, seconds / SETTLING)
    return _State(x, z, heading, turn_rate, speed, acceleration, phase, stepping, roughness)


class Gait:
    """A source that begins by facing +X. Its future is planned afresh from `command` each time."""

    def __init__(self, character: Character, cycles: Cycles, rate: int, speed: float = 0.0) -> None:
        self._character, self._cycles, self._rate = character, cycles, rate
        self.command = Command(speed=speed)
        self.roughness = 0.0  # Of the ground ahead, from 0 to 1.
        self.top_speed = MAX_SPEED * cycles.size
        start = _State(speed=min(speed / cycles.size, MAX_SPEED), stepping=float(speed > 0))
        self._frame, self._plan = 0, [start]

    @property
    def speed(self) -> float:
        return self._plan[0].speed * self._cycles.size

    @property
    def heading(self) -> float:
        return self._plan[0].heading

    def _states(self, times: Array) -> Array:
        frame = round(times[0] * self._rate)
        plan, travelled = [self._plan[frame - self._frame]], 0.0
        (heading, speed, distance), size = self.command, self._cycles.size
        command = Command(heading, min(speed / size, MAX_SPEED), distance / size)
        for _ in times[1:]:
            plan.append(_following(plan[-1], command, self.roughness, travelled, 1 / self._rate))
            travelled += plan[-1].speed / self._rate
        self._frame, self._plan = frame, plan
        return np.array(plan)

    def poses(self, times: Array) -> Array:
        x, z, heading, turn_rate, speed, acceleration, phase, stepping, rough = self._states(
            times
        ).T
        stand, tables, strides, build = self._cycles
        running = smoothstep((speed - RUNNING[0]) / (RUNNING[1] - RUNNING[0]))
        stride = strides[0] + running * (strides[1] - strides[0])
        size = speed / np.interp(speed, SPEEDS, CADENCES) / stride
        lift = smoothstep(stepping) * np.maximum(
            (1 - running) * (1 - size), LEAST_LIFT + ROUGH_LIFT * rough * (1 - running)
        )
        weights = np.array([size * (1 - running), size * running, lift])
        between, rows = np.modf(phase * PHASES)
        before, after = tables[rows.astype(int)], tables[rows.astype(int) + 1]
        change = np.einsum(
            "kn,nkv->nv", weights, before + between[:, None, None] * (after - before)
        )
        # Lean into bends, and into changes of speed.
        change[:, 3] -= 0.7 * build * speed * turn_rate / GRAVITY
        change[:, 5] -= 0.4 * build * acceleration / GRAVITY
        poses = turned(moved(self._character, stand, change), heading)
        lowest = body_heights(self._character, poses).min(axis=1)
        poses[:, 0] += build * x
        poses[:, 1] -= lowest - running * lowest.clip(0)  # Only a run leaves the ground.
        poses[:, 2] += build * z
        return poses
