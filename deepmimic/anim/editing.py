"""Editing clips. Each function returns a new one."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import HINGE, Character, Skeleton
from deepmimic.anim.formats.rig import Placement, rig_of
from deepmimic.anim.glitches import bridge_glitches, broken_start, describe_repairs, frame_span
from deepmimic.anim.ground_contact import find_support, lifted
from deepmimic.anim.kinematics import CENTER, JOINT, LINEAR, ROTATION, posed
from deepmimic.anim.library import MotionLibrary, build_library, sample_clip
from deepmimic.anim.motion import MAX_FRAMES, Motion
from deepmimic.anim.poses import joint_rotations, poses_from_world, rest_bodies
from deepmimic.anim.sliding import lost_travel
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_quaternions, to_rotations

SEARCH_RATE = 60  # Frames a second among which a cycle's ends are chosen, at most.


@kernel
def _sample(
    skeleton: Skeleton, library: MotionLibrary, times: Array, poses: Array, velocity: Array
) -> None:
    for row in range(len(times)):
        sample_clip(skeleton, library, 0, times[row], poses[row], velocity)


def sample_poses(character: Character, library: MotionLibrary, times: Array) -> Array:
    """(times, pose size) of the library's first clip. Times are in seconds."""
    poses = np.zeros((len(times), character.pose_size))
    _sample(character.skeleton, library, times, poses, np.zeros(character.velocity_size))
    return poses


def poses_at(character: Character, motion: Motion, times: Array) -> Array:
    """(times, pose size), interpolated. Times are in seconds, and the clip does not loop."""
    return sample_poses(character, build_library(character, [replace(motion, loops=False)]), times)


def frame_rate(motion: Motion) -> float:
    """Frames a second, on average."""
    return (len(motion.times) - 1) / motion.length


def resample(character: Character, motion: Motion, rate: float) -> Motion:
    """Both ends stay, so the rate is the nearest that divides the length."""
    count = max(round(motion.length * rate), 1) + 1
    if count > MAX_FRAMES:
        raise InputError(
            f"{motion.name}: {rate:g} frames a second make {count}; the limit is {MAX_FRAMES}"
        )
    times = np.linspace(0, motion.length, count)
    return replace(motion, times=times, poses=poses_at(character, motion, times))


def trim(character: Character, motion: Motion, start: float, end: float) -> Motion:
    """The part between two times, moved to start above the origin."""
    end = min(end, motion.length)
    if end - start < 1e-3:
        raise InputError(
            f"{motion.name}: nothing lies from {start:g} s to {end:g} s. It lasts {motion.length:g} s."
        )
    times = np.r_[
        start, motion.times[(motion.times > start + 1e-4) & (motion.times < end - 1e-4)], end
    ]
    poses = poses_at(character, motion, times)
    poses[:, :3] -= poses[0, :3] * [1, 0, 1]
    return replace(motion, times=times - start, poses=poses, loops=False)


def ground(character: Character, motion: Motion) -> Motion:
    """Raised or lowered, frame by frame, to stand on the ground."""
    poses = motion.poses.copy()
    lift = find_support(character, motion.times, poses)[0]
    if motion.loops:
        lift -= (lift[-1] - lift[0]) * (motion.times / motion.length - 0.5)
    poses[:, 1] += lift
    return replace(motion, poses=lifted(character, poses))


def restore_travel(character: Character, motion: Motion) -> Motion:
    """Moved along by as much as its standing feet slide. It must be on the ground."""
    poses = motion.poses.copy()
    poses[:, :3] += lost_travel(character, motion.times, poses)
    return replace(motion, poses=poses)


def repair(character: Character, motion: Motion) -> tuple[Motion, list[str]]:
    """With its glitches bridged, or left out at its ends; and a line for each kind that it had."""
    rig = rig_of(character, motion.poses, 1 / frame_rate(motion))
    bodies = range(len(character.bodies))
    # Half its extent stands for a leg's length, as it need not have legs.
    centres = rest_bodies(character)[:, CENTER : CENTER + 3]
    leg = max(np.ptp(centres, axis=0).max() / 2, 0.1)
    start = broken_start(rig, bodies, leg)
    stop = rig.frames - broken_start(rig.select(slice(None, None, -1)), bodies, leg)
    ends = (0, start - 1), (stop, rig.frames - 1)
    lines = [f"left out {frame_span(first, last)}" for first, last in ends if first <= last]
    rig, repairs = bridge_glitches(rig.select(slice(start, stop)), bodies, leg, range(stop - start))
    if repairs:
        lines.append(f"bridged {describe_repairs(rig, repairs, start)}")
    placed = Placement(rig)
    wanted = {body: placed.rotation(body) for body in bodies}
    poses = poses_from_world(character, placed.position(0), wanted, within_limits=False)
    return replace(motion, times=motion.times[start:stop] - motion.times[start], poses=poses), lines


def close_seam(character: Character, motion: Motion) -> Motion:
    """Spread the difference between the last pose and the first over the whole clip."""
    poses, shares = motion.poses.copy(), motion.times / motion.length - 0.5
    turns = joint_rotations(character, poses)
    for body, start in character.quaternion_starts.items():
        gap = (turns[body][-1].inv() * turns[body][0]).as_rotvec()
        poses[:, start : start + 4] = to_quaternions(
            turns[body] * Rotation.from_rotvec(np.outer(shares, gap))
        )
    skeleton = character.skeleton
    plain = [1, *skeleton.pose_index[:-1][skeleton.joint == HINGE]]
    poses[:, plain] += np.outer(shares, poses[0, plain] - poses[-1, plain])
    return replace(motion, poses=poses, loops=True)


def best_cycle(
    character: Character, motion: Motion, shortest: float, longest: float
) -> tuple[float, float]:
    """The two times whose poses and velocities are most alike, against how much happens between them."""
    even = resample(character, motion, min(frame_rate(motion), SEARCH_RATE))
    centres = posed(character, even.poses).bodies[:, :, CENTER : CENTER + 3]
    places = (centres - even.poses[:, None, :3] * [1, 0, 1]).reshape(len(centres), -1)
    speeds = np.gradient(centres.reshape(places.shape), even.times, axis=0)
    features = np.hstack([places, 0.05 * speeds])
    features -= features.mean(axis=0)
    sums = np.cumsum(features, axis=0)
    squares = np.cumsum(np.square(features).sum(axis=1))
    step, options = even.times[1], []
    for span in range(
        max(math.ceil(shortest / step - 1e-6), 2),
        min(int(longest / step + 1e-6) + 1, len(features)),
    ):
        gaps, means = features[span:] - features[:-span], (sums[span:] - sums[:-span]) / span
        variety = (squares[span:] - squares[:-span]) / span - np.einsum("ij,ij->i", means, means)
        # The constant keeps standing still from counting as a perfect cycle.
        costs = (np.einsum("ij,ij->i", gaps, gaps) + 1e-3) / (variety + 1e-6)
        options.append((costs.min(), int(costs.argmin()), span))
    if not options:
        raise InputError(
            f"{motion.name}: it lasts {motion.length:g} s, so it has no cycle of {shortest:g} to {longest:g} s"
        )
    _, first, span = min(options)
    return float(even.times[first]), float(even.times[first + span])


def body_twins(character: Character) -> list[int]:
    """Each body's mirror image."""
    places = rest_bodies(character)[:, JOINT : CENTER + 3]
    twins = [0]
    for index, body in enumerate(character.bodies[1:], 1):
        gaps = np.abs(places - places[index] * np.tile([1, 1, -1], 2)).max(axis=1)
        gaps[
            (character.skeleton.parent != twins[body.parent])
            | (character.skeleton.joint != body.joint)
        ] = np.inf
        if gaps.min() > 0.05 * np.ptp(places):
            raise InputError(
                f"{character.name}: {body.name} has no mirror image across the X-Y plane"
            )
        twins.append(int(gaps.argmin()))
    return twins


def mirror(character: Character, motion: Motion) -> Motion:
    """Left for right."""
    rest, wanted = rest_bodies(character), {}
    turns = posed(character, motion.poses).bodies[..., ROTATION:LINEAR]
    rests = rest[:, ROTATION:LINEAR]
    for body, twin in enumerate(body_twins(character)):
        change = (to_rotations(turns[:, twin]) * to_rotations(rests[twin]).inv()).as_rotvec()
        wanted[body] = Rotation.from_rotvec(change * [-1, -1, 1]) * to_rotations(rests[body])
    positions = motion.poses[:, :3] * [1, 1, -1]
    return replace(
        motion, poses=poses_from_world(character, positions, wanted, within_limits=False)
    )
