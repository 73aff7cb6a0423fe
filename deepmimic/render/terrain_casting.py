"""Where rays meet a course's boxes and field, and how those are lit. The floor is at Y = 0 here."""

import math
from typing import NamedTuple

import numpy as np

from deepmimic.physics.terrain.course import Terrain
from deepmimic.physics.terrain.courses import Courses, Layout, field_at
from deepmimic.render.intersections import FAR, distance_to
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import (
    Vector,
    add,
    inverse,
    quaternion_at,
    rotate,
    scale,
    subtract,
    vector_at,
)

SIGHT = 40.0  # Metres. Nothing of a course is drawn beyond.


class Land(NamedTuple):
    blocks: Array  # (boxes, 11), as shapes.
    layout: Layout  # For the field of its first row.
    field_top: float


NO_LAND = Land(np.zeros((0, 11)), Courses(Terrain(), 1).layout, 0.0)


def land_near(courses: Courses, place: Array) -> Land:
    """The first course, within sight of a place in world axes."""
    layout, boxes = courses.layout, courses.current[0].boxes
    near = np.linalg.norm(boxes[:, :3] - place, axis=1) < SIGHT / 2 + np.linalg.norm(
        boxes[:, 7:], axis=1
    )
    blocks = np.pad(boxes[near], [(0, 0), (0, 1)])
    blocks[:, 1] -= layout.floor
    return Land(
        blocks, layout, float(layout.relief[0] * layout.heights.max(initial=0)) - layout.floor
    )


@inline
def _face(block: Array, point: Vector) -> Vector:
    turn = quaternion_at(block, 3)
    x, y, z = rotate(inverse(turn), subtract(point, vector_at(block, 0)))
    a, b, c = abs(x) - block[7], abs(y) - block[8], abs(z) - block[9]
    most = max(a, b, c)
    return rotate(
        turn,
        (math.copysign(a == most, x), math.copysign(b == most, y), math.copysign(c == most, z)),
    )


@inline
def _march(land: Land, eye: Vector, way: Vector, within: float) -> tuple[float, Vector]:
    """In steps that no slope under 60° can cross."""
    distance = max((eye[1] - land.field_top) / max(-way[1], 1e-9), 0.0)
    while distance < min(within, SIGHT):
        x, y, z = add(eye, scale(way, distance))
        height, normal, _ = field_at(land.layout, 0, x, z)
        gap = y - max(height - land.layout.floor, -1.0)
        if gap < 1e-3 * distance:
            return distance + gap, normal
        distance += 0.5 * gap + 1e-3
    return FAR, way


@routine
def meet_land(
    land: Land, eye: Vector, way: Vector, listed: Array, shift: int, within: float
) -> tuple[float, Vector, int]:
    """The distance and the normal, and a number for the face or else -1. The boxes are `listed - shift`."""
    found, normal = -1, (0.0, 1.0, 0.0)
    for number in listed:
        distance = distance_to(land.blocks[number - shift], eye, way)
        if distance < within:
            found, within = number - shift, distance
    if found >= 0:
        normal = _face(land.blocks[found], add(eye, scale(way, within)))
        found = 4 * found + (normal[1] > 0.7) + 2 * (abs(normal[0]) > 0.7)
    if len(land.layout.heights):
        distance, slope = _march(land, eye, way, within)
        if distance < within:
            found, normal, within = 4 * len(land.blocks), slope, distance
    return within, normal, found


@routine
def sun_reaches(land: Land, point: Vector, light: Vector) -> bool:
    start = add(point, scale(light, 1e-3))
    for block in land.blocks:
        below = block[1] + block[7] + block[8] + block[9] < point[1]
        apart = abs(block[0] - point[0]) > block[7] + block[8] + 3 and abs(block[3]) > 0.99
        if not (below or apart) and distance_to(block, start, light) < FAR:
            return False
    return True
