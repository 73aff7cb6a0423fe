"""Measuring what makes a clip hard or impossible to follow."""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.library import frame_velocities
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import joint_rotations
from deepmimic.util.arrays import Array

# Beyond these a clip is worth mending.
MAX_SEAM_ANGLE = 0.2  # Radians.
MAX_SEAM_HEIGHT = MAX_DEPTH = 0.03  # Metres.
MAX_JOINT_SPEED, MAX_ROOT_SPEED = 40.0, 13.0  # rad/s and m/s.


class Worst(NamedTuple):
    value: float
    body: str
    time: float


class Findings(NamedTuple):
    seam: Worst  # The largest jump of a joint from the last frame to the first.
    seam_height: float
    depth: Worst  # Below zero if the clip never comes down to the ground.
    joint_speed: Worst
    root_speed: Worst


def inspect(character: Character, motion: Motion) -> Findings:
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
    return Findings(
        worst(np.array([jumps])),
        float(motion.poses[-1, 1] - motion.poses[0, 1]),
        worst(-body_heights(character, motion.poses)),
        worst(np.transpose(spins)),
        worst(np.linalg.norm(velocities[:, None, :3], axis=2)),
    )


def faults(motion: Motion, found: Findings) -> list[tuple[str, str]]:
    """Each fault, with the words after `deepmimic motion` that mend it."""
    listed, seam, step = [], found.seam, abs(found.seam_height)
    if motion.loops and (seam.value > MAX_SEAM_ANGLE or step > MAX_SEAM_HEIGHT):
        jump = f"{seam.body} jumps by {seam.value:.2f} rad and the height by {step:.2f} m"
        listed.append((f"Its seam does not close: {jump}.", "loop"))
    if found.depth.value > MAX_DEPTH:
        depth = found.depth
        listed.append(
            (
                f"{depth.body} is {100 * depth.value:.0f} cm under the floor at {depth.time:.2f} s.",
                "ground",
            )
        )
    elif found.depth.value < -MAX_DEPTH:
        listed.append(
            (f"It floats at least {-100 * found.depth.value:.0f} cm above the floor.", "ground")
        )
    for speed, limit, units in (
        (found.joint_speed, MAX_JOINT_SPEED, "rad/s"),
        (found.root_speed, MAX_ROOT_SPEED, "m/s"),
    ):
        if speed.value > limit:
            listed.append(
                (
                    f"{speed.body} reaches {speed.value:.0f} {units} at {speed.time:.2f} s.",
                    "trim",
                )
            )
    return listed
