"""Fitting a robot to the motion of a trunk, feet and other parts, whatever body they were taken from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, frame_rate, resample, sample_poses
from deepmimic.anim.ground_contact import body_heights, lifted
from deepmimic.anim.jacobians import body_axes, moved_by
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.retarget.canonical_frames import Frames
from deepmimic.anim.retarget.foot_planting import foot_shifts
from deepmimic.anim.retarget.robot.goals import first_poses, foot_rows, limb_goals, one_way_limits
from deepmimic.anim.retarget.robot.limbs import Limbs
from deepmimic.anim.retarget.robot.pose_solver import Goals, PoseSolver
from deepmimic.anim.sliding import slip
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import smoothed

RATE = 30  # Frames a second, at most.
PLANTED_FACTOR = 30  # On the weights of a foot that stands.
SMOOTHING = 0.3
# A foot that is not planted clears the ground by this many metres once it moves this many m/s.
SWING_HEIGHT, SWING_SPEEDS = 0.02, (0.2, 1.0)
NOTABLE_DEPTH = 0.01  # Metres.
GRAVITY = np.array([0, -9.81, 0])
Fitted = tuple[Motion, list[str]]  # A robot's clip, and lines on how it fits.


def standing_shares(planted: Array) -> Array:
    """(frames, feet), from 0 to 1: the flags with soft edges."""
    return smoothed(planted * 1.0, 1.0)


def _plant(robot: Character, goals: Goals, times: Array, poses: Array, planted: Array) -> None:
    """Change the feet's goals, so that they are on the ground and still where `planted` (frames, feet) says."""
    state, heights = posed(robot, poses), body_heights(robot, poses)
    for row, foot in enumerate(goals.bodies[1 : 1 + planted.shape[1]], 1):
        welded = np.flatnonzero(np.equal(robot.carriers, foot))
        lowest = welded[heights[:, welded].mean(axis=0).argmin()]
        slips, axes = slip(robot, state, lowest), body_axes(state.bodies[:, foot])
        shifts = foot_shifts(times, heights[:, welded].min(axis=1), slips, planted[:, row - 1])
        speeds = np.linalg.norm(slips, axis=1) / times[1] * ~planted[:, row - 1]
        least = np.interp(speeds, SWING_SPEEDS, [0, SWING_HEIGHT])
        lifts = np.maximum(least - heights[:, welded].min(axis=1) - shifts[:, 1], 0) * (least > 0)
        shifts[:, 1] += smoothed(lifts, 0.7)
        goals.rotations[:, row] = axes
        goals.places[:, row] = (
            state.bodies[:, foot, JOINT:CENTER] + axes @ goals.points[row] + shifts
        )


def holding_shares(robot: Character, limbs: Limbs, placed: Array) -> Array:
    """(poses, driven): the share of its torque that each motor needs to hold up what hangs from it.

    It is 0 for those that carry a foot, as their load depends on the ground. `placed` is `State.bodies`.
    """
    moves, joints = moved_by(robot), placed[:, robot.driven]
    masses = moves.T * [body.mass for body in robot.bodies]
    moments = (
        masses @ placed[..., CENTER:ROTATION]
        - masses.sum(axis=1)[:, None] * joints[..., JOINT:CENTER]
    )
    torques = -np.vecdot(np.cross(moments, GRAVITY), body_axes(joints)[..., 2])
    limits = np.where(torques < 0, *robot.torque_limits)
    hangs = ~moves[[leg.foot.body for leg in limbs.legs.values()]].any(axis=0)
    return np.divide(torques, limits, out=np.zeros_like(torques), where=hangs & (limits != 0))


def _report(robot: Character, limbs: Limbs, solver: PoseSolver, motion: Motion) -> list[str]:
    names = {role: robot.bodies[body].name for role, body in limbs.bodies.items()}
    shown = "pelvis", "chest", "left_knee", "left_ankle", "left_elbow"
    parts = [f"{role.replace('_', ' ')} = {names[role]}" for role in shown if role in names]
    if len(limbs.legs) > 2:
        parts = [
            f"trunk = {names['pelvis']}",
            "legs = " + ", ".join(map(names.__getitem__, limbs.legs)),
        ]
    elif not {"left_elbow", "right_elbow"} & {*names}:
        parts.append("no arms with elbows")
    lines = [f"robot: hips {limbs.hip_height:.2f} m high; {', '.join(parts)}"]
    step = len(motion.times) // 2000 + 1
    placed = posed(robot, motion.poses[::step]).bodies
    if (shares := holding_shares(robot, limbs, placed)).max() > 1:
        frame, joint = np.unravel_index(shares.argmax(), shares.shape)
        lines.append(
            f"too weak: {robot.mechanics.links[robot.driven[joint]].joint_name} needs {shares.max():.0%} of its "
            f"torque limit just to hold the pose at {motion.times[frame * step]:.2f} s"
        )
    found = solver.clearance.between_shapes(placed, -NOTABLE_DEPTH)
    if len(found.depths):
        worst = found.depths.argmax()
        first, second = (robot.bodies[body].name for body in found.bodies[worst])
        lines.append(
            f"overlap: {first} stays {100 * (found.depths[worst] + NOTABLE_DEPTH):.0f} cm inside {second} "
            f"at {motion.times[found.frames[worst] * step]:.2f} s"
        )
    return lines


def fit_robot(
    robot: Character, limbs: Limbs, clip: Motion, frames: Frames, places: Array, planted: Array
) -> Fitted:
    """`clip` gives only its name and its even times. `frames` and `places` are those of `limb_goals`.

    `planted`, (frames, legs), says when each foot stands.
    """
    solver = PoseSolver(robot, frame_rate(clip), one_way_limits(robot, limbs))
    goals, feet = limb_goals(limbs, frames, places), foot_rows(limbs)
    poses, standing = first_poses(robot, limbs, frames, places), standing_shares(planted)
    # The joints first move as one over the clip, and then ever more freely.
    poses = solver.solve(poses, goals, np.geomspace(300, SMOOTHING, 14).tolist(), collides=False)
    goals.rotation_weights[:, feet] *= 1 + PLANTED_FACTOR * standing / 3
    poses = solver.solve(poses, goals, [SMOOTHING] * 12, collides=True)
    _plant(robot, goals, clip.times, poses, planted)
    goals.place_weights[:, feet] *= 1 + PLANTED_FACTOR * standing[..., None]
    poses = solver.solve(poses, goals, [SMOOTHING] * 14, collides=True)
    motion = replace(clip, poses=lifted(robot, poses))
    return motion, _report(robot, limbs, solver, motion)


def fit_loop(
    robot: Character, source: Character, motion: Motion, fit: Callable[[Motion], Fitted]
) -> Fitted:
    """A loop of `source`, by `fit`: the middle one of three cycles, whose ends then meet.

    Closing a wide seam would spoil the contacts.
    """
    motion = resample(source, motion, min(frame_rate(motion), RATE))
    library, count = build_library(source, [motion]), len(motion.times) - 1
    if library.turn[0]:  # Its cycles do not lie end to end.
        fitted, lines = fit(motion)
        return replace(fitted, loops=True), lines
    times = np.arange(3 * count + 1) * motion.times[1]
    fitted, lines = fit(Motion(motion.name, times, sample_poses(source, library, times), False))
    poses = fitted.poses[count : 2 * count + 1].copy()
    poses[:, :3] -= (poses[-1, :3] - poses[0, :3]) * [1, 0, 1]
    poses = close_seam(robot, replace(motion, poses=poses)).poses
    poses[:, 7:] = poses[:, 7:].clip(*robot.joint_limits)
    return replace(motion, poses=lifted(robot, poses)), lines
