"""A course for each character of a batch, as arrays that compiled code reads."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deepmimic.physics.terrain.course import Course, Terrain
from deepmimic.physics.terrain.ground import Ground, Plane
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.errors import InputError
from deepmimic.util.vectors import Vector, put, quaternion_at, rotate, vector_at

# Columns of `Layout.boxes`. AXES are the box's X, Y and Z in turn; REACH is half its size in world axes.
MIDDLE, AXES, HALF, REACH, BOX_COLUMNS = 0, 3, 12, 15, 18


class Layout(NamedTuple):
    boxes: Array  # (batch, room, BOX_COLUMNS)
    counts: Array
    relief: Array
    heights: Array  # Of the field, or none.
    origin: tuple[float, float]
    spacing: float
    floor: float


@kernel
def _describe(boxes: Array, rows: Array) -> None:
    for index, box in enumerate(boxes):
        row, turn = rows[index], quaternion_at(box, 3)
        put(row, MIDDLE, vector_at(box, 0))
        put(row, HALF, vector_at(box, 7))
        put(row, REACH, (0.0, 0.0, 0.0))
        for axis, unit in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))):
            direction = rotate(turn, unit)
            put(row, AXES + 3 * axis, direction)
            for world in range(3):
                row[REACH + world] += abs(direction[world]) * box[7 + axis]


@inline
def field_at(layout: Layout, env: int, x: float, z: float) -> tuple[float, Vector, int]:
    """The field's height, its normal and its triangle's number. Beyond it, the height is -inf."""
    heights = layout.heights
    x, z = (x - layout.origin[0]) / layout.spacing, (z - layout.origin[1]) / layout.spacing
    if not (0 <= x < heights.shape[0] - 1 and 0 <= z < heights.shape[1] - 1):
        return -math.inf, (0.0, 1.0, 0.0), -1
    row, column = int(x), int(z)
    far = int(x - row + z - column > 1)
    sign, corner = (1 - 2 * far) * layout.relief[env], heights[row + far, column + far]
    along = sign * (heights[row + 1 - far, column + far] - corner)
    across = sign * (heights[row + far, column + 1 - far] - corner)
    height = layout.relief[env] * corner + along * (x - row - far) + across * (z - column - far)
    share = 1 / math.sqrt(along * along + across * across + layout.spacing**2)
    normal = -along * share, layout.spacing * share, -across * share
    return height, normal, 2 * (row * heights.shape[1] + column) + far


@inline
def _slab(box: Array, axis: int) -> tuple[float, float, float]:
    """Between two opposite faces, a vertical line runs from a x + b z - c to a x + b z + c."""
    x, y, z = vector_at(box, AXES + 3 * axis)
    y = math.copysign(max(abs(y), 1e-9), y)
    return -x / y, -z / y, box[HALF + axis] / abs(y)


@kernel
def _heights(layout: Layout, xs: Array, zs: Array, ids: Array, out: Array) -> None:
    for row, env in enumerate(ids):
        x, z, heights = xs[row], zs[row], out[row]
        left = back = math.inf
        right = front = -math.inf
        for at in range(len(x)):
            left, right, back, front = (
                min(left, x[at]),
                max(right, x[at]),
                min(back, z[at]),
                max(front, z[at]),
            )
            heights[at] = layout.floor
        for at in range(len(x) if len(layout.heights) else 0):
            heights[at] = max(layout.floor, field_at(layout, env, x[at], z[at])[0])
        for box in layout.boxes[env, : layout.counts[env]]:
            middle, reach = vector_at(box, MIDDLE), vector_at(box, REACH)
            if not (
                left - reach[0] <= middle[0] <= right + reach[0]
                and back - reach[2] <= middle[2] <= front + reach[2]
            ):
                continue
            first, second, third = _slab(box, 0), _slab(box, 1), _slab(box, 2)
            for at in range(len(x)):
                along, across = x[at] - middle[0], z[at] - middle[2]
                a = first[0] * along + first[1] * across
                b = second[0] * along + second[1] * across
                c = third[0] * along + third[1] * across
                top = min(a + first[2], b + second[2], c + third[2])
                bottom = max(a - first[2], b - second[2], c - third[2])
                heights[at] = max(heights[at], top + middle[1] if top >= bottom else -math.inf)


class Courses:
    """Implements `Ground`. A task lays the courses, and an engine takes them up at `set_state`."""

    def __init__(self, terrain: Terrain, size: int) -> None:
        self.terrain, self.current, field = terrain, [Course()] * size, terrain.field
        x, z = field.origin.tolist() if field else (0.0, 0.0)
        self.layout = Layout(
            np.zeros((size, 0, BOX_COLUMNS)),
            np.zeros(size, np.int64),
            np.ones(size),
            field.heights if field else np.zeros((0, 0), np.float32),
            (x, z),
            float(field.spacing) if field else 1.0,
            float(terrain.floor),
        )

    def lay(self, ids: Array, courses: Iterable[Course]) -> None:
        """Give each of those rows its course."""
        for env, course in zip(ids.tolist(), courses, strict=True):
            if (lacking := len(course.boxes) - self.layout.boxes.shape[1]) > 0:
                room = np.pad(self.layout.boxes, [(0, 0), (0, lacking), (0, 0)])
                self.layout = self.layout._replace(boxes=room)
            if course.boxes is not self.current[env].boxes:
                _describe(course.boxes, self.layout.boxes[env])
            self.layout.counts[env], self.layout.relief[env] = len(course.boxes), course.relief
            self.current[env] = course

    def height(self, x: Array, z: Array, ids: Array) -> Array:
        heights = np.empty(x.shape)
        if heights.size:
            rows = (np.ascontiguousarray(part).reshape(len(ids), -1) for part in (x, z))
            _heights(self.layout, next(rows), next(rows), ids, heights.reshape(len(ids), -1))
        return heights


def as_courses(ground: Ground, size: int) -> Courses:
    """For an engine, to which a plane is a floor with nothing on it."""
    if isinstance(ground, Courses):
        return ground
    if not isinstance(ground, Plane):
        raise InputError(f"no engine can simulate the ground {type(ground).__name__}")
    return Courses(Terrain(floor=float(ground.level)), size)
