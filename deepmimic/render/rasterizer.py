"""Which triangle is nearest at each sample of a grid.

Corners are homogeneous, so a triangle that reaches behind the eye needs no clipping.
"""

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, threaded_kernel
from deepmimic.util.vectors import Vector, add, cross, dot, scale

CENTRES = np.array([0.5])


@inline
def corner_at(rows: Array, index: int) -> Vector:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@inline
def _narrowed(edge: Vector, y: float, left: float, right: float) -> tuple[float, float]:
    """The part of a span that is inside an edge. Two triangles that share it get the same bound."""
    # A level edge counts as one that rises very slightly.
    bound = (edge[1] * y + edge[2]) * (-1 / (edge[0] + 1e-200))
    begins = edge[0] >= 0
    return max(left, bound if begins else left), min(right, right if begins else bound)


@threaded_kernel
def _fill(
    corners: Array, values: Array, triangles: Array, shifts: Array, greatest: Array, seen: Array
) -> None:
    (rows, width), samples = seen.shape, len(shifts)
    for index in range(len(triangles)):
        i, j, k = corner_at(triangles, index)
        a, b, c = corner_at(corners, i), corner_at(corners, j), corner_at(corners, k)
        volume = dot(a, cross(b, c))
        if not abs(volume) > 1e-9:
            continue
        top, bottom = 0.0, float(rows)
        if a[2] > 0 and b[2] > 0 and c[2] > 0:
            p, q, r = a[1] / a[2], b[1] / b[2], c[1] / c[2]
            top = min(max(samples * min(p, min(q, r)), top), bottom)
            bottom = min(max(samples * max(p, max(q, r)), top), bottom)
        side = 1.0 if volume > 0 else -1.0
        u, v, w = scale(cross(b, c), side), scale(cross(c, a), side), scale(cross(a, b), side)
        plane = add(add(scale(u, values[i]), scale(v, values[j])), scale(w, values[k]))
        plane = scale(plane, side / volume)
        for row in range(int(np.ceil(top - 0.5)), int(np.ceil(bottom - 0.5))):
            y, shift = (row + 0.5) / samples, shifts[row & (samples - 1)]
            left, right = _narrowed(u, y, 0.0, float(width))
            left, right = _narrowed(v, y, left, right)
            left, right = _narrowed(w, y, left, right)
            if left < right:
                start = plane[0] * shift + plane[1] * y + plane[2]
                x, end = np.uint64(np.ceil(left - shift)), np.uint64(np.ceil(right - shift))
                while x < end:
                    value = start + plane[0] * x
                    if value > greatest[row, x]:
                        greatest[row, x], seen[row, x] = value, index
                    x += np.uint64(1)


def rasterize(
    corners: Array, values: Array, triangles: Array, size: tuple[int, ...], shifts: Array = CENTRES
) -> tuple[Array, Array]:
    """The greatest positive value over depth or else 0, and its triangle or else -1.

    `corners` are (vertices, 3): x and y, each times the depth, and the depth. `values` are
    (vertices,). Each pixel of `size` has a row of samples for each of `shifts`, a power of two of
    them, which say how far across the pixel they lie. Both results are (height * shifts, width).
    """
    shape = size[1] * len(shifts), size[0]
    greatest, seen = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
    corners, values = np.ascontiguousarray(corners), np.ascontiguousarray(values)
    _fill(corners, values, np.ascontiguousarray(triangles, np.int32), shifts, greatest, seen)
    return greatest, seen
