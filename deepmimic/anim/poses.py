"""Whole tables of poses as SciPy rotations and back, for work that is done once."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import FIXED, HINGE, SPHERICAL, Character
from deepmimic.anim.kinematics import posed
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations


def unit(vectors: Array) -> Array:
    """Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def zero_pose(character: Character) -> Array:
    """(pose size,): standing at the origin, with no joint turned."""
    pose = np.zeros(character.pose_size)
    pose[list(character.quaternion_starts.values())] = 1
    pose[3:7] = character.mechanics.standing
    return pose


def rest_bodies(character: Character) -> Array:
    """The row of `State.bodies` at the zero pose."""
    return posed(character, zero_pose(character)[None]).bodies[0]


def joint_rotations(character: Character, poses: Array) -> list[Rotation]:
    """Per body: its joint's rotation in each pose."""
    turns = []
    for index, at in enumerate(character.skeleton.pose_index[:-1]):
        if (start := character.quaternion_starts.get(index)) is not None:
            turns.append(to_rotations(poses[:, start : start + 4]))
        else:
            angles = (
                poses[:, at] if character.bodies[index].joint == HINGE else np.zeros(len(poses))
            )
            turns.append(Rotation.from_rotvec(np.outer(angles, [0, 0, 1])))
    return turns


def poses_from_world(
    character: Character, positions: Array, wanted: dict[int, Rotation], within_limits: bool = True
) -> Array:
    """Poses that turn the given bodies, the root among them, as near to `wanted` as their joints allow."""
    poses = np.tile(zero_pose(character), (len(positions), 1))
    poses[:, :3], poses[:, 3:7] = positions, to_quaternions(wanted[0])
    reached = [wanted[0]]
    for index, body in enumerate(character.bodies[1:], 1):
        turn = reached[body.parent] * to_rotations(body.rotation)
        at = character.skeleton.pose_index[index]
        if index in wanted and body.joint != FIXED:
            local = (turn.inv() * wanted[index]).as_quat(canonical=True, scalar_first=True)
            if body.joint == SPHERICAL:
                poses[:, at : at + 4], turn = local, wanted[index]
            else:
                poses[:, at] = 2 * np.arctan2(local[:, 3], local[:, 0])
                if within_limits:
                    poses[:, at] = poses[:, at].clip(body.limits[0], body.limits[1])
                turn = turn * Rotation.from_rotvec(np.outer(poses[:, at], [0, 0, 1]))
        reached.append(turn)
    return poses
