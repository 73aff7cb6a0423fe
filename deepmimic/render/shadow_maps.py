"""The shadows of a mesh, on itself and on the floor, as maps that lie on the floor."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from deepmimic.render.meshes import Mesh
from deepmimic.render.rasterizer import rasterize
from deepmimic.render.scenery import SOFTNESS, daylight
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline
from deepmimic.util.vectors import Vector, dot

# In sizes of the figure.
CELL = 1 / 170  # The side of a cell of the floor's map.
REACH = 2.5  # From the figure's middle, beyond which nothing is shaded.
# Heights under which the mesh darkens the floor below it, and by how much at a touch.
CONTACTS = (0.03, 0.8), (0.15, 0.35)
BLURS = 3, 6, 12  # Cells: the widths of a shadow's edge, which grow with the height of its cause.
FINE = 2  # Cells of the sun's map along one of the floor's.


class Shadows(NamedTuple):
    """Rows run along Z and columns along X."""

    heights: Array  # Of the mesh's highest point on the way from each fine cell to the sun, or 0.
    floor: Array  # The share of its light that each cell gets.
    x: float  # Of the first cell's corner.
    z: float
    cell: float  # Metres.


def _blurred(cells: Array, width: float) -> Array:
    """Two boxes make a tent, at a cost that does not grow with the width."""
    side = 2 * round(width / 3) + 1
    return uniform_filter(uniform_filter(cells, side, mode="constant"), side, mode="constant")


def _coarse(cells: Array) -> Array:
    return np.mean([cells[i::FINE, j::FINE] for i in range(FINE) for j in range(FINE)], axis=0)


def _sun_hidden(heights: Array, spread: float) -> Array:
    """The share for each cell of the floor. An edge is `spread` cells wide for each metre of height."""
    cover = _coarse((heights > 0).astype(np.float32))
    blurs = [_blurred(cover, width) for width in BLURS]
    # By the mean height of what casts a shadow nearby.
    widths = spread * _blurred(_coarse(heights), BLURS[-1]) / np.maximum(blurs[-1], 1e-6)
    hidden = cover
    for last, width, blur in zip((1, *BLURS), BLURS, blurs, strict=False):
        hidden = hidden + (blur - hidden) * ((widths - last) / (width - last)).clip(0, 1)
    return hidden


def _left_by_contacts(mesh: Mesh, cells: Array, shape: tuple[int, int], figure: float) -> Array:
    """The share of its light for each cell of the floor. `cells` are those under the vertices."""
    top = CONTACTS[-1][0]
    depths = top - mesh.places[:, 1] / figure
    low = mesh.triangles[(depths > 0).take(mesh.triangles.T).any(axis=0)]
    gaps = top - rasterize(np.c_[cells, np.ones(len(cells))], depths, low, shape)[0]
    seen = np.ones_like(gaps)
    for height, share in CONTACTS:
        seen *= 1 - share * _blurred((1 - gaps / height).clip(0, 1) ** 2, height / CELL)
    return seen


def cast_shadows(mesh: Mesh, sun: Array, middle: Array, figure: float) -> Shadows:
    """Around the `middle` of a figure of `figure` metres."""
    cell, heights = CELL * figure, mesh.places[:, 1]
    under = mesh.places[:, ::2].T.copy() / cell
    cast = under - np.outer(sun[::2] / sun[1] / cell, heights)
    bounds = np.array([end(spots, axis=1) for end in (np.min, np.max) for spots in (under, cast)])
    bounds = bounds.clip(middle[::2] / cell - REACH / CELL, middle[::2] / cell + REACH / CELL)
    # Whole cells from the origin, so that a still foot's shadow does not shimmer.
    start = np.floor(bounds.min(axis=0)) - BLURS[-1]
    columns, rows = (int(side) + BLURS[-1] for side in bounds.max(axis=0) - start)
    corners = np.c_[FINE * (cast.T - start), np.ones(len(heights))]
    highest = rasterize(corners, heights, mesh.triangles, (FINE * columns, FINE * rows))[0]
    floor = daylight(1.0, 1 - _sun_hidden(highest, float(SOFTNESS / sun[1] / cell)))
    floor *= _left_by_contacts(mesh, under.T - start, (columns, rows), figure)
    return Shadows(highest, floor, start[0] * cell, start[1] * cell, cell)


@inline
def floor_light(shadows: Shadows, x: float, z: float) -> float:
    """The share of its light that the floor gets."""
    floor = shadows.floor
    per_metre = 1 / shadows.cell
    x, z = (x - shadows.x) * per_metre - 0.5, (z - shadows.z) * per_metre - 0.5
    if not (0 <= x < floor.shape[1] - 1 and 0 <= z < floor.shape[0] - 1):
        return 1.0
    column, row = int(x), int(z)
    x, z = x - column, z - row
    near = floor[row, column] * (1 - x) + floor[row, column + 1] * x
    far = floor[row + 1, column] * (1 - x) + floor[row + 1, column + 1] * x
    return near * (1 - z) + far * z


@inline
def _weights(offset: float) -> Vector:
    """Of three cells in a row, at an offset of up to a half from the middle one's centre."""
    return 0.5 * (0.5 - offset) ** 2, 0.75 - offset * offset, 0.5 * (0.5 + offset) ** 2


@inline
def sun_share(shadows: Shadows, point: Vector, normal: Vector, sun: Vector) -> float:
    """Of a point on the mesh, averaged over three fine cells each way."""
    heights, cell = shadows.heights, shadows.cell / FINE
    # From a little above the surface, or the cells beside its own would shade it.
    lift = 3 * cell
    height = point[1] + lift * normal[1]
    x = (point[0] + lift * normal[0] - height * (sun[0] / sun[1]) - shadows.x) * (1 / cell) - 0.5
    z = (point[2] + lift * normal[2] - height * (sun[2] / sun[1]) - shadows.z) * (1 / cell) - 0.5
    if not (1 <= x < heights.shape[1] - 2 and 1 <= z < heights.shape[0] - 2):
        return 1.0
    column, row = np.uint64(x - 0.5), np.uint64(z - 0.5)
    across, along = _weights(x - column - 1), _weights(z - row - 1)
    hidden, height = 0.0, height + cell
    for step in range(3):
        line = heights[row + np.uint64(step), column:]
        hidden += along[step] * dot(across, (line[0] > height, line[1] > height, line[2] > height))
    return 1 - hidden
