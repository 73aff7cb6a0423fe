"""A robot's motion in its own file's terms: Z up, the links' frames, and the usual orders of joints."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.character import Character
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT, posed
from deepmimic.anim.poses import zero_pose
from deepmimic.anim.robot import UPRIGHT
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

JOINT_ORDERS = ("depth_first", "breadth_first")  # MuJoCo's and the motors'; Isaac Lab's.


def joint_order(character: Character, order: str) -> Array:
    """(joints,): our index of each joint, listed in that order."""
    chains = [[body, *character.ancestors(body)][::-1] for body in character.driven]
    depths = [
        0 if order == JOINT_ORDERS[0] else len(set(chain) & set(character.driven))
        for chain in chains
    ]
    return np.array(sorted(range(len(chains)), key=lambda joint: (depths[joint], chains[joint])))


def rest_poses(character: Character, count: int) -> Array:
    """(count, pose size), for the joints that a clip lacks: as near zero as they go, or where a spring rests."""
    passive, rest = (character.mechanics.column(name) for name in ("passive", "default_angle"))
    pose = zero_pose(character)
    pose[7:] = np.where(passive, rest, 0)[character.driven].clip(*character.joint_limits)
    return np.tile(pose, (count, 1))


def _root_axes(character: Character) -> Rotation:
    return to_rotations(character.mechanics.links[0].axes)


def root_pose(character: Character, places: Array, turns: Rotation) -> Array:
    """(poses, 7) in our layout, from the root link's places and rotations with Z up."""
    ours = UPRIGHT * turns * _root_axes(character).inv()
    return np.c_[UPRIGHT.apply(places), to_quaternions(ours)]


def root_link(character: Character, poses: Array) -> tuple[Array, Rotation]:
    """The inverse of `root_pose`."""
    down, ours = UPRIGHT.inv(), to_rotations(poses[:, 3:7])
    return down.apply(poses[:, :3]), down * ours * _root_axes(character)


def link_frames(character: Character, placed: Array, links: Sequence[int]) -> tuple[Array, Array]:
    """(poses, links, 3) origins and (poses, links, 3, 3) axes with Z up, from `State.bodies`."""
    rows, down = placed[:, links], UPRIGHT.inv().as_matrix()
    axes, origins = body_axes(rows), character.mechanics.column("origin")[links]
    own = to_rotations(character.mechanics.column("axes")[links])
    places = rows[..., JOINT:CENTER] + (axes @ origins[..., None])[..., 0]
    return places @ down.T, down @ axes @ own.as_matrix()


def spins(axes: Array, rate: float) -> Array:
    """(frames, ..., 3) angular velocities in the world, by central differences of rotation matrices."""
    turns = Rotation.from_matrix((axes[1:] @ axes[:-1].mT).reshape(-1, 3, 3)).as_rotvec()
    turns = rate * turns.reshape(len(axes) - 1, *axes.shape[1:-1])
    return np.concatenate([turns[:1], (turns[1:] + turns[:-1]) / 2, turns[-1:]])


def link_tracks(
    character: Character, poses: Array, rate: float, order: Array, links: Sequence[int]
) -> dict[str, Array]:
    """The arrays of BeyondMimic's clips, by its names. Linear velocities are those of the links' origins."""
    places, axes = link_frames(character, posed(character, poses).bodies, links)
    turns = Rotation.from_matrix(axes.reshape(-1, 3, 3)).as_quat(canonical=True, scalar_first=True)
    angles = poses[:, 7 + order]
    return {
        "joint_pos": angles,
        "joint_vel": np.gradient(angles, 1 / rate, axis=0),
        "body_pos_w": places,
        "body_quat_w": turns.reshape(len(poses), -1, 4),
        "body_lin_vel_w": np.gradient(places, 1 / rate, axis=0),
        "body_ang_vel_w": spins(axes, rate),
    }
