"""What the solver is asked of a robot's limbs, and where it starts."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.retarget.canonical_frames import Frames
from deepmimic.anim.retarget.robot.legs import EITHER_WAY
from deepmimic.anim.retarget.robot.limbs import Limbs, default_pose
from deepmimic.anim.retarget.robot.pose_solver import Goals
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

# By the last word of a role. Places are those of the point between the hips, and of the feet.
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
USUAL_HEIGHT = 0.69  # Of the hips, in metres. In a smaller robot, a metre counts for more.
FIRST_BEND = 0.5  # Radians. A straight knee could not tell which way to go.


def foot_rows(limbs: Limbs) -> slice:
    """Where the feet are among the goals. The pelvis is before them."""
    return slice(1, 1 + len(limbs.legs))


def limb_goals(limbs: Limbs, frames: Frames, places: Array) -> Goals:
    """For the roles that the robot and `frames` share.

    `places` is (frames, 1 + legs, 3): the point between the hips, and where each foot meets the ground.
    """
    roles = list(dict.fromkeys(["pelvis", *limbs.legs, *filter(frames.__contains__, limbs.bodies)]))
    shape, rows = (len(places), len(roles)), foot_rows(limbs)
    feet = [leg.foot for leg in limbs.legs.values()]
    free_axes = np.zeros((len(roles), 3))
    free_axes[rows] = [foot.free_axis for foot in feet]
    goals = Goals(
        np.array([limbs.bodies[role] for role in roles]),
        np.stack([(frames[role] * limbs.from_rest[role]).as_matrix() for role in roles], axis=1),
        np.ones(shape) * [ROTATION_WEIGHTS[role.split("_")[-1]] for role in roles],
        np.zeros((len(roles), 3)),
        *np.zeros((2, *shape, 3)),
    )._replace(free_axes=free_axes)
    goals.rotation_weights[:, rows] *= [foot.level is not None for foot in feet]
    goals.points[: rows.stop] = limbs.hips, *(foot.point for foot in feet)
    goals.places[:, : rows.stop] = places
    goals.places[:, rows, 1] += [foot.radius for foot in feet]
    goals.place_weights[:, 0], goals.place_weights[:, rows] = HIPS_WEIGHTS, FOOT_WEIGHT
    if (
        len(feet) > 2
    ):  # No bone has a goal, so the trunk would bob to spare the joints their motion.
        goals.place_weights[:, 0] = 4 * FOOT_WEIGHT
    goals.place_weights[:] *= (USUAL_HEIGHT / limbs.hip_height) ** 2
    return goals


def one_way_limits(robot: Character, limbs: Limbs) -> Array:
    """(2, driven): the joints' limits, with a knee that could bend either way kept to its own."""
    limits = robot.joint_limits
    for knee in (leg.knee for leg in limbs.legs.values()):
        at = int(knee.sign < 0), robot.driven.index(knee.body)
        if knee.sign * (knee.straight - limits[at]) > EITHER_WAY:
            limits[at] = knee.straight
    return limits


def first_poses(robot: Character, limbs: Limbs, frames: Frames, places: Array) -> Array:
    """(frames, pose size): the default pose at the pelvis's goals, with its knees bent."""
    pose = default_pose(robot)
    for knee in (leg.knee for leg in limbs.legs.values()):
        at = robot.skeleton.pose_index[knee.body]
        bend = max(knee.sign * (pose[at] - knee.straight), FIRST_BEND)
        pose[at] = knee.straight + knee.sign * bend
    pose[7:] = pose[7:].clip(*robot.joint_limits)
    poses = np.tile(pose, (len(places), 1))
    poses[:, :3] = places[:, 0]
    poses[:, 3:7] = to_quaternions(frames["pelvis"] * to_rotations(pose[3:7]))
    return poses
