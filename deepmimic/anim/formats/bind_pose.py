"""The pose in which a figure's skin was bound. Its nodes themselves often rest in some frame of a take."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.scene_nodes import Figure, Scene
from deepmimic.util.arrays import Array

Skin = Mapping[int, Array]  # Each bound node's (4, 4) matrix, in a space of the skin's own.
OFFSET_TOLERANCE = 0.2  # Of a bone's length.
SCALE_TOLERANCE = 0.1


def size_of(matrix: Array) -> float:
    """The uniform scale, which is negative for a mirror."""
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))


def turn_of(matrix: Array) -> Rotation:
    """What is left of one matrix, or of several, when it is divided by its `size_of`."""
    axes = matrix[..., :3, :3] / np.linalg.norm(matrix[..., :3, :3], axis=-2, keepdims=True)
    return Rotation.from_matrix(axes * np.sign(np.linalg.det(axes))[..., None, None])


def _is_sound(matrix: Array) -> bool:
    return bool((np.abs(matrix) < 1e9).all() and abs(size_of(matrix)) > 1e-9)


def _believed(scene: Scene, members: Sequence[int], skin: Skin) -> dict[int, Array]:
    """The matrices that lie a bone's length from a neighbour's. Exporters fill unused ones with anything."""
    sound = {node: skin[node] for node in members if node in skin and _is_sound(skin[node])}
    kept = set()
    for node, matrix in sound.items():
        line = scene.ancestry(node)
        above = next((link for link in line[-2::-1] if link in sound), None)
        if above is not None and _is_sound(scene.rests[above]):
            bound = np.linalg.solve(sound[above], matrix)[:3, 3]
            resting = np.linalg.solve(scene.rests[above], scene.rests[node])[:3, 3]
            if np.linalg.norm(bound - resting) < OFFSET_TOLERANCE * np.linalg.norm(resting):
                kept |= {node, above}
    return {node: matrix for node, matrix in sound.items() if node in kept}


def bind_pose(scene: Scene, figure: Figure, skins: Sequence[Skin]) -> dict[int, Array]:
    """The world matrices of the figure's nodes, as far as its largest skin tells them.

    No format says where a skin's space lies. It is the world's, a mesh's or that of a node above
    the skeleton, so the one is taken that puts the top bone nearest to its own rest.
    """
    bound = max((_believed(scene, figure.members, skin) for skin in skins), key=len, default={})
    if not bound or not _is_sound(rest := scene.rests[top := next(iter(bound))]):
        return {}
    meshes = [index for index, node in enumerate(scene.nodes) if node.has_mesh][:100]
    spaces = [scene.rests[node] for node in (-1, *scene.ancestry(top)[:-1], *meshes)]

    def unlikeness(space: Array) -> float:
        matrix = space @ bound[top]
        angle = (turn_of(matrix).inv() * turn_of(rest)).magnitude()
        return round(angle, 3) + (abs(size_of(matrix) / size_of(rest) - 1) > SCALE_TOLERANCE)

    space = min(filter(_is_sound, spaces), key=unlikeness)
    ratio = size_of(rest) / size_of(space @ bound[top])
    if ratio < 0:
        return {}
    if abs(ratio - 1) > SCALE_TOLERANCE:  # Quantized meshes fold their own units into the skin.
        space = np.diag([ratio, ratio, ratio, 1]) @ space
        space[:3, 3] += rest[:3, 3] - (space @ bound[top])[:3, 3]
    return {node: space @ matrix for node, matrix in bound.items()}
