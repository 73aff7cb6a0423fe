"""Closest points between segments and boxes. A sphere is a segment of no length, plus a radius.

A segment is its middle and half its span. A box is its middle, axes and half extents.
"""

from deepmimic.physics.engines.vector.algebra import (
    Matrix,
    apply,
    apply_transposed,
    choose,
    clamp,
    corner,
    transpose,
)
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, anywhere, maximum, minimum, splat, sqrt, where
from deepmimic.util.vectors import Vector, add, cross, dot, scale, subtract

Box = tuple[Vector, Matrix, Vector]


@inline
def _within_one(value: Lanes) -> Lanes:
    return minimum(maximum(value, -1.0), 1.0)


@routine
def between_segments(
    middle: Vector, half: Vector, other_middle: Vector, other_half: Vector
) -> tuple[Vector, Vector]:
    """Solve for the two lines, then clamp each parameter and solve again for the other."""
    apart = subtract(other_middle, middle)
    own = dot(half, half) + 1e-12
    theirs = dot(other_half, other_half) + 1e-12
    shared = dot(half, other_half)
    along, other_along = dot(half, apart), dot(other_half, apart)
    s = _within_one(
        (along * theirs - other_along * shared) / maximum(own * theirs - shared * shared, 1e-12)
    )
    t = _within_one((s * shared - other_along) / theirs)
    s = _within_one((t * shared + along) / own)
    return add(middle, scale(half, s)), add(other_middle, scale(other_half, t))


@inline
def nearest_in(box: Box, point: Vector) -> Vector:
    middle, axes, bounds = box
    return add(middle, apply(axes, clamp(apply_transposed(axes, subtract(point, middle)), bounds)))


@routine
def between_box_and_segment(box: Box, middle: Vector, half: Vector) -> tuple[Vector, Vector]:
    """The distance to a box is convex along a segment, so bisect on the sign of its slope."""
    start, span = apply_transposed(box[1], subtract(middle, box[0])), apply_transposed(box[1], half)
    t, step = splat(0.0), 0.5
    for _ in range(10):
        point = add(start, scale(span, t))
        t += where(dot(subtract(point, clamp(point, box[2])), span) > 0.0, -step, step)
        step /= 2
    point = add(middle, scale(half, t))
    return nearest_in(box, point), point


@inline
def _extent(box: Box, direction: Vector) -> Lanes:
    x, y, z = apply_transposed(box[1], direction)
    return dot((abs(x), abs(y), abs(z)), box[2])


@routine
def between_boxes(box: Box, other: Box) -> tuple[Vector, Vector, Lanes]:
    """A contact point, the normal from `other` to `box`, and the gap along it.

    The normal is the best of the 15 separating axes: 3 + 3 faces and 9 pairs of edges. The point
    starts between the two deepest corners and is drawn into both boxes.
    """
    apart, own, theirs = subtract(box[0], other[0]), transpose(box[1]), transpose(other[1])
    gap, normal = splat(-1e9), own[0]
    for index in range(15):
        if index < 6:
            axis = own[index] if index < 3 else theirs[index - 3]
        else:
            axis = cross(own[index // 3 - 2], theirs[index % 3])
        length = sqrt(dot(axis, axis))
        axis = scale(axis, where(dot(axis, apart) < 0.0, -1.0, 1.0) / maximum(length, 1e-3))
        separation = dot(axis, apart) - _extent(box, axis) - _extent(other, axis)
        better = (length > 1e-3) & (separation > gap)
        gap, normal = where(better, separation, gap), choose(better, axis, normal)
    deepest = subtract(box[0], apply(box[1], corner(apply_transposed(box[1], normal), box[2])))
    other_deepest = add(
        other[0], apply(other[1], corner(apply_transposed(other[1], normal), other[2]))
    )
    point = scale(add(deepest, other_deepest), 0.5)
    if anywhere(gap < 0.0):
        for _ in range(8):
            point = nearest_in(box, nearest_in(other, point))
    return point, normal, gap
