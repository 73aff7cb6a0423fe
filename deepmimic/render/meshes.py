"""Coloured triangles with smooth normals, and the studio's capsules and boxes as such."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_rotations

CREASE = np.cos(np.radians(50))  # Parts that meet at more than this angle keep their edge.
AROUND, RINGS = 20, 6  # A capsule's vertices: in each ring, and the rings of each cap.


class Mesh(NamedTuple):
    places: Array  # (vertices, 3), in metres.
    normals: Array  # (vertices, 3): towards the side from which the corners run anticlockwise.
    colours: Array  # (vertices, 3): linear red, green and blue.
    triangles: Array  # (triangles, 3)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.places) for mesh in meshes[:-1])])
    shifted = [
        mesh._replace(triangles=mesh.triangles + start)
        for mesh, start in zip(meshes, starts, strict=True)
    ]
    return Mesh(*map(np.concatenate, zip(*shifted, strict=True)))


def _unit(rows: Array) -> Array:
    return rows / np.sqrt(np.einsum("vi,vi->v", rows, rows) + 1e-60)[:, None]


class Smoothing:
    """Normals for any pose of a mesh. Files split vertices along a texture's seams, which must not show."""

    def __init__(self, places: Array, triangles: Array) -> None:
        count, self._triangles = len(places), triangles
        faces = np.arange(triangles.size) // 3
        self._sums = sparse.csr_array(
            (np.ones(triangles.size), (triangles.ravel(), faces)), (count, len(triangles))
        )
        own = self.normals(places)
        pairs = KDTree(places).query_pairs(1e-6 * np.ptp(places), output_type="ndarray")
        pairs = pairs[(own[pairs[:, 0]] * own[pairs[:, 1]]).sum(axis=1) > CREASE]
        links = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
        groups = connected_components(links, directed=False)[1]
        members = sparse.csr_array((np.ones(count), (np.arange(count), groups)))
        self._sums = members @ (members.T @ self._sums)

    def normals(self, places: Array) -> Array:
        """(vertices, 3)."""
        first, second, third = places.take(self._triangles.T, axis=0)
        return _unit(self._sums @ np.cross(second - first, third - first))


def _tiled(places: Array, normals: Array, colours: Array, triangles: Array) -> Mesh:
    """From (shapes, vertices, 3), a colour for each shape or for all, and the triangles of one."""
    starts = places.shape[1] * np.arange(len(places))
    colours = np.broadcast_to(np.reshape(colours, (-1, 1, 3)), places.shape)
    parts = places, normals, colours, triangles + starts[:, None, None]
    return Mesh(*(part.reshape(-1, 3) for part in parts))


def _turned(shapes: Array, vectors: Array) -> Array:
    """(shapes, vertices, 3), from each shape's axes to the world's."""
    return vectors @ to_rotations(shapes[:, 3:7]).as_matrix().mT


def capsule_mesh(shapes: Array, colours: Array) -> Mesh:
    """Of (shapes, 11), as in `figures`."""
    rises = np.linspace(0, np.pi / 2, RINGS)
    rise = np.repeat(np.r_[rises - np.pi / 2, rises], AROUND)
    turn = np.tile(np.arange(AROUND) * 2 * np.pi / AROUND, 2 * RINGS)
    ball = np.column_stack([np.cos(rise) * np.sin(turn), np.sin(rise), np.cos(rise) * np.cos(turn)])
    ends = np.outer(np.repeat([-1, 1], RINGS * AROUND), [0, 1, 0])
    own = np.arange((2 * RINGS - 1) * AROUND)
    beside = own - own % AROUND + (own + 1) % AROUND
    triangles = np.r_[
        np.c_[own, beside, beside + AROUND], np.c_[own, beside + AROUND, own + AROUND]
    ]
    local = ball * shapes[:, None, 10:11] + ends * shapes[:, None, 8:9]
    places = shapes[:, None, :3] + _turned(shapes, local)
    return _tiled(places, _turned(shapes, ball), colours, triangles)


def box_mesh(boxes: Array, colours: Array) -> Mesh:
    """Of (boxes, 10), as in `Course`."""
    face = np.array([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]])
    faces = np.array(
        [np.roll(side, axis, axis=1) for side in (face, -face[::-1]) for axis in range(3)]
    )
    triangles = (4 * np.arange(6)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    places = boxes[:, None, :3] + _turned(boxes, faces.reshape(-1, 3) * boxes[:, None, 7:10])
    normals = _turned(boxes, np.repeat(faces.mean(axis=1), 4, axis=0))
    return _tiled(places, normals, colours, triangles)
