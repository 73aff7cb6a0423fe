"""What joins the trees of a forest: their contacts with each other, and grips."""

from typing import NamedTuple

import numpy as np

from deepmimic.physics.engines.vector.algebra import choose, constant_at, vector, zero
from deepmimic.physics.engines.vector.collision.anchored_points import (
    COUNT,
    NORMAL,
    POINT_COLUMNS,
    point_gap,
)
from deepmimic.physics.engines.vector.collision.boxes import touch_with_box
from deepmimic.physics.engines.vector.collision.contact_cache import clear_unused
from deepmimic.physics.engines.vector.collision.pairs import are_close, nearest, shape_box
from deepmimic.physics.engines.vector.constraints import STOP_CORRECTION, finish_row, push_between
from deepmimic.physics.engines.vector.forest import THRESHOLD, Forest, Parts
from deepmimic.physics.engines.vector.kinematics import shape_body, to_world
from deepmimic.physics.engines.vector.laws.law import Law, add_contact
from deepmimic.physics.engines.vector.workspace import CACHE_POINTS, POSITION, Workspace
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import Mask, allocate, anywhere, as_lanes, splat
from deepmimic.util.vectors import add, dot, subtract, vector_at


class Loose(NamedTuple):
    pairs: Array  # Shapes of two trees, as in `Forest`.
    pair_threshold: Array
    grips: Array  # (grips, 3): the holding body, the held root, and its column of `held`.
    grip_points: Array  # (grips, 3), in the holding body's frame.
    held: Array  # (batch, further trees): 1 or 0.
    held_lanes: Array
    corners: Array  # Working memory: a cache for where two boxes overlap.


def build_loose(world: World, parts: Parts, size: int) -> Loose:
    roots, grips, points = [body for _, link, body in parts.links if link == 0], [], []
    spared = set()
    for column, tree in enumerate(world.others):
        if grip := tree.grip:
            spared |= {((0, link), column + 1) for link in grip.passes_through}
            grips.append((parts.links[grip.body][2], roots[column + 1], column))
            points.append(
                parts.link_centers[grip.body] + parts.link_frames[grip.body][1].apply(grip.point)
            )
    pairs = [
        shapes
        for shapes, one, other in parts.link_pairs()
        if one[0] != other[0] and (one[:2], other[0]) not in spared
    ]
    return Loose(
        *parts.pair_tables(pairs),
        np.array(grips, np.int64).reshape(-1, 3),
        np.array(points, np.float32).reshape(-1, 3),
        np.zeros((size, len(world.others)), np.float32),
        allocate(1, len(world.others)),
        allocate(1, COUNT + 1),
    )


@routine
def add_grips(forest: Forest, work: Workspace, loose: Loose, count: int) -> int:
    """Pin each held object with six one-sided rows. Returns the new count of constraints."""
    for index, (holder, root, column) in enumerate(loose.grips):
        held = as_lanes(loose.held_lanes)[0, column] > 0.0
        if not anywhere(held):
            continue
        point = to_world(work.frames[holder], constant_at(loose.grip_points[index], 0))
        centre = vector_at(work.frames[root], POSITION)
        for row in range(6):
            sign = 1.0 - 2.0 * (row % 2)
            axis = vector(sign * (row // 2 == 0), sign * (row // 2 == 1), sign * (row // 2 == 2))
            response, speed = push_between(
                forest, work, count, 0, root, holder, centre, point, axis
            )
            wanted = dot(axis, subtract(centre, point)) * (-STOP_CORRECTION / forest.time_step)
            finish_row(work, count, 0, held, wanted - speed, response, splat(0.0))
            count += 1
    return count


@routine
def _add_corners(
    law: Law,
    forest: Forest,
    work: Workspace,
    cache: Array,
    close: Mask,
    first: int,
    second: int,
    count: int,
) -> int:
    """The corners of two boxes' overlap that lie on the first one's edges."""
    body, other = shape_body(forest, first), shape_body(forest, second)
    frame, cache[COUNT] = work.frames[body], splat(0.0)
    clear_unused(cache, POINT_COLUMNS)
    # Those that are about to touch count too, or a resting box would rock from one to the next.
    margin, (middle, axes, half) = forest.shapes[first, THRESHOLD], shape_box(forest, work, second)
    grown = middle, axes, add(half, vector(margin, margin, margin))
    touch_with_box(cache, frame, zero(), margin, close, shape_box(forest, work, first), grown)
    for slot in range(CACHE_POINTS):
        active, at = cache[COUNT] > slot, slot * POINT_COLUMNS
        if anywhere(active):
            gap = point_gap(cache, slot, frame, zero())[1] + margin
            normal = choose(active, vector_at(cache, at + NORMAL), vector(0.0, 1.0, 0.0))
            point = to_world(frame, vector_at(cache, at))
            add_contact(law, forest, work, count, active, body, other, point, normal, gap, -1)
            count += 1
    return count


@routine
def add_loose_contacts(law: Law, forest: Forest, work: Workspace, loose: Loose, count: int) -> int:
    """Two boxes touch at all corners of their overlap, so that they stack. Others touch at one point."""
    for pair, (first, second) in enumerate(loose.pairs):
        threshold = loose.pair_threshold[pair]
        close = are_close(forest, work, first, second, threshold)
        if not anywhere(close):
            continue
        if forest.shape_is_box[second]:
            cache = as_lanes(loose.corners)[0]
            count = _add_corners(law, forest, work, cache, close, first, second, count)
            count = _add_corners(law, forest, work, cache, close, second, first, count)
            continue
        point, normal, gap = nearest(forest, work, first, second)
        active = close & (gap < threshold)
        if anywhere(active):
            body, other = shape_body(forest, first), shape_body(forest, second)
            add_contact(law, forest, work, count, active, body, other, point, normal, gap, -1)
            count += 1
    return count
