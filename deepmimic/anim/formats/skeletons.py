"""The skeletons that arrays of motion assume, with an ordinary adult's proportions.

They stand in a T, facing +Z with Y up and their left at +X. No licensed body model is behind them.
"""

from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array


class Skeleton(NamedTuple):
    title: str
    names: list[str]
    parents: list[int]
    offsets: Array  # (joints, 3), in metres.


def _skeleton(
    title: str, order: str, bones: dict[str, tuple[str, float, float, float]]
) -> Skeleton:
    """`bones` has each joint's parent and offset in centimetres. A * stands for left, and mirrored for right."""
    sides = (("left", 1), ("right", -1)) if order.islower() else (("Left", 1), ("Right", -1))
    joints = {
        name.replace("*", side): (parent.replace("*", side), (sign * x, y, z))
        for name, (parent, x, y, z) in bones.items()
        for side, sign in sides
    }
    names = order.split()
    parents = [-1, *(names.index(joints[name][0]) for name in names[1:])]
    return Skeleton(
        title, names, parents, np.array([(0, 0, 0), *(joints[name][1] for name in names[1:])]) / 100
    )


_SMPL_ORDER = """pelvis left_hip right_hip spine1 left_knee right_knee spine2 left_ankle right_ankle spine3
left_foot right_foot neck left_collar right_collar head left_shoulder right_shoulder left_elbow right_elbow
left_wrist right_wrist"""
_SMPL_BONES: dict[str, tuple[str, float, float, float]] = {
    "*_hip": ("pelvis", 6.5, -9, -1), "*_knee": ("*_hip", 4, -38, 0), "*_ankle": ("*_knee", -1.5, -40, -4),
    "*_foot": ("*_ankle", 3, -6, 12), "spine1": ("pelvis", 0, 11, -3), "spine2": ("spine1", 0, 13.5, 1),
    "spine3": ("spine2", 0, 5.5, 2), "neck": ("spine3", 0, 21, -4), "head": ("neck", 0, 8, 5),
    "*_collar": ("spine3", 7.5, 12, -3), "*_shoulder": ("*_collar", 10, 3.5, -1),
    "*_elbow": ("*_shoulder", 26, -1, -2.5), "*_wrist": ("*_elbow", 25, 1, 0), "*_hand": ("*_wrist", 8.5, -1, -1),
}  # fmt: skip
SMPL = _skeleton("SMPL", _SMPL_ORDER, _SMPL_BONES)
_SOMA = _skeleton(
    "Kimodo's SOMA",
    """Hips Spine1 Spine2 Chest Neck1 Neck2 Head Jaw LeftEye RightEye LeftShoulder LeftArm LeftForeArm LeftHand
    LeftHandThumbEnd LeftHandMiddleEnd RightShoulder RightArm RightForeArm RightHand RightHandThumbEnd
    RightHandMiddleEnd LeftLeg LeftShin LeftFoot LeftToeBase RightLeg RightShin RightFoot RightToeBase""",
    {
        "Spine1": ("Hips", 0, 5, 0), "Spine2": ("Spine1", 0, 7, 0), "Chest": ("Spine2", 0, 8, -1),
        "Neck1": ("Chest", 0, 26, 0), "Neck2": ("Neck1", 0, 8, 2), "Head": ("Neck2", 0, 6, 2),
        "Jaw": ("Head", 0, 0.5, 3), "*Eye": ("Head", 3, 5, 8), "*Shoulder": ("Chest", 2, 23, 5),
        "*Arm": ("*Shoulder", 15, 0, -5), "*ForeArm": ("*Arm", 29, 0, 0), "*Hand": ("*ForeArm", 27, 0, 0),
        "*HandThumbEnd": ("*Hand", 12, -3, 5), "*HandMiddleEnd": ("*Hand", 19, 0, 0),
        "*Leg": ("Hips", 10, -8, 3), "*Shin": ("*Leg", 0, -43, -1), "*Foot": ("*Shin", 0, -42, -3),
        "*ToeBase": ("*Foot", 0, -5, 13),
    },
)  # fmt: skip
BY_COUNT = {
    22: SMPL,
    24: _skeleton("SMPL", f"{_SMPL_ORDER} left_hand right_hand", _SMPL_BONES),
    30: _SOMA,
}
