"""A pose to stand in, for a robot whose files state none: knees bent, feet flat, and its weight over them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.characters.changes import note_once
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, ROTATION, posed
from deepmimic.anim.retarget.canonical_frames import Frames
from deepmimic.anim.retarget.robot.goals import first_poses, foot_rows, limb_goals, one_way_limits
from deepmimic.anim.retarget.robot.legs import UP, motor_chain
from deepmimic.anim.retarget.robot.limbs import Limbs, default_pose, limbs_of
from deepmimic.anim.retarget.robot.pose_solver import PoseSolver
from deepmimic.anim.retarget.roles import SIDES
from deepmimic.util.arrays import Array

# A knee's bends to try in turn, in radians. The first are about those of Unitree's G1 and Go2.
BIPED_BENDS, QUADRUPED_BENDS = (0.65, 0.35), (1.5, 1.0)
LEAST_ROOM = 0.25  # Radians that a knee keeps from its straightest.
ARM_SPREAD, ELBOW_BEND = 0.2, 0.5  # Radians.
RANGE_MARGIN = 0.1  # The share of its range that a joint keeps from each limit, if it can.
SPLAYED = 0.3  # A foot that is farther beside its hip, in heights of the hips, is brought under it.
# It stands if its feet are level and its weight is over their middle within these shares of that height,
# and its soles are flat within this many radians.
LEVEL, BALANCED, FLAT = 0.005, 0.05, 0.03
DECIMALS = 3


def _with_angles(robot: Character, angles: Array) -> Character:
    links = list(robot.mechanics.links)
    for joint in robot.motors:
        body = robot.driven[joint]
        links[body] = replace(links[body], default_angle=float(angles[joint]))
    return replace(robot, robot=replace(robot.mechanics, links=tuple(links)))


def _frames(limbs: Limbs) -> Frames:
    """All is upright and faces forward, but for the arms, which hang clear of the hips."""
    frames = dict.fromkeys(["pelvis", "chest", *limbs.legs], Rotation.identity(1))
    for side, sign in zip(SIDES, (-1, 1), strict=True):
        upper = frames[f"{side}_shoulder"] = Rotation.from_rotvec([[sign * ARM_SPREAD, 0, 0]])
        frames[f"{side}_elbow"] = upper * Rotation.from_rotvec([0, 0, ELBOW_BEND])
    return frames


def _places(robot: Character, limbs: Limbs, bend: float) -> Array:
    """(1, 1 + legs, 3): the point between the hips, and the feet on the ground below theirs."""
    legs, rest = limbs.legs.values(), posed(robot, default_pose(robot)[None]).bodies[0]
    hips = rest[[leg.hip for leg in legs], JOINT:CENTER]
    hips -= hips.mean(axis=0)
    heights = [leg.height(max(bend, leg.knee.least_bend + LEAST_ROOM)) for leg in legs]
    feet, beside = hips * [1, 0, 1], limbs.feet[:, 2] - hips[:, 2]
    feet[:, 2] += beside * (np.abs(beside) < SPLAYED * limbs.hip_height)
    return np.r_[[UP * np.min(heights - hips[:, 1])], feet][None]


def _offset(robot: Character, limbs: Limbs, pose: Array) -> Array:
    """From the middle of the feet to the centre of mass."""
    placed, feet = posed(robot, pose[None]).bodies[0], [leg.foot for leg in limbs.legs.values()]
    points = [
        placed[own.body, JOINT:CENTER] + body_axes(placed[own.body]) @ own.point for own in feet
    ]
    return robot.skeleton.mass_share @ placed[:, CENTER:ROTATION] - np.mean(points, axis=0)


def _stands(robot: Character, limbs: Limbs, pose: Array) -> bool:
    heights, placed = body_heights(robot, pose[None])[0], posed(robot, pose[None]).bodies[0]
    chains = [motor_chain(robot, body) for body in range(len(heights))]
    for body, _, _, level, _ in (leg.foot for leg in limbs.legs.values()):
        lowest = heights[[body in chain for chain in chains]].min()
        up = UP if level is None else body_axes(placed[body]) @ level.inv().apply(UP)
        if lowest > heights.min() + LEVEL * limbs.hip_height or up[1] < np.cos(FLAT):
            return False
    return abs(_offset(robot, limbs, pose)[0]) < BALANCED * limbs.hip_height


def _solved(robot: Character, limbs: Limbs, solver: PoseSolver, bend: float) -> Array:
    """(driven,) angles."""
    frames, places, rows = _frames(limbs), _places(robot, limbs, bend), foot_rows(limbs)
    goals = limb_goals(limbs, frames, places)
    goals.rotation_weights[:, : rows.stop] *= 100
    goals.place_weights[:] *= 20
    poses = solver.solve(first_poses(robot, limbs, frames, places), goals, [0.0] * 12, False)
    for collides in (False, True):
        goals.places[:, rows, 0] += _offset(robot, limbs, poses[0])[0]
        poses = solver.solve(poses, goals, [0.0] * 6, collides)
    return (poses[0, 7:].round(DECIMALS) + 0.0).clip(*robot.joint_limits)


def with_standing_pose(robot: Character, stated: Collection[int]) -> Character:
    """With default angles in which it stands. `stated` are the bodies whose joints have theirs.

    Those keep them. If one is in a leg, the pose is the user's, and nothing changes.
    """
    limbs = limbs_of(robot)
    if not limbs or any(body in stated for leg in limbs.legs.values() for body in leg.joints):
        return robot
    (low, high), angles = robot.joint_limits, default_pose(robot)[7:]
    held, margins = np.isin(robot.driven, list(stated)), RANGE_MARGIN * (high - low)
    eased = _with_angles(robot, np.where(held, angles, angles.clip(low + margins, high - margins)))
    # Training charges for the ends of a range, so not even a goal takes a joint there.
    limits = one_way_limits(robot, limbs).clip(low + margins / 2, high - margins / 2)
    solver = PoseSolver(eased, 1.0, limits, held)
    for bend in BIPED_BENDS if len(limbs.legs) == 2 else QUADRUPED_BENDS:
        found = _with_angles(robot, np.where(held, angles, _solved(eased, limbs, solver, bend)))
        # Arms that are all a robot has may pass for legs, but not once they are posed.
        if limbs_of(found) and _stands(found, limbs, default_pose(found)):
            return found
    note_once(
        f"{robot.name}: found no pose in which it stands balanced on flat feet, so its default angles are as near "
        "zero as they go. State them in a keyframe, or as Default in a settings file."
    )
    return robot
