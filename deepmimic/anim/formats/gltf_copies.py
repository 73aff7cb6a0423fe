"""Copies of a skeleton, such as a coat's, which must move as the skeleton itself does."""

import numpy as np

from deepmimic.anim.formats.gltf_take import Take, WorldMatrices
from deepmimic.anim.formats.scene_nodes import Figure, Scene
from deepmimic.util.arrays import Array

SAMPLES = 20
NEAR, ALIKE = 0.005, 0.02  # A share of the figure's size, and of a matrix's.


def _is_rigid(one: Array, other: Array) -> bool:
    """Whether two nodes with these (times, 4, 4) matrices turn as one."""
    between = np.linalg.pinv(one[:, :3, :3]) @ other[:, :3, :3]
    return bool(np.ptp(between, axis=0).max() <= ALIKE * np.abs(between).max())


def find_copies(scene: Scene, figure: Figure, take: Take, times: Array) -> dict[int, int]:
    """For each bone outside the figure that stays on one of its joints all through the take, that joint's node.

    Parents come first.
    """
    members = set(figure.members)
    others = [
        node
        for node in scene.below(-1)[1:]
        if scene.nodes[node].is_bone
        and node not in members
        and (take.number is None or take.animated.intersection(scene.ancestry(node)))
    ]
    if not others:
        return {}
    world = WorldMatrices(scene, take, times[:: len(times) // SAMPLES + 1])
    places = np.array([world[node][:, :3, 3] for node in figure.members])
    reach, copies = NEAR * np.ptp(places[:, 0], axis=0).max(), {}
    for node in others:
        gaps = np.linalg.norm(places - world[node][:, :3, 3], axis=2).max(axis=1)
        near = [figure.members[joint] for joint in np.flatnonzero(gaps <= reach)]
        if twins := [twin for twin in near if _is_rigid(world[twin], world[node])]:
            name = scene.nodes[node].name
            copies[node] = max(twins, key=lambda twin: (scene.nodes[twin].name in name, twin))
    return copies
