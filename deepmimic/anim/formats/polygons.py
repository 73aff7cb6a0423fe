"""Cutting a mesh's polygons into triangles."""

import numpy as np

from deepmimic.util.arrays import Array

MAX_CLIPPED = 200  # Corners. Clipping a concave polygon takes up to the cube of their number.


def _clipped(places: Array, normal: Array) -> list[list[int]]:
    """Cuts off one corner after another: each time one that is convex and holds no other."""
    left, triangles = list(range(len(places))), []
    while len(left) > 2:
        ears = [[left[at - 2], left[at - 1], corner] for at, corner in enumerate(left)]
        # A polygon that crosses itself may have none.
        ear = next((ear for ear in ears if _is_ear(places[ear], places[left], normal)), ears[0])
        triangles.append(ear)
        left.remove(ear[1])
    return triangles


def _is_ear(corners: Array, others: Array, normal: Array) -> bool:
    inwards = np.cross(normal, np.roll(corners, -1, axis=0) - corners)
    depths = np.einsum("oca,ca->oc", others[:, None] - corners, inwards)
    is_own = (others[:, None] == corners).all(axis=2).any(axis=1)
    is_convex = (corners[2] - corners[0]) @ inwards[0] > 0
    return bool(is_convex and not (depths[~is_own] >= 0).all(axis=1).any())


def triangulated(places: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    """(triangles, 3) corners, and the polygon of each. A polygon is a run of the corners' `places`."""
    shares = (counts - 2).clip(0)
    polygons, firsts = np.repeat(np.arange(len(counts)), shares), shares.cumsum() - shares
    steps = np.arange(len(polygons)) - firsts[polygons]
    triangles = starts[polygons, None] + np.c_[0 * steps, steps + 1, steps + 2]
    sides = places[triangles[:, 1:]] - places[triangles[:, :1]]
    areas, normals = np.cross(sides[:, 0], sides[:, 1]), np.zeros((len(counts), 3))
    np.add.at(normals, polygons, areas)
    # A fan folds over where its polygon is concave.
    folded = np.unique(polygons[np.sum(areas * normals[polygons], axis=1) < 0])
    for polygon in folded[counts[folded] <= MAX_CLIPPED]:
        ears = _clipped(places[starts[polygon] :][: counts[polygon]], normals[polygon])
        triangles[firsts[polygon] :][: shares[polygon]] = starts[polygon] + np.array(ears)
    return triangles, polygons
