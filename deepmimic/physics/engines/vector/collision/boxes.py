"""Where a shape touches a fixed box.

A sphere or a capsule gains one point a step, also just before it touches. A box gains none until it
overlaps, and then all corners of the overlap at once. So feet rock less here than on the plane, as in Bullet.
"""

from deepmimic.physics.engines.vector.algebra import (
    Matrix,
    apply,
    apply_transposed,
    choose,
    corner,
    matrix_at,
    product,
    transpose,
    vector,
)
from deepmimic.physics.engines.vector.collision.anchored_points import remember
from deepmimic.physics.engines.vector.collision.closest import Box, between_box_and_segment
from deepmimic.physics.terrain.courses import AXES, HALF, MIDDLE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, maximum, minimum, splat, sqrt, where
from deepmimic.util.vectors import (
    Vector,
    add,
    cross,
    dot,
    scale,
    squared_distance,
    subtract,
    vector_at,
)

EDGE_HANDICAP = 1.05  # A pair of edges is taken only if it is this much shallower than any face.


@inline
def box_in(row: Array, root: Vector) -> Box:
    """Measured from the root."""
    return (
        subtract(vector_at(row, MIDDLE), root),
        transpose(matrix_at(row, AXES)),
        vector_at(row, HALF),
    )


@inline
def _absolute(a: Vector) -> Vector:
    return abs(a[0]), abs(a[1]), abs(a[2])


@inline
def _largest(a: Vector) -> tuple[Mask, Mask]:
    """Whether it is the first of the three, and whether it is the second."""
    return (a[0] >= a[1]) & (a[0] >= a[2]), (a[1] > a[0]) & (a[1] >= a[2])


@inline
def _leading(a: Vector, first: Mask, second: Mask) -> Vector:
    """Cycled, so that the entry that `_largest` chose comes first."""
    return choose(first, a, choose(second, (a[1], a[2], a[0]), (a[2], a[0], a[1])))


@inline
def _rows_leading(m: Matrix, first: Mask, second: Mask) -> Matrix:
    x, y, z = transpose(m)
    return transpose(
        (_leading(x, first, second), _leading(y, first, second), _leading(z, first, second))
    )


@inline
def may_touch(box: Box, middle: Vector, half: Vector, radius: float, present: Mask) -> bool:
    """Whether, in some lane, none of the box's faces keeps a capsule off."""
    apart = _absolute(apply_transposed(box[1], subtract(middle, box[0])))
    x, y, z = subtract(apart, add(box[2], _absolute(apply_transposed(box[1], half))))
    return anywhere(present & (maximum(maximum(x, y), z) < radius))


@routine
def nearest_to_rod(
    box: Box, middle: Vector, half: Vector, radius: float
) -> tuple[Vector, Vector, Lanes]:
    """A capsule's nearest point, the normal towards it, and the gap. From inside, the nearest face counts."""
    on_box, core = between_box_and_segment(box, middle, half)
    distance, local = (
        sqrt(squared_distance(core, on_box)),
        apply_transposed(box[1], subtract(core, box[0])),
    )
    beyond = subtract(_absolute(local), box[2])
    first, second = _largest(beyond)
    face = _rows_leading(transpose(box[1]), first, second)[0]
    face = scale(face, where(_leading(local, first, second)[0] < 0.0, -1.0, 1.0))
    outside = distance > 1e-4
    normal = choose(outside, scale(subtract(core, on_box), 1.0 / distance), face)
    gap = where(outside, distance, _leading(beyond, first, second)[0]) - radius
    return subtract(core, scale(normal, radius)), normal, gap


@inline
def _least_overlap(
    middle: Vector, axes: Matrix, half: Vector, bounds: Vector
) -> tuple[Vector, Lanes]:
    """The best of the 15 separating axes and its gap, for a box with those rows as axes beside ±bounds."""
    units = vector(1.0, 0.0, 0.0), vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0)
    gap, normal = splat(-1e9), units[1]
    for index in range(15):
        axis, usable = units[index % 3] if index < 3 else axes[index % 3], gap == gap
        if index >= 6:
            axis = cross(units[index // 3 - 2], axis)
            length = sqrt(dot(axis, axis))
            axis, usable = scale(axis, 1.0 / maximum(length, 1e-2)), length > 1e-2
        along = dot(axis, middle)
        apart = abs(along) - dot(_absolute(axis), bounds) - dot(_absolute(apply(axes, axis)), half)
        better = usable & (apart * (EDGE_HANDICAP if index >= 6 else 1.0) > gap)
        gap = where(better, apart, gap)
        normal = choose(better, scale(axis, where(along < 0.0, -1.0, 1.0)), normal)
        if index % 3 == 2 and not anywhere(gap < 0.0):
            break
    return normal, gap


@inline
def _inside(start: Lanes, change: Lanes, bound: Lanes) -> tuple[Lanes, Lanes]:
    """The shares of `change` between which a coordinate is within ±bound."""
    rate = 1.0 / where(abs(change) < 1e-9, 1e-9, change)
    return -start * rate - bound * abs(rate), -start * rate + bound * abs(rate)


@routine
def touch_with_box(
    cache: Array, frame: Array, root: Vector, threshold: float, present: Mask, own: Box, box: Box
) -> None:
    """Clip the edges of the shape's facing side to the box's, and keep the ends that are under its surface."""
    to_box = transpose(box[1])
    middle, axes = apply(to_box, subtract(own[0], box[0])), transpose(product(to_box, own[1]))
    normal, gap = _least_overlap(middle, axes, own[2], box[2])
    overlapping = present & (gap < 0.0)
    if not anywhere(overlapping):
        return
    first, second = _largest(_absolute(apply(axes, normal)))
    sides, half = _rows_leading(axes, first, second), _leading(own[2], first, second)
    centre = subtract(
        middle, scale(sides[0], where(dot(sides[0], normal) < 0.0, -half[0], half[0]))
    )
    step, next_step = scale(sides[1], 2.0 * half[1]), scale(sides[2], 2.0 * half[2])
    start = subtract(centre, scale(add(step, next_step), 0.5))

    first, second = _largest(_absolute(normal))
    bounds, facing = _leading(box[2], first, second), _leading(normal, first, second)[0]
    outward, found = apply(box[1], normal), splat(0.0)
    for _ in range(4):
        origin, change = _leading(start, first, second), _leading(step, first, second)
        low, high = _inside(origin[1], change[1], bounds[1])
        other_low, other_high = _inside(origin[2], change[2], bounds[2])
        low, high = maximum(maximum(low, other_low), 0.0), minimum(minimum(high, other_high), 1.0)
        # An edge's own end is the next one's start.
        for share, last in ((low, 1.0), (high, 0.999)):
            depth = (origin[0] + share * change[0]) * facing - bounds[0] * abs(facing)
            under = overlapping & (low <= high) & (share <= last) & (depth <= 0.0)
            if anywhere(under):
                point = add(box[0], apply(box[1], add(start, scale(step, share))))
                remember(cache, frame, root, threshold, under, point, outward, maximum(depth, gap))
                found = where(under, 1.0, found)
        start, step, next_step = add(start, step), next_step, scale(step, -1.0)
    # With no edge in it, a corner of the box is in the shape.
    if anywhere(overlapping & (found == 0.0)):
        tip = add(corner(normal, box[2]), scale(normal, gap))
        within = subtract(_absolute(apply(axes, subtract(tip, middle))), own[2])
        poking = (
            overlapping
            & (found == 0.0)
            & (maximum(maximum(within[0], within[1]), within[2]) < threshold)
        )
        remember(
            cache, frame, root, threshold, poking, add(box[0], apply(box[1], tip)), outward, gap
        )
