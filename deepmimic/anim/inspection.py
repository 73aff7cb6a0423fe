"""Measuring what makes a clip hard or impossible to follow."""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import repair
from deepmimic.anim.ground_contact import body_heights, resting_bodies, stretches
from deepmimic.anim.library import frame_velocities
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import joint_rotations
from deepmimic.anim.sliding import slide_velocities
from deepmimic.util.arrays import Array

# Beyond these a clip is worth mending.
MAX_SEAM_ANGLE = 0.2  # Radians.
MAX_SEAM_HEIGHT = MAX_DEPTH = 0.03  # Metres.
MAX_JOINT_SPEED, MAX_ROOT_SPEED = 40.0, 13.0  # rad/s and m/s.
MAX_SLIDE, SLIDE_SECONDS = 0.3, 1.0  # m/s, and for how long.
MAX_HOVER, HOVER_SECONDS = 0.08, 0.2  # Metres above the floor while at rest, and for how long.


class Worst(NamedTuple):
    """The largest value of a measure, whose it is, and when in seconds."""

    value: float
    body: str
    time: float


class Stretch(NamedTuple):
    """A measure's median from one time to another, in seconds."""

    value: float
    start: float
    end: float


class Findings(NamedTuple):
    """In metres, radians and seconds."""

    seam: Worst  # The largest jump of a joint from the last frame to the first.
    seam_height: float
    depth: Worst  # Below zero if the clip never comes down to the ground.
    joint_speed: Worst
    root_speed: Worst
    calm: tuple[float, float]  # The longest time with no speed over its limit.
    glitches: list[str]  # What `editing.repair` would do about a speed that is over its limit.
    hovering: Stretch | None  # The longest time that it rests on nothing, with its height.
    sliding: Stretch | None  # The longest time that its standing feet slide, with their speed.


def _longest(times: Array, values: Array, flags: Array, seconds: float) -> Stretch | None:
    part = max(stretches(flags), key=lambda part: np.ptp(times[part]), default=None)
    if part is None or np.ptp(times[part]) < seconds:
        return None
    return Stretch(float(np.median(values[part])), float(times[part][0]), float(times[part][-1]))


def inspect(character: Character, motion: Motion) -> Findings:
    """Measured at the clip's own frames, over a floor at Y = 0."""

    def worst(table: Array) -> Worst:
        frame, body = np.unravel_index(table.argmax(), table.shape)
        return Worst(
            float(table[frame, body]), character.bodies[body].name, float(motion.times[frame])
        )

    jumps = [
        (turns[0].inv() * turns[1]).magnitude()
        for turns in joint_rotations(character, motion.poses[[0, -1]])
    ]
    velocities = frame_velocities(character, motion)
    starts = character.skeleton.velocity_index.clip(3)
    spins = [
        np.linalg.norm(velocities[:, start:end], axis=1)
        for start, end in itertools.pairwise(starts)
    ]
    times, heights = motion.times, body_heights(character, motion.poses)
    lowest, paces = heights.min(axis=1), np.linalg.norm(velocities[:, None, :3], axis=2)
    fast = (np.max(spins, axis=0) > MAX_JOINT_SPEED) | (paces[:, 0] > MAX_ROOT_SPEED)
    calm = _longest(times, times, ~fast, 0.01) or Stretch(0, 0, motion.length)
    hovers = resting_bodies(character, times, motion.poses).any(axis=1) & (lowest > MAX_HOVER)
    slides = np.linalg.norm(slide_velocities(character, times, motion.poses), axis=1)
    return Findings(
        worst(np.array([jumps])),
        float(motion.poses[-1, 1] - motion.poses[0, 1]),
        worst(-heights),
        worst(np.transpose(spins)),
        worst(paces),
        (calm.start, calm.end),
        repair(character, motion)[1] if fast.any() else [],
        _longest(times, lowest, hovers, HOVER_SECONDS),
        _longest(times, slides, slides > MAX_SLIDE, min(SLIDE_SECONDS, 0.8 * motion.length)),
    )


def faults(motion: Motion, found: Findings) -> list[tuple[str, str]]:
    """Each fault, with the verb of `deepmimic motion` that mends it and that verb's flags."""
    listed, seam, step, depth = [], found.seam, abs(found.seam_height), found.depth
    if motion.loops and (seam.value > MAX_SEAM_ANGLE or step > MAX_SEAM_HEIGHT):
        jump = f"{seam.body} jumps by {seam.value:.2f} rad and the height by {step:.2f} m"
        listed.append((f"Its seam does not close: {jump}.", "loop --whole"))
    if depth.value > MAX_DEPTH:
        fault = f"{depth.body} is {100 * depth.value:.0f} cm under the floor at {depth.time:.2f} s."
        listed.append((fault, "ground"))
    elif depth.value < -MAX_DEPTH:
        listed.append(
            (f"It floats at least {-100 * depth.value:.0f} cm above the floor.", "ground")
        )
    elif found.hovering:
        fault = "It stands on air, or on a platform, {:.2f} m up from {:.2f} s to {:.2f} s."
        listed.append((fault.format(*found.hovering), "ground"))
    if found.sliding:
        fault = (
            "Its standing feet slide at {:.1f} m/s from {:.2f} s to {:.2f} s, as on a treadmill."
        )
        listed.append((fault.format(*found.sliding), "ground --restore_travel"))
    # Rounded inwards, so that no part of a fast step is kept.
    start, end = np.ceil(1e3 * found.calm[0]) / 1e3, np.floor(1e3 * found.calm[1]) / 1e3
    remedy = "repair" if found.glitches else f"trim --start {start:.3f} --end {end:.3f}"
    for speed, limit, units in (
        (found.joint_speed, MAX_JOINT_SPEED, "rad/s"),
        (found.root_speed, MAX_ROOT_SPEED, "m/s"),
    ):
        if speed.value > limit:
            fault = f"{speed.body} reaches {speed.value:.0f} {units} at {speed.time:.2f} s."
            listed.append((fault, remedy))
    return listed
