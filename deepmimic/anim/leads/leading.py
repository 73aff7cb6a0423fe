"""A robot's clip with a lead-in from standing and a lead-out to it, and within its motors' speeds."""

from dataclasses import replace

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import frame_rate, poses_at
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.leads.slow_ends import with_slow_ends
from deepmimic.anim.leads.standing import Standing
from deepmimic.anim.leads.stopping import stopping
from deepmimic.anim.library import build_library, frame_velocities
from deepmimic.anim.motion import MAX_FRAMES, Motion
from deepmimic.anim.pose_changes import turned
from deepmimic.anim.retarget.robot.goals import one_way_limits
from deepmimic.anim.retarget.robot.pose_solver import PoseSolver
from deepmimic.anim.robot_speeds import slowed_joints
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.quaternions import to_rotations

REST_SECONDS = 0.3  # At each end.
RATES = 30, 60  # The least and the most frames a second of a lead. Between them, it has its clip's.
MOST_TILT = np.radians(60)
TOUCHING = 0.02  # Metres above the ground.


def _calmest_frame(standing: Standing, motion: Motion) -> int:
    """Of a loop: the one that is easiest to reach from standing, and to leave for it."""
    character, poses = standing.character, motion.poses[:-1]
    speeds = frame_velocities(character, motion)[:-1] ** 2
    speeds = (speeds + np.roll(speeds, 1, axis=0)) / 2
    lifts = standing.lifts(poses).max(axis=1)
    # All in about m/s.
    costs = np.sqrt(speeds[:, :3].sum(axis=1) + 0.1 * speeds[:, 3:6].sum(axis=1)) + 5 * lifts
    costs += 0.3 * np.sqrt(speeds[:, 6:].mean(axis=1))
    return int((costs + np.abs(poses[:, 7:] - standing.pose[7:]).mean(axis=1)).argmin())


def _repeated(standing: Standing, motion: Motion, seconds: float) -> Motion:
    """A loop's whole cycles, for about that long."""
    count, cycles = len(motion.times) - 1, max(round(seconds / motion.length), 1)
    if count * cycles > MAX_FRAMES:
        raise InputError(
            f"{motion.name}: --loop_seconds {seconds:g} makes {count * cycles} frames; the limit is {MAX_FRAMES}"
        )
    turn, place, parts = build_library(standing.character, [motion]).turn[0], motion.poses[0], []
    for cycle in range(cycles + 1):
        poses = turned(motion.poses, cycle * turn)
        poses[:, 0:3:2] += place[0:3:2] - poses[0, 0:3:2]
        parts.append(poses[:-1])
        place = poses[-1]
    first = _calmest_frame(standing, motion)
    kept = slice(first, first + count * cycles + 1)
    times = np.add.outer(np.arange(cycles + 1) * motion.length, motion.times[:-1]).ravel()[kept]
    return replace(motion, times=times - times[0], poses=np.vstack(parts)[kept], loops=False)


def _check_on_feet(standing: Standing, pose: Array, what: str) -> None:
    character = standing.character
    low = body_heights(character, pose[None])[0] < TOUCHING
    # A shin's or an ankle's shapes may reach nearly as low as the foot's.
    low &= body_heights(character, standing.pose[None])[0] > standing.center[1] / 4
    turn = to_rotations(pose[3:7]) * to_rotations(standing.pose[3:7]).inv()
    if low.any() or turn.apply([0, 1, 0])[1] < np.cos(MOST_TILT):
        found = (
            f"{character.bodies[low.argmax()].name} on the ground"
            if low.any()
            else "its root tilted far over"
        )
        raise InputError(
            f"{what} with {found}, and steps cannot join that to standing. Cut it with `motion trim` so "
            f"that it starts and ends on its feet, or give --leads false."
        )


def with_leads(character: Character, motion: Motion, loop_seconds: float) -> tuple[Motion, str]:
    """The clip stays where it is in the world. An end that already stands at rest is left alone.

    A loop is repeated for about `loop_seconds`. The words tell of any joint that had to be slowed.
    """
    standing, frame_time = Standing(character), 1 / np.clip(frame_rate(motion), *RATES)
    solver = PoseSolver(character, 1 / frame_time, one_way_limits(character, standing.limbs))
    if motion.loops:
        motion = with_slow_ends(standing, solver, _repeated(standing, motion, loop_seconds))
    motion, words = slowed_joints(character, motion)
    inward = min(frame_time, motion.length)
    leads = []
    # A lead-in is the lead-out of the clip played backwards.
    for verb, times in (("starts", [inward, 0]), ("ends", [motion.length - inward, motion.length])):
        last_two, poses = poses_at(character, motion, np.array(times, float)), motion.poses[:0]
        if not standing.matches(last_two):
            _check_on_feet(standing, last_two[1], f"{motion.name}: {verb}")
            poses = stopping(standing, solver, last_two, frame_time)
            poses = np.pad(poses, [(0, round(REST_SECONDS / frame_time)), (0, 0)], "edge")
        leads.append((frame_time * np.arange(1, len(poses) + 1), poses))
    (before, lead_in), (after, lead_out) = leads
    times = np.r_[-before[::-1], motion.times, motion.length + after]
    poses = np.vstack([lead_in[::-1], motion.poses, lead_out])
    return slowed_joints(character, replace(motion, times=times - times[0], poses=poses))[0], words
