"""Rotations for a skeleton of which only the joints' positions are known."""

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.skeletons import Skeleton
from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array

# A knee's or an elbow's name, and the way that the bone beyond it goes from the T-pose as it bends.
_BENDS = {"knee": (0, 0, -1), "shin": (0, 0, -1), "elbow": (0, 0, 1), "forearm": (0, 0, 1)}


def _swing(start: Array, end: Array) -> Rotation:
    """The least turns that take (frames, 3) unit vectors to others."""
    return Rotation.from_quat(
        np.column_stack([np.cross(start, end), 1 + 1e-9 + np.sum(start * end, axis=1)])
    )


def _best_fit(rests: Array, seen: Array) -> Rotation:
    """Kabsch's rotation from (vectors, 3) to (frames, vectors, 3)."""
    left, _, right = np.linalg.svd(np.einsum("fvi,vj->fij", seen, rests))
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return Rotation.from_matrix(left @ right)


def _twist(turns: Rotation, along: Array, bend: Array, beyond: Array) -> Rotation:
    """About a limb's upper bone, so that its joint bends the way that it should. A straight one has no say."""
    usual = turns.apply(bend)
    sine, cosine = (np.sum(way * beyond, axis=1) for way in (np.cross(along, usual), usual))
    across = np.linalg.norm(np.cross(along, beyond), axis=1)
    angles = np.arctan2(
        sine,
        cosine
        - np.sum(usual * along, axis=1) * np.sum(beyond * along, axis=1)
        + 0.2 * (1 - across) ** 4,
    )
    return Rotation.from_rotvec(along * angles[:, None])


def world_rotations(skeleton: Skeleton, positions: Array) -> list[Rotation]:
    """For each joint, from the skeleton's T-pose to (frames, joints, 3) positions."""
    rests, bones = unit(skeleton.offsets), unit(positions - positions[:, skeleton.parents])
    turns: list[Rotation] = []
    for joint, parent in enumerate(skeleton.parents):
        children = [child for child, own in enumerate(skeleton.parents) if own == joint]
        if len(children) != 1:
            turns.append(
                _best_fit(rests[children], bones[:, children]) if children else turns[parent]
            )
            continue
        (child,) = children
        turn = _swing(turns[parent].apply(rests[child]), bones[:, child]) * turns[parent]
        for word, bend in _BENDS.items():
            if word in skeleton.names[child].lower():
                beyond = bones[:, skeleton.parents.index(child)]
                turn = _twist(turn, bones[:, child], np.array(bend, float), beyond) * turn
        turns.append(turn)
    return turns
