"""Where rays meet spheres, capsules and boxes, and how much light passes them. For compiled code.

A shape's row is its position 3, rotation 4, half extents 3 and radius. With a radius, it is a capsule along its Y.
"""

import math

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import (
    Vector,
    add,
    dot,
    inverse,
    quaternion_at,
    rotate,
    scale,
    subtract,
    vector_at,
)

FAR = 1e30
SKY_REACH = 4.0  # Radii from a capsule, beyond which it hides no sky.


@inline
def _ball(origin: Vector, way: Vector, height: float, radius: float) -> float:
    start = (origin[0], origin[1] - height, origin[2])
    along = dot(start, way)
    square = along * along - dot(start, start) + radius * radius
    return -along - math.sqrt(square) if square > 0 else FAR


@inline
def _capsule(origin: Vector, way: Vector, half: float, radius: float) -> float:
    across = way[0] * way[0] + way[2] * way[2] + 1e-12
    along = origin[0] * way[0] + origin[2] * way[2]
    square = along * along - across * (
        origin[0] * origin[0] + origin[2] * origin[2] - radius * radius
    )
    if square < 0:
        return FAR
    distance = (-along - math.sqrt(square)) / across
    height = origin[1] + distance * way[1]
    return (
        distance if abs(height) <= half else _ball(origin, way, math.copysign(half, height), radius)
    )


@inline
def _box(origin: Vector, way: Vector, halves: Vector) -> float:
    near, far = -FAR, FAR
    for axis in range(3):
        speed = way[axis] + 1e-15
        middle, reach = -origin[axis] / speed, halves[axis] / abs(speed)
        near, far = max(near, middle - reach), min(far, middle + reach)
    return near if near <= far else FAR


@inline
def distance_to(shape: Array, origin: Vector, way: Vector) -> float:
    """Along a unit ray, or FAR."""
    unturn = inverse(quaternion_at(shape, 3))
    start, along = rotate(unturn, subtract(origin, vector_at(shape, 0))), rotate(unturn, way)
    found = (
        _capsule(start, along, shape[8], shape[10])
        if shape[10] > 0
        else _box(start, along, vector_at(shape, 7))
    )
    return found if found > 0 else FAR


@routine
def normal_at(shape: Array, point: Vector) -> Vector:
    """A box's is rounded near its edges, which shows them better."""
    turn = quaternion_at(shape, 3)
    x, y, z = rotate(inverse(turn), subtract(point, vector_at(shape, 0)))
    bevel = 0.0 if shape[10] > 0 else 0.3 * min(shape[7], shape[8], shape[9])
    out = (
        math.copysign(max(abs(x) - shape[7] + bevel, 0.0), x),
        math.copysign(max(abs(y) - shape[8] + bevel, 0.0), y),
        math.copysign(max(abs(z) - shape[9] + bevel, 0.0), z),
    )
    return rotate(turn, scale(out, 1 / math.sqrt(dot(out, out) + 1e-30)))


@inline
def light_past(rod: Array, point: Vector, light: Vector, softness: float) -> float:
    """The share of a round light that a capsule lets by. `rod` is its start 3, its axis 3 and its radius."""
    start, axis = subtract(vector_at(rod, 0), point), vector_at(rod, 3)
    ahead, slope = dot(start, light), dot(axis, light)
    share = (ahead * slope - dot(start, axis)) / (dot(axis, axis) - slope * slope + 1e-12)
    nearest = add(start, scale(axis, min(max(share, 0.0), 1.0)))
    ahead = dot(nearest, light)
    if ahead <= 0:
        return 1.0
    blur = softness * ahead + 1e-6
    square = dot(nearest, nearest) - ahead * ahead
    if square > (rod[6] + blur) ** 2:
        return 1.0
    miss = math.sqrt(max(square, 0.0))
    edge = min(max(0.5 + 0.5 * (miss - rod[6]) / blur, 0.0), 1.0)
    return 1 - (1 - edge * edge * (3 - 2 * edge)) * min(1.5 * rod[6] / blur, 1.0)


@inline
def sky_past(rod: Array, point: Vector) -> float:
    """The share of the sky that a capsule leaves to a point of the floor."""
    start, axis = subtract(vector_at(rod, 0), point), vector_at(rod, 3)
    nearest = add(
        start, scale(axis, min(max(-dot(start, axis) / (dot(axis, axis) + 1e-12), 0.0), 1.0))
    )
    nearness = max(1 - dot(nearest, nearest) / (SKY_REACH * rod[6] + 1e-12) ** 2, 0.0)
    return 1 - 0.6 * nearness**4
