"""From a clip of a character with ball joints to one of a robot."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.editing import close_seam, frame_rate, resample, sample_poses
from deepmimic.anim.ground_contact import (
    body_heights,
    find_support,
    lifted,
    rest_heights,
    standing_height,
)
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.library import build_library
from deepmimic.anim.motion import Motion
from deepmimic.anim.poses import rest_bodies, unit, zero_pose
from deepmimic.anim.retarget.canonical_frames import UP, Frames
from deepmimic.anim.retarget.foot_planting import foot_shifts
from deepmimic.anim.retarget.pose_fitting import PoseFitter
from deepmimic.anim.retarget.robot.limbs import Limbs
from deepmimic.anim.retarget.robot.pose_solver import Goals, PoseSolver
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.anim.sliding import slip
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations
from deepmimic.util.smoothing import smoothed

RATE = 30  # Frames a second, at most.
FEET = [f"{side}_ankle" for side in SIDES]
# By the last word of a role. Places are those of the point between the hips, and of the soles.
ROTATION_WEIGHTS = {
    "pelvis": 6,
    "chest": 6,
    "hip": 1,
    "knee": 1,
    "ankle": 2,
    "shoulder": 1,
    "elbow": 1.5,
}
HIPS_WEIGHTS, FOOT_WEIGHT = (100, 30, 100), 100
PLANTED_FACTOR = 30  # On the weights of a foot that stands.
SMOOTHING = 0.3
# A standing foot is laid flat below the first, and left alone beyond the second.
FLAT, TILTED = np.radians([12, 25])
STANCE_SHARE = 0.5  # How much of a robot's wider hips shows in its feet.
# A foot that is not planted clears the ground by this many metres once it moves this many m/s.
SWING_HEIGHT, SWING_SPEEDS = 0.02, (0.2, 1.0)
NOTABLE_DEPTH = 0.01  # Metres.


def _sole(character: Character, foot: int) -> Array:
    """The middle of its underside, in a foot's axes."""
    rest, welded = rest_bodies(character), np.equal(character.carriers, foot)
    middles = [
        rest[body, JOINT:CENTER] + body_axes(rest[body]) @ shape.position
        for body in np.flatnonzero(welded).tolist()
        for shape in character.bodies[body].shapes
        if character.meets_ground(body)
    ]
    point = np.mean(middles, axis=0)
    point[1] = rest_heights(character)[welded].min()
    return (point - rest[foot, JOINT:CENTER]) @ body_axes(rest[foot])


def _flattened(foot: Rotation, standing: Array) -> Rotation:
    up = foot.apply(UP)
    tilt = np.arccos(up[:, 1].clip(-1, 1))
    share = standing * np.interp(tilt, [FLAT, TILTED], [1, 0])
    return Rotation.from_rotvec(unit(np.cross(up, UP)) * (share * tilt)[:, None]) * foot


def hip_height(human: PoseFitter) -> float:
    """Metres above the soles."""
    return standing_height(human.character, human.roles["left_hip"])


def _human_places(human: PoseFitter, placed: Array, limbs: Limbs, frames: Frames) -> Array:
    """(frames, 3, 3): the hips and the two soles, at the robot's size."""
    character, feet = human.character, [human.roles[role] for role in FEET]
    rest, tops = rest_bodies(character), [human.roles[f"{side}_hip"] for side in SIDES]
    scale = limbs.hip_height / hip_height(human)
    wider = STANCE_SHARE * (limbs.stance - scale * np.ptp(rest[feet, JOINT + 2]))
    places = [scale * placed[:, tops, JOINT:CENTER].mean(axis=1)]
    for foot, sign in zip(feet, (1, -1), strict=True):
        sole = placed[:, foot, JOINT:CENTER] + body_axes(placed[:, foot]) @ _sole(character, foot)
        places.append(scale * sole + frames["pelvis"].apply([0, 0, sign * wider / 2]))
    return np.stack(places, axis=1)


def _goals(robot: Character, limbs: Limbs, frames: Frames, places: Array) -> Goals:
    """The pelvis and the feet come first."""
    roles = list(dict.fromkeys(["pelvis", *FEET, *limbs.bodies]))
    shape = len(places), len(roles)
    goals = Goals(
        np.array([limbs.bodies[role] for role in roles]),
        np.stack([(frames[role] * limbs.from_rest[role]).as_matrix() for role in roles], axis=1),
        np.ones(shape) * [ROTATION_WEIGHTS[role.split("_")[-1]] for role in roles],
        np.zeros((len(roles), 3)),
        *np.zeros((2, *shape, 3)),
    )
    goals.points[:3] = limbs.hips, *(_sole(robot, limbs.bodies[role]) for role in FEET)
    goals.places[:, :3] = places
    goals.place_weights[:, 0], goals.place_weights[:, 1:3] = HIPS_WEIGHTS, FOOT_WEIGHT
    return goals


def _plant(robot: Character, goals: Goals, times: Array, poses: Array, planted: Array) -> None:
    """Change the feet's goals, so that they are on the ground and still where `planted` (frames, 2) says."""
    state, heights = posed(robot, poses), body_heights(robot, poses)
    for row, foot in enumerate(goals.bodies[1:3], 1):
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


def _report(robot: Character, limbs: Limbs, solver: PoseSolver, motion: Motion) -> list[str]:
    names = {role: robot.bodies[body].name for role, body in limbs.bodies.items()}
    shown = "pelvis", "chest", "left_knee", "left_ankle", "left_elbow"
    lines = [
        f"robot: hips {limbs.hip_height:.2f} m high; "
        + ", ".join(f"{role.replace('_', ' ')} {names[role]}" for role in shown)
    ]
    step = len(motion.times) // 2000 + 1
    found = solver.clearance.between_shapes(
        posed(robot, motion.poses[::step]).bodies, -NOTABLE_DEPTH
    )
    if len(found.depths):
        worst = found.depths.argmax()
        first, second = (robot.bodies[body].name for body in found.bodies[worst])
        lines.append(
            f"overlap: {first} stays {100 * (found.depths[worst] + NOTABLE_DEPTH):.0f} cm inside {second} "
            f"at {motion.times[found.frames[worst] * step]:.2f} s"
        )
    return lines


def fit_robot(
    robot: Character, limbs: Limbs, human: PoseFitter, motion: Motion
) -> tuple[Motion, list[str]]:
    """The robot's clip for a grounded one of `human`, and lines on how it fits."""
    motion = resample(human.character, motion, min(frame_rate(motion), RATE))
    times, placed = motion.times, posed(human.character, motion.poses).bodies
    frames, solver = human.frames(placed), PoseSolver(robot, frame_rate(motion))
    planted = find_support(human.character, times, motion.poses)[1]
    planted = planted[:, [human.roles[role] for role in FEET]]
    standing = smoothed(planted * 1.0, 1.0)
    frames |= {role: _flattened(frames[role], standing[:, row]) for row, role in enumerate(FEET)}
    goals = _goals(robot, limbs, frames, _human_places(human, placed, limbs, frames))

    poses = np.tile(zero_pose(robot), (len(times), 1))
    upright = to_rotations(poses[0, 3:7])
    poses[:, :3] = goals.places[:, 0]
    poses[:, 3:7] = to_quaternions(frames["pelvis"] * upright)
    # Knees start bent, or they could not tell which way to go.
    for role in (f"{side}_knee" for side in SIDES):
        low, high = np.clip(robot.bodies[limbs.bodies[role]].limits, -2, 2)
        poses[:, robot.skeleton.pose_index[limbs.bodies[role]]] = (low + high) / 4
    # The joints first move as one over the clip, and then ever more freely.
    poses = solver.solve(poses, goals, np.geomspace(300, SMOOTHING, 14).tolist(), collides=False)
    goals.rotation_weights[:, 1:3] *= 1 + PLANTED_FACTOR * standing / 3
    poses = solver.solve(poses, goals, [SMOOTHING] * 12, collides=True)
    _plant(robot, goals, times, poses, planted)
    goals.place_weights[:, 1:3] *= 1 + PLANTED_FACTOR * standing[..., None]
    poses = solver.solve(poses, goals, [SMOOTHING] * 14, collides=True)
    motion = replace(motion, poses=lifted(robot, poses))
    return motion, _report(robot, limbs, solver, motion)


def fit_loop(
    robot: Character, limbs: Limbs, human: PoseFitter, motion: Motion
) -> tuple[Motion, list[str]]:
    """The middle one of three cycles, whose ends then meet. Closing a wide seam would spoil the contacts."""
    motion = resample(human.character, motion, min(frame_rate(motion), RATE))
    library, count = build_library(human.character, [motion]), len(motion.times) - 1
    if library.turn[0]:  # Its cycles do not lie end to end.
        fitted, lines = fit_robot(robot, limbs, human, motion)
        return replace(fitted, loops=True), lines
    times = np.arange(3 * count + 1) * motion.times[1]
    cycles = Motion(motion.name, times, sample_poses(human.character, library, times), False)
    fitted, lines = fit_robot(robot, limbs, human, cycles)
    poses = fitted.poses[count : 2 * count + 1].copy()
    poses[:, :3] -= library.stride[0]
    poses = close_seam(robot, replace(motion, poses=poses)).poses
    poses[:, 7:] = poses[:, 7:].clip(*robot.joint_limits)
    return replace(motion, poses=lifted(robot, poses)), lines
