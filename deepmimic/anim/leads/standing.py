"""A robot at rest in its default pose."""

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.ground_contact import body_heights
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.pose_changes import turned, yaw_from
from deepmimic.anim.retarget.robot.limbs import default_pose, limbs_of
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

SAME_POSE = 2e-3  # In metres, radians and parts of a quaternion.


def mass_centers(character: Character, placed: Array) -> Array:
    """(poses, 3), from `State.bodies`."""
    masses = [body.mass for body in character.bodies]
    return np.average(placed[..., CENTER : CENTER + 3], axis=1, weights=masses)


class Standing:
    """At the origin, facing +X. `feet` are the bodies that it stands on, and `groups` has 0 or 1 for each.

    The feet of a group step together: one foot of a biped, or a diagonal pair of a quadruped's.
    """

    def __init__(self, character: Character) -> None:
        if not (limbs := limbs_of(character)):
            raise InputError(
                f"{character.name}: has no legs to stand on. Give --leads false and --action_coding robot-v1."
            )
        self.character, self.limbs, self.pose = character, limbs, default_pose(character)
        self.pose[7:] = self.pose[7:].clip(*character.joint_limits)
        self.pose[1] -= body_heights(character, self.pose[None]).min()
        self.placed = posed(character, self.pose[None]).bodies[0]
        self.center = mass_centers(character, self.placed[None])[0]
        legs = limbs.legs.values()
        self.feet = np.array([leg.foot.body for leg in legs])
        self.points = np.array([leg.foot.point for leg in legs])
        self.are_flat = np.array([leg.foot.level is not None for leg in legs])
        self.legs = np.array(
            [np.isin(character.driven, leg.joints) for leg in legs]
        )  # Their joints.
        self.places = self.soles(self.placed[None])[0]
        x, _, z = (self.places - self.places.mean(axis=0)).T
        ahead = ((x > x[:, None]) & (z * z[:, None] > 0)).sum(axis=1)
        self.groups = (ahead + (z > 0)) % 2

    def soles(self, placed: Array) -> Array:
        """(poses, feet, 3): where `points` are, from `State.bodies`."""
        rows = placed[:, self.feet]
        return rows[..., JOINT:CENTER] + (body_axes(rows) @ self.points[..., None])[..., 0]

    def lifts(self, poses: Array) -> Array:
        """(poses, feet): the height of each one's lowest point, or of a paw that is welded to it."""
        heights, carriers = body_heights(self.character, poses), self.character.carriers
        return np.transpose(
            [heights[:, np.equal(carriers, foot)].min(axis=1) for foot in self.feet]
        )

    def at(self, place: Array, yaw: float) -> Array:
        """The pose with its root over `place`, an X and a Z."""
        pose = turned(self.pose[None], yaw)[0]
        pose[0:3:2] = place
        return pose

    def matches(self, poses: Array) -> bool:
        """Whether they all stand like this, in one place."""
        own = self.at(poses[0, 0:3:2], yaw_from(self.pose, poses[0]))
        poses = poses.copy()
        poses[:, 3:7] *= np.sign(poses[:, 3:7] @ own[3:7])[:, None]
        return bool(np.abs(poses - own).max() < SAME_POSE)
