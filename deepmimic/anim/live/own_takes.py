"""A user's idle, walk and run takes, made into the loops that a gait blends."""

import math
from dataclasses import replace

import numpy as np
import scipy

from deepmimic.anim.bodies.layout import FOOT, TO_LEFT, leg_metres
from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, resample, trim
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.motion import Motion
from deepmimic.anim.pose_changes import turned
from deepmimic.anim.sliding import lost_travel
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations

RATE = 60  # Frames a second among which a stride's ends are chosen.
STRIDE_SECONDS = 0.3, 2.5
# In leg lengths: the least that the feet pass each other by, and that a stride covers; the most
# that an idle strays; and the most that the bodies differ on average between the ends of a loop.
LEAST_STEP, LEAST_STRIDE, MOST_STRAY, SEAM = 0.15, 0.25, 0.6, 0.2
FORWARDS = math.radians(35)  # The most that a stride may point away from the hips.


def _facing(poses: Array) -> Array:
    """(poses, 3): level unit vectors."""
    forward = to_rotations(poses[:, 3:7]).apply([1, 0, 0]) * [1, 0, 1]
    return forward / np.linalg.norm(forward, axis=1, keepdims=True).clip(1e-6)


def _angle(vector: Array) -> float:
    return math.atan2(-vector[2], vector[0])


def _shapes(character: Character, poses: Array) -> Array:
    """(poses, bodies, 3): the centres in leg lengths, from under the root and as it faces."""
    forward = _facing(poses)
    poses = turned(poses, np.arctan2(forward[:, 2], forward[:, 0]))
    poses[:, 0:3:2] = 0
    return posed(character, poses).bodies[:, :, CENTER : CENTER + 3] / leg_metres(character)


def _gap(shapes: Array, first: int, last: int) -> float:
    return float(np.linalg.norm(shapes[first] - shapes[last], axis=1).mean())


def _thrice(character: Character, motion: Motion) -> Motion:
    """A loop, played three times."""
    poses, times = close_seam(character, motion).poses, motion.times
    stride = np.zeros(character.pose_size)
    stride[0:3:2] = poses[-1, 0:3:2] - poses[0, 0:3:2]
    times = np.r_[0, np.concatenate([times[1:] + turn * motion.length for turn in range(3)])]
    poses = np.vstack([poses[:1], *(poses[1:] + turn * stride for turn in range(3))])
    return replace(motion, times=times, poses=poses)


def _strides(character: Character, motion: Motion) -> list[tuple[int, int]]:
    """Pairs of frames at which the right foot is furthest ahead of the left, as it is about to land."""
    ankles = posed(character, motion.poses).bodies[:, [FOOT, FOOT + TO_LEFT], JOINT : JOINT + 3]
    lead = np.einsum("ij,ij->i", ankles[:, 0] - ankles[:, 1], _facing(motion.poses))
    lead /= leg_metres(character)
    shortest, longest = np.multiply(STRIDE_SECONDS, RATE)
    peaks = scipy.signal.find_peaks(lead, LEAST_STEP, distance=shortest, prominence=LEAST_STEP)[0]
    return [
        (first, last)
        for first, last in zip(peaks.tolist(), peaks[1:].tolist(), strict=False)
        if last - first < longest and lead[first:last].min() < 0
    ]


def one_stride(character: Character, take: Motion, use: str) -> Motion:
    """Its steadiest two steps from the right foot's landing. They travel along +X, even if the take does not."""
    motion = resample(character, replace(take, loops=False), RATE)
    strides = _strides(character, motion)
    if not strides and _gap(_shapes(character, motion.poses), 0, -1) < SEAM:
        motion = _thrice(character, motion)
        strides = _strides(character, motion)
    if not strides:
        raise InputError(f"{take.name}: is no {use}, as it has no two steps that could repeat")
    poses = motion.poses.copy()
    poses[:, :3] += lost_travel(character, motion.times, poses)
    shapes = _shapes(character, poses)
    first, last = np.transpose(strides)
    travels = (poses[last, :3] - poses[first, :3]) * [1, 0, 1]
    lengths = np.linalg.norm(travels, axis=1)
    speeds = lengths / (last - first)
    # A capture may set off and stop, so the slower strides count as worse.
    costs = [_gap(shapes, *ends) for ends in strides] + SEAM * (1 - speeds / (speeds.max() + 1e-9))
    best = int(np.argmin(costs))
    start, end = strides[best]
    course, facing = _angle(travels[best]), _angle(_facing(poses[start:end]).mean(axis=0))
    if lengths[best] < LEAST_STRIDE * leg_metres(character):
        raise InputError(f"{take.name}: is no {use}, as its steps would take it nowhere")
    if abs(math.remainder(course - facing, math.tau)) > FORWARDS:
        raise InputError(f"{take.name}: goes sideways or backwards. The {use} must go forwards.")
    motion = replace(motion, poses=turned(poses, -course))
    motion = trim(character, motion, motion.times[start], motion.times[end])
    # The hips sway about the line of travel.
    motion.poses[:, 2] -= motion.poses[:-1, 2].mean()
    return motion


def idle_loop(character: Character, take: Motion) -> Motion:
    """It begins above the origin and facing +X, and ends as it began."""
    motion = trim(character, take, 0, take.length)
    poses = turned(motion.poses, -_angle(_facing(motion.poses[:1])[0]))
    poses[:, :3] += lost_travel(character, motion.times, poses)
    leg = leg_metres(character)
    if np.hypot(poses[:, 0], poses[:, 2]).max() > MOST_STRAY * leg or poses[:, 1].min() < 0.6 * leg:
        raise InputError(f"{take.name}: is no idle, as it does not stand in one place")
    poses[:, :3] -= np.outer(motion.times / motion.length, poses[-1, :3] * [1, 0, 1])
    motion = close_seam(character, replace(motion, poses=poses))
    # The seam is shared between the two ends, so the first frame has turned a little.
    return replace(motion, poses=turned(motion.poses, -_angle(_facing(motion.poses[:1])[0])))
