"""Where two shapes of a forest are nearest, which is their one point of contact."""

from deepmimic.physics.engines.vector.algebra import choose, constant_at, transpose, vector
from deepmimic.physics.engines.vector.collision.closest import (
    Box,
    between_box_and_segment,
    between_boxes,
    between_segments,
)
from deepmimic.physics.engines.vector.forest import HALF, RADIUS, REACH, Forest
from deepmimic.physics.engines.vector.kinematics import shape_axes
from deepmimic.physics.engines.vector.workspace import Workspace
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, sqrt
from deepmimic.util.vectors import Vector, scale, squared_distance, subtract, vector_at


@inline
def shape_box(forest: Forest, work: Workspace, shape: int) -> Box:
    """Without its radius."""
    return (
        vector_at(work.middles[shape], 0),
        shape_axes(forest, work, shape),
        constant_at(forest.shapes[shape], HALF),
    )


@inline
def are_close(forest: Forest, work: Workspace, first: int, second: int, margin: float) -> Mask:
    """Whether the spheres around them are within `margin` metres."""
    reach = forest.shapes[first, REACH] + forest.shapes[second, REACH] + margin
    middles = vector_at(work.middles[first], 0), vector_at(work.middles[second], 0)
    return squared_distance(*middles) < reach * reach


@routine
def nearest(
    forest: Forest, work: Workspace, first: int, second: int
) -> tuple[Vector, Vector, Lanes]:
    """The point of `first` nearest to `second`, the normal towards `first`, and the gap."""
    own, theirs = forest.shapes[first], forest.shapes[second]
    box, other = shape_box(forest, work, first), shape_box(forest, work, second)
    if forest.shape_is_box[second]:
        return between_boxes(box, other)
    other_half = scale(transpose(other[1])[1], other[2][1])
    if forest.shape_is_box[first]:
        point, other_point = between_box_and_segment(box, other[0], other_half)
    else:
        point, other_point = between_segments(
            box[0], scale(transpose(box[1])[1], box[2][1]), other[0], other_half
        )
    distance = sqrt(squared_distance(point, other_point))
    # Where the cores themselves meet, no direction is better than another.
    normal = choose(
        distance > 1e-6, scale(subtract(point, other_point), 1.0 / distance), vector(0.0, 1.0, 0.0)
    )
    return (
        subtract(point, scale(normal, own[RADIUS])),
        normal,
        distance - own[RADIUS] - theirs[RADIUS],
    )
