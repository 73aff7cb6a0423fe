"""Key the humanoid's overarm throw, and write it to `data/motions/humanoid3d_throw.txt`.

    python -m scripts.key_throw

The keys are in metres and radians, with the target along +X. The clip is then turned, so that it begins facing
+X with the target 0.8 rad to its left, as in the paper.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from deepmimic.anim.characters.load import HUMANOID, load_character
from deepmimic.anim.motion import Motion, save_motion
from deepmimic.anim.pose_changes import turned
from deepmimic.anim.poses import unit, zero_pose
from deepmimic.anim.retarget.foot_planting import reaching_frames
from deepmimic.util.resources import DATA

BEARING, SECONDS, RATE = 0.8, 2.4, 60
# By time. The pelvis: its place, its turn and its lean forward. The chest: its turn and lean on the pelvis.
PELVIS = {
    0: (0, 0.865, 0, -0.8, 0),
    0.2: (-0.01, 0.86, 0.01, -0.82, 0),
    0.65: (-0.05, 0.845, 0.06, -1.1, 0),
    1.05: (0.16, 0.8, 0.01, -0.9, 0),
    1.2: (0.23, 0.785, -0.01, -0.45, 0.03),
    1.35: (0.27, 0.775, -0.02, -0.05, 0.15),
    1.65: (0.27, 0.77, -0.02, 0.05, 0.25),
    2.2: (0.23, 0.8, -0.01, -0.35, 0.04),
    2.4: (0.23, 0.8, -0.01, -0.35, 0.04),
}
CHEST = {
    0: (0, 0.03),
    0.2: (0, 0.03),
    0.7: (-0.3, 0),
    1.08: (-0.5, -0.12),
    1.2: (-0.35, -0.12),
    1.35: (0.25, 0.12),
    1.6: (0.5, 0.35),
    2.2: (0.1, 0.06),
    2.4: (0.1, 0.05),
}
# An ankle's place, the foot's turn, and how far its toe points down.
FEET = {
    "right": {
        0: (-0.09, 0.05, 0.09, -0.9, 0),
        1.15: (-0.09, 0.05, 0.09, -0.9, 0),
        1.4: (-0.055, 0.1, 0.11, -0.7, 0.45),
        1.7: (-0.055, 0.1, 0.11, -0.7, 0.45),
        2.1: (-0.075, 0.05, 0.12, -0.7, 0),
        2.4: (-0.075, 0.05, 0.12, -0.7, 0),
    },
    "left": {
        0: (0.09, 0.05, -0.09, -0.7, 0),
        0.55: (0.09, 0.05, -0.09, -0.7, 0),
        0.8: (0.22, 0.16, -0.1, -0.6, 0),
        1.07: (0.48, 0.05, -0.14, -0.25, 0),
        2.4: (0.48, 0.05, -0.14, -0.25, 0),
    },
}
# Where the upper arm and the forearm point, in the chest's axes: forward, up and right.
ARMS = {
    "right": {
        0: (0, -1, 0.15, 0.5, -0.85, 0),
        0.4: (0.1, -0.8, 0.5, 0.9, 0.3, -0.1),
        0.75: (-0.2, -0.3, 0.9, 0.5, 0.85, 0.1),
        1.05: (-0.3, 0.05, 0.95, -0.15, 1, 0.05),
        1.2: (-0.1, 0.3, 0.95, -0.65, 0.7, -0.1),
        1.33: (0.4, 0.6, 0.7, 0.15, 0.95, 0.15),
        1.44: (0.85, 0.25, 0.45, 0.9, 0.45, -0.05),
        1.68: (0.75, -0.65, 0, 0.65, -0.4, -0.6),
        2.2: (0.15, -0.95, 0.2, 0.7, -0.65, -0.1),
        2.4: (0.1, -0.95, 0.2, 0.65, -0.7, -0.05),
    },
    "left": {
        0: (0, -1, -0.15, 0.5, -0.85, 0),
        0.45: (0.25, -0.85, -0.4, 0.9, 0.1, 0.2),
        1.0: (0.3, -0.15, -0.95, 0.7, 0.1, -0.7),
        1.2: (0.25, -0.5, -0.8, 0.9, 0.1, -0.3),
        1.5: (-0.35, -0.85, -0.35, 0.9, -0.3, -0.05),
        2.2: (-0.05, -1, -0.2, 0.55, -0.8, -0.05),
        2.4: (0, -1, -0.2, 0.55, -0.8, -0.05),
    },
}


def throw() -> Motion:
    character, times = (
        load_character(DATA / HUMANOID),
        np.linspace(0, SECONDS, round(SECONDS * RATE) + 1),
    )
    poses = np.tile(zero_pose(character), (len(times), 1))

    def keyed(keys: dict) -> np.ndarray:
        return PchipInterpolator(list(keys), list(keys.values()))(times)

    def facing(angles: np.ndarray) -> Rotation:
        return Rotation.from_euler("YZ", angles * [1, -1])

    def write(name: str, turn: Rotation) -> None:
        body = character.body_id(name)
        if start := character.quaternion_starts.get(body):
            poses[:, start : start + 4] = turn.as_quat(scalar_first=True)
        else:
            poses[:, character.skeleton.pose_index[body]] = turn.as_rotvec()[:, 2]

    pelvis, chest = keyed(PELVIS), keyed(CHEST)
    poses[:, :3], root = pelvis[:, :3], facing(pelvis[:, 3:])
    write("root", root)
    write("chest", facing(chest))
    write("neck", facing(-0.6 * (pelvis[:, 3:] + chest)))  # It looks towards the target.
    for side in FEET:
        foot, (upper, lower) = keyed(FEET[side]), map(unit, np.hsplit(keyed(ARMS[side]), 2))
        hip, knee, ankle = (
            np.array(character.bodies[character.body_id(f"{side}_{name}")].offset)
            for name in ("hip", "knee", "ankle")
        )
        hips, sole = poses[:, :3] + root.apply(hip), facing(foot[:, 3:])
        hinge = unit(root.apply([0, 0, 1]) + sole.apply([0, 0, 1]))
        thigh, shin = reaching_frames(
            hips, hips + knee, hips + knee + ankle, foot[:, :3], hinge, 0.5
        )
        write(f"{side}_hip", root.inv() * thigh)
        write(f"{side}_knee", thigh.inv() * shin)
        write(f"{side}_ankle", shin.inv() * sole)
        across = unit(np.cross(upper, lower))
        write(
            f"{side}_shoulder",
            Rotation.from_matrix(np.stack([np.cross(-upper, across), -upper, across], axis=2)),
        )
        write(
            f"{side}_elbow",
            Rotation.from_rotvec(np.outer(np.arccos((upper * lower).sum(axis=1)), [0, 0, 1])),
        )
    return Motion("throw", times, turned(poses, BEARING), False)


if __name__ == "__main__":
    save_motion(throw(), DATA / "motions/humanoid3d_throw.txt")
