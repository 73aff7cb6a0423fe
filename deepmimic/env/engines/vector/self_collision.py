"""Stage 4b: contacts between the character's own shapes, one point per pair.

As in PyBullet, a link never collides with its ancestors.
"""

from deepmimic.env.engines.vector.algebra import choose, constant_at, transpose, vector
from deepmimic.env.engines.vector.closest import (
    between_box_and_segment,
    between_boxes,
    between_segments,
)
from deepmimic.env.engines.vector.constraints import add_contact
from deepmimic.env.engines.vector.kinematics import shape_axes
from deepmimic.env.engines.vector.model import HALF, RADIUS, REACH, Model
from deepmimic.env.engines.vector.workspace import Workspace
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import Lanes, anywhere, sqrt
from deepmimic.util.vectors import Vector, scale, squared_distance, subtract, vector_at


@routine
def nearest(model: Model, work: Workspace, first: int, second: int) -> tuple[Vector, Vector, Lanes]:
    """The point of `first` nearest to `second`, the normal towards `first`, and the gap."""
    own, theirs = model.shapes[first], model.shapes[second]
    box = vector_at(work.middles[first], 0), shape_axes(model, work, first), constant_at(own, HALF)
    other = (
        vector_at(work.middles[second], 0),
        shape_axes(model, work, second),
        constant_at(theirs, HALF),
    )
    if model.shape_is_box[second]:
        return between_boxes(box, other)
    other_half = scale(transpose(other[1])[1], other[2][1])
    if model.shape_is_box[first]:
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


@routine
def add_self_contacts(model: Model, work: Workspace, count: int) -> int:
    """List the touching pairs after `count` constraints. Returns the new count."""
    for pair in range(len(model.pairs)):
        first = model.pairs[pair, 0]
        second = model.pairs[pair, 1]
        threshold = model.pair_threshold[pair]
        reach = model.shapes[first, REACH] + model.shapes[second, REACH] + threshold
        close = (
            squared_distance(vector_at(work.middles[first], 0), vector_at(work.middles[second], 0))
            < reach * reach
        )
        if anywhere(close):
            point, normal, gap = nearest(model, work, first, second)
            active = close & (gap < threshold)
            if anywhere(active):
                body = model.link_body[model.shape_link[first]]
                other = model.link_body[model.shape_link[second]]
                add_contact(model, work, count, active, body, other, point, normal, gap)
                count += 1
    return count
