"""How unlikely a reading of a robot's clip is. A wrong one breaks the limits or leaves the floor."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, ROTATION, clearances, posed
from deepmimic.anim.poses import rest_bodies
from deepmimic.anim.robot_frames import link_frames
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

MOST_FRAMES = 200  # That are measured.


class Stance(NamedTuple):
    """Typical values over a clip."""

    gap: float  # Metres between the lowest point and the floor, in the lowest third of the frames.
    slide: float  # Metres that the lowest body moves from one frame to the next.
    foot_tilt: float  # Radians by which that body is tilted from its rest.
    lean: float  # 1 less the cosine of the root's tilt.


# Values that a true reading may well have, and that therefore say nothing.
_HARMLESS = np.array(Stance(0.05, 0.002, 0.03, 0.3))


def _sample(poses: Array) -> Array:
    return np.arange(0, len(poses) - 1, len(poses) // MOST_FRAMES + 1)


def stance(character: Character, poses: Array) -> Stance:
    frames = _sample(poses)
    state, later = posed(character, poses[frames]), posed(character, poses[frames + 1])
    rows = np.arange(len(frames))
    heights = clearances(character.skeleton, state, rows)
    lowest, rest = heights.argmin(axis=1), rest_bodies(character)
    moves = (later.bodies - state.bodies)[rows, lowest, CENTER:ROTATION]
    level = np.vecdot(body_axes(state.bodies[rows, lowest])[:, 1], body_axes(rest[lowest])[:, 1])
    up = to_rotations(state.pose[:, 3:7]).apply([0, 0, 1])[:, 1]
    # A runner is in the air for most of the time.
    down = np.sort(heights.min(axis=1))[: len(frames) // 3 + 1]
    others = np.linalg.norm(moves, axis=1), np.arccos(level.clip(-1, 1)), 1 - up
    return Stance(float(np.abs(down).mean()), *np.median(others, axis=1).tolist())


def stance_fault(character: Character, poses: Array) -> float:
    """A product, so that a measure which is large in every reading, as on a treadmill, hides no other."""
    return float(np.prod(1 + np.array(stance(character, poses)) / _HARMLESS))


def limit_fault(character: Character, poses: Array) -> float:
    """1, and more for each 0.01 rad by which the joints together pass their limits."""
    angles = poses[:, 7:]
    return 1 + 100 * float(np.abs(angles - angles.clip(*character.joint_limits)).sum(axis=1).mean())


def body_fault(character: Character, poses: Array, stored: Array, order: Array | None) -> float:
    """1, and more for each 2 mm between the (frames, bodies, 3) `stored` places and those that the poses give.

    Bodies pair up by the joints' `order` if it is known and there is one for each, and otherwise by nearness.
    """
    frames, links = _sample(poses), list(range(len(character.bodies)))
    places = link_frames(character, posed(character, poses[frames]).bodies, links)[0]
    gaps = np.linalg.norm(places[:, :, None] - stored[frames, None], axis=3).mean(axis=0)
    moving = [0, *(character.driven if order is None else np.take(character.driven, order))]
    if order is not None and len(moving) == stored.shape[1]:
        return 1 + 500 * float(gaps[moving].trace()) / len(moving)
    nearest = gaps[moving].min(axis=1) if stored.shape[1] > len(moving) else gaps.min(axis=0)
    return 1 + 500 * float(nearest.mean())
