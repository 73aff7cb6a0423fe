"""A clip of one robot for another build of it, which has more joints or fewer."""

from pathlib import Path

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.formats.robot.joint_names import find_joints, joint_names, unshared
from deepmimic.anim.jacobians import body_axes
from deepmimic.anim.kinematics import CENTER, JOINT
from deepmimic.anim.poses import rest_bodies
from deepmimic.anim.robot_frames import rest_poses
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError

# Two hinges are the same within this many metres across their axes, and this cosine between them.
SAME_PLACE, SAME_AXIS = 0.05, 0.99


def _hinges(character: Character) -> tuple[Array, Array]:
    """(driven, 3) places and axes at zero angles."""
    rest = rest_bodies(character)[character.driven]
    return rest[:, JOINT:CENTER], body_axes(rest)[..., 2]


def transfer(
    path: Path, poses: Array, source: Character, character: Character
) -> tuple[Array, list[str]]:
    """With the same root, and the angles of the joints that have the same names."""
    names, joints = joint_names(source), find_joints(joint_names(source), character)
    shared = np.flatnonzero(joints >= 0)
    (places, axes), (new_places, new_axes) = _hinges(source), _hinges(character)
    cosines = np.vecdot(axes[shared], new_axes[joints[shared]])
    gaps = np.linalg.norm(
        np.cross(places[shared] - new_places[joints[shared]], axes[shared]), axis=1
    )
    unlike = shared[(np.abs(cosines) < SAME_AXIS) | (gaps > SAME_PLACE)]
    if len(unlike) or 2 * len(shared) <= min(len(names), len(character.driven)):
        cause = (
            f"differ at {names[unlike[0]]}"
            if len(unlike)
            else f"share only {len(shared)} joints' names"
        )
        raise InputError(
            f"{path}: --source_character takes another build of the same robot, but {Path(source.name).name} "
            f"and {Path(character.name).name} {cause}. Write the clip as BVH, and import that."
        )
    result = rest_poses(character, len(poses))
    result[:, :7] = poses[:, :7]
    result[:, 7 + joints[shared]] = poses[:, 7 + shared] * np.sign(cosines)
    missing = [joint_names(character)[joint] for joint in character.motors if joint not in joints]
    return result, unshared(
        character, [names[joint] for joint in np.flatnonzero(joints < 0)], missing
    )
