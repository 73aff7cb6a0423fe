"""Putting the meshes of an FBX or glTF scene on its rig."""

from collections.abc import Callable

import numpy as np

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_nodes import Scene
from deepmimic.anim.formats.surface import GREY, Surface
from deepmimic.util.arrays import Array

LOOSE = -1  # In place of a joint, for a node that follows none.


def carriers_of(
    rig: Rig, scene: Scene, held_by: Callable[[int], tuple[int, Array]]
) -> tuple[Array, Array]:
    """For each node: the joint that it follows, and its (4, 4) matrix in the rig's zero pose.

    For a node that is no joint, `held_by` gives the node that it goes with, and its matrix in that one's axes.
    """
    binding = rig.binding
    assert binding
    joints = np.full(len(scene.nodes), LOOSE)
    joints[binding.nodes] = range(len(binding.nodes))
    matrices = np.array([scene.rests[node] for node in range(len(joints))])
    # The binding has one scale for each joint, and a box that is a limb often has three.
    sides = np.abs([scene.nodes[node].rest.scale[0] for node in binding.nodes]).clip(1e-9)
    sides *= binding.scales[:-1, None] / np.cbrt(sides.prod(axis=1, keepdims=True))
    matrices[binding.nodes, :3, :3] = binding.rotations[:-1].as_matrix() * sides[:, None]
    matrices[binding.nodes, :3, 3] = rig.rest_places()
    for node in (node for node in scene.below(-1)[1:] if joints[node] == LOOSE):
        holder, matrix = held_by(node)
        if holder >= 0 and joints[holder] != LOOSE:
            joints[node], matrices[node] = joints[holder], matrices[holder] @ matrix
    return joints, matrices


def resting_surface(
    places: Array, matrices: Array, joints: Array, weights: Array, triangles: Array, rigid: bool
) -> Surface:
    """`matrices` are (vertices, 4, 4), and take each of the `places` to the rig's zero pose."""
    if np.median(np.linalg.det(matrices[:, :3, :3])) < 0:  # A mirror turns faces inside out.
        triangles = triangles[:, ::-1]
    places = np.einsum("vab,vb->va", matrices[:, :3, :3], places) + matrices[:, :3, 3]
    # The root takes what follows no joint, so that the mesh stays in one piece.
    return Surface(places, joints.clip(0), weights, triangles, np.full(places.shape, GREY), rigid)
