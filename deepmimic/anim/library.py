"""Clips packed into flat arrays, so that a batch can be sampled by (clip, time)."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character, Skeleton
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import changes, move_pose, yaw_from
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import Vector, add, put, scale, vector_at

LEAST_TURN = 0.4  # Radians. A smaller one is taken for a flaw in the seam.


class MotionLibrary(NamedTuple):
    # One entry per clip; `first_frame` has one more.
    first_frame: Array
    length: Array
    loops: Array
    stride: Array  # Horizontal travel of one cycle.
    turn: Array  # About Y, from one cycle to the next. Zero unless the clip plainly goes round a bend.
    chance: Array
    # One row per frame.
    times: Array
    poses: Array
    velocities: Array  # Constant until the next frame.


def frame_velocities(character: Character, motion: Motion) -> Array:
    """(frames, velocity size) forward differences, in m/s and rad/s. The last frame has none and gets zeros."""
    poses = np.ascontiguousarray(motion.poses, float)
    steps = changes(character, poses[:-1], poses[1:]) / np.diff(motion.times)[:, None]
    return np.vstack([steps, np.zeros(character.velocity_size)])


def _turn(motion: Motion) -> float:
    angle = math.remainder(yaw_from(motion.poses[0], motion.poses[-1]), math.tau)
    return angle if abs(angle) > LEAST_TURN else 0.0


def draw_clips(library: MotionLibrary, count: int, random: np.random.Generator) -> Array:
    """(count,) clip ids, drawn by the clips' weights."""
    return np.searchsorted(np.cumsum(library.chance)[:-1], random.random(count), "right")


def build_library(character: Character, motions: list[Motion]) -> MotionLibrary:
    """The clips end to end, in the order given."""
    weights = np.array([motion.weight for motion in motions])
    return MotionLibrary(
        first_frame=np.cumsum([0, *(len(motion.times) for motion in motions)]),
        length=np.array([motion.length for motion in motions]),
        loops=np.array([motion.loops for motion in motions]),
        stride=np.array(
            [(motion.poses[-1, :3] - motion.poses[0, :3]) * [1, 0, 1] for motion in motions]
        ),
        turn=np.array([_turn(motion) for motion in motions]),
        chance=weights / weights.sum(),
        times=np.concatenate([motion.times for motion in motions]),
        poses=np.concatenate([motion.poses for motion in motions]),
        velocities=np.concatenate([frame_velocities(character, motion) for motion in motions]),
    )


@inline
def cycle_at(library: MotionLibrary, clip: int, time: float) -> int:
    """The whole cycles that a looping clip has made after `time` seconds. Zero for any other."""
    return math.floor(time / library.length[clip]) if library.loops[clip] else 0


@inline
def phase_at(library: MotionLibrary, clip: int, time: float) -> float:
    """The share of the clip's cycle, from 0 to 1, that has passed after `time` seconds."""
    return min(time / library.length[clip] - cycle_at(library, clip, time), 1.0)


@inline
def frame_at(library: MotionLibrary, clip: int, time: float) -> tuple[int, float]:
    """The frame at or before `time`, and the seconds since it. Past a clip's end, its last."""
    time -= cycle_at(library, clip, time) * library.length[clip]
    low, high = library.first_frame[clip], library.first_frame[clip + 1]
    if library.loops[clip] or time <= library.length[clip]:
        high -= 1
    while high - low > 1:
        middle = (low + high) // 2
        if library.times[middle] <= time:
            low = middle
        else:
            high = middle
    return low, time - library.times[low]


@inline
def travel_at(library: MotionLibrary, clip: int, time: float) -> Vector:
    """How far a looping clip's earlier cycles have gone."""
    return scale(vector_at(library.stride[clip], 0), float(cycle_at(library, clip, time)))


@routine
def sample_clip(
    skeleton: Skeleton, library: MotionLibrary, clip: int, time: float, pose: Array, velocity: Array
) -> None:
    """Write the clip's pose and velocity at `time`, in the clip's own world.

    Following a frame's constant velocity is the same as slerping to the next frame.
    """
    frame, elapsed = frame_at(library, clip, time)
    start, rates = library.poses[frame], library.velocities[frame]
    for index in range(len(velocity)):
        velocity[index] = rates[index]
    move_pose(skeleton, start, rates, elapsed, pose)
    put(pose, 0, add(vector_at(pose, 0), travel_at(library, clip, time)))
