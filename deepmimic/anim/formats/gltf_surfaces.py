"""The meshes of a glTF's figure, in the terms of its rig."""

import itertools
from typing import Any

import numpy as np

from deepmimic.anim.formats.gltf import GltfLayout, inverse_binds
from deepmimic.anim.formats.gltf_colors import Painter
from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.gltf_take import Take, WorldMatrices
from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.formats.scene_meshes import LOOSE, carriers_of, resting_surface
from deepmimic.anim.formats.surface import Surface
from deepmimic.util.arrays import Array

TRIANGLES, STRIP, FAN = 4, 5, 6


def _carriers(rig: Rig, layout: GltfLayout) -> tuple[Array, Array]:
    """What is no joint stays as it is in the take's first frame."""
    scene, take, start = layout.scene, Take(layout.file, layout.take), np.array([layout.start])
    first = WorldMatrices(scene, take, start)

    def held_by(node: int) -> tuple[int, Array]:
        if (twin := layout.copies.get(node)) is not None:
            return twin, np.linalg.pinv(first[twin][0]) @ first[node][0]
        return scene.nodes[node].parent, take.local(scene, node, start).matrices()[0]

    return carriers_of(rig, scene, held_by)


def _triangles(file: GltfFile, primitive: dict[str, Any], count: int) -> Array:
    """(triangles, 3). Points and lines have none."""
    corners = file.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(count)
    if corners.min() < 0 or corners.max() >= count:
        raise ValueError("a face has a vertex that its mesh lacks")
    mode, at = primitive.get("mode", TRIANGLES), np.arange(len(corners) - 2)
    if mode == STRIP:
        return corners[np.c_[at, at + 1 + at % 2, at + 2 - at % 2]].astype(int)
    if mode == FAN:
        return corners[np.c_[at + 1, at + 2, 0 * at]].astype(int)
    return corners[: len(corners) // 3 * 3 if mode == TRIANGLES else 0].reshape(-1, 3).astype(int)


def _influences(
    file: GltfFile, attributes: dict[str, int], skin: dict[str, Any]
) -> tuple[Array, Array, Array]:
    """Each vertex's nodes and weights, as (vertices, slots), and the inverse bind matrices of those."""
    sets = list(itertools.takewhile(lambda at: f"JOINTS_{at}" in attributes, itertools.count()))
    slots, weights = (
        np.hstack([file.array(attributes[f"{name}_{at}"]) for at in sets])
        for name in ("JOINTS", "WEIGHTS")
    )
    slots = np.where(weights > 0, slots, 0).astype(int)
    return np.array(skin["joints"])[slots], weights.clip(0), inverse_binds(file, skin)[slots]


def _surface(
    file: GltfFile, node: int, primitive: dict[str, Any], carriers: Array, matrices: Array
) -> Surface | None:
    """None for what follows no joint, has no faces, or is packed in an extension, as by Draco."""
    attributes, entry = primitive["attributes"], file.entry("nodes", node)
    rigid = "skin" not in entry or "JOINTS_0" not in attributes
    if "POSITION" not in attributes or (rigid and carriers[node] == LOOSE):
        return None
    if "bufferView" not in file.entry("accessors", attributes["POSITION"]):
        return None
    places = file.array(attributes["POSITION"])
    count = len(places)
    nodes, weights, inverses = (
        (np.full((count, 1), node), np.ones((count, 1)), np.eye(4))
        if rigid
        else _influences(file, attributes, file.entry("skins", entry["skin"]))
    )
    joints, triangles = carriers[nodes], _triangles(file, primitive, count)
    if not len(triangles) or not weights[joints != LOOSE].any():
        return None
    weights[weights.sum(axis=1) == 0, 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    blended = np.einsum("vk,vkab->vab", weights, matrices[nodes] @ inverses)
    return resting_surface(places, blended, joints, weights, triangles, rigid)


def gltf_surfaces(rig: Rig, layout: GltfLayout, colored: bool) -> list[Surface]:
    """Raises as the methods of `GltfFile` do."""
    file, carriers, surfaces = layout.file, _carriers(rig, layout), []
    painter = Painter(file)
    for node, entry in enumerate(file.content["nodes"]):
        for primitive in (
            file.entry("meshes", entry["mesh"])["primitives"] if "mesh" in entry else []
        ):
            if surface := _surface(file, node, primitive, *carriers):
                if colored:
                    surface.colors[:] = painter.colors(primitive, len(surface.colors))
                surfaces.append(surface)
    return surfaces
