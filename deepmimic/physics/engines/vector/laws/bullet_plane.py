"""Contacts with the plane, through Bullet's cache of up to four points per shape.

Each step finds only a shape's *lowest* point. A foot that lands flat therefore stands on one corner,
then two, and rocks as it gathers them. Acrobatic policies depend on that rocking: with all corners
active at once they train well and then fall in PyBullet.

A cached point remembers where it touched the ground, and is dropped once it has risen or slid
from there by more than the shape's threshold.
"""

from typing import NamedTuple

import numpy as np

from deepmimic.physics.engines.vector.algebra import (
    apply,
    constant_at,
    corner,
    vector,
    zero,
)
from deepmimic.physics.engines.vector.collision.contact_cache import (
    clear_unused,
    drop_point,
    slot_for,
    slot_to_evict,
    store_point,
)
from deepmimic.physics.engines.vector.exchange import exchange
from deepmimic.physics.engines.vector.forest import HALF, RADIUS, REACH, THRESHOLD, Forest
from deepmimic.physics.engines.vector.kinematics import first_root, shape_axes, to_body, to_world
from deepmimic.physics.engines.vector.laws.bullet import add_hard_contact
from deepmimic.physics.engines.vector.workspace import (
    CACHE_POINTS,
    ROTATION,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.physics.rates import TOUCH_DISTANCE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import Mask, allocate, anywhere, as_lanes, minimum, splat, where
from deepmimic.util.vectors import Vector, add, dot, subtract, vector_at

# A shape's cache has up to four points, each a place on the body (3) and on the ground (x, z).
POINT_COLUMNS = 5
CACHE_COUNT = CACHE_POINTS * POINT_COLUMNS


class BulletLaw(NamedTuple):
    lasting: Array  # (batch, shapes, CACHE_COUNT + 1): the caches.
    caches: Array  # Those of a group, in lanes.


def build_bullet_law(forest: Forest, size: int) -> BulletLaw:
    shape = len(forest.shapes), CACHE_COUNT + 1
    return BulletLaw(np.zeros((size, *shape), np.float32), allocate(*shape))


def exchange_caches(
    law: BulletLaw, forest: Forest, memory: Workspace, env: int, lane: int, inward: bool
) -> None:
    """Places on the ground are kept from where the first root now is."""
    travel = memory.joints[len(forest.parent)]
    for shape in range(len(law.caches)):
        cache, lanes = law.lasting[env, shape], law.caches[shape]
        exchange(cache, CACHE_COUNT, lanes, CACHE_COUNT, 1, lane, inward)
        for at in range(0, int(cache[CACHE_COUNT]) * POINT_COLUMNS, POINT_COLUMNS):
            if not inward:
                lanes[at + 3, lane] -= travel[TURN, lane]
                lanes[at + 4, lane] -= travel[TURN + 2, lane]
            exchange(cache, at, lanes, at, POINT_COLUMNS, lane, inward)


def clear_caches(law: BulletLaw, forest: Forest, work: Workspace) -> None:
    for shape in range(len(law.caches)):
        clear_unused(as_lanes(law.caches)[shape], POINT_COLUMNS)


@routine
def _remember(
    cache: Array, frame: Array, near: Mask, point: Vector, root: Vector, threshold: float
) -> None:
    """Put `point` in place of a cached one within the threshold of it, or else add it."""
    local = to_body(frame, point)
    chosen = slot_for(cache, POINT_COLUMNS, local, threshold)
    if anywhere(near & (chosen == CACHE_POINTS)):
        up = vector_at(frame, ROTATION + 3)
        lowest, deepest = dot(up, local), splat(-1.0)
        for slot in range(CACHE_POINTS):
            height = dot(up, vector_at(cache, slot * POINT_COLUMNS))
            lowest, deepest = minimum(lowest, height), where(height < lowest, slot, deepest)
        evicted = slot_to_evict(cache, POINT_COLUMNS, local, deepest)
        chosen = where(chosen == CACHE_POINTS, evicted, chosen)
    store_point(cache, near, chosen, (*local, point[0] + root[0], point[2] + root[2]))


@routine
def _forget_stale(cache: Array, frame: Array, root: Vector, threshold: float) -> None:
    """Drop points that rose or slid."""
    for slot in range(CACHE_POINTS - 1, -1, -1):
        count, at = cache[CACHE_COUNT], slot * POINT_COLUMNS
        x, height, z = add(to_world(frame, vector_at(cache, at)), root)
        x, z = x - cache[at + 3], z - cache[at + 4]
        stale = (count > slot) & ((height > threshold) | (x * x + z * z > threshold * threshold))
        drop_point(cache, POINT_COLUMNS, slot, stale)


def add_plane_contacts(law: BulletLaw, forest: Forest, work: Workspace, count: int) -> int:
    """Update the caches and list their points after `count` constraints. Returns the new count."""
    root, caches = first_root(forest, work), as_lanes(law.caches)
    for shape in range(len(forest.shapes)):
        constants, cache, link = forest.shapes[shape], caches[shape], forest.shape_link[shape]
        middle = vector_at(work.middles[shape], 0)
        threshold = constants[THRESHOLD]
        body = forest.link_body[link]
        if not anywhere(
            (middle[1] + root[1] < constants[REACH] + threshold) | (cache[CACHE_COUNT] > 0.0)
        ):
            continue
        axes, frame = shape_axes(forest, work, shape), work.frames[body]
        lowest = add(
            middle, apply(axes, corner(subtract(zero(), axes[1]), constant_at(constants, HALF)))
        )
        lowest = lowest[0], lowest[1] - constants[RADIUS], lowest[2]
        near = lowest[1] + root[1] < threshold
        if anywhere(near):
            _remember(cache, frame, near, lowest, root, threshold)
        _forget_stale(cache, frame, root, threshold)
        for slot in range(CACHE_POINTS):
            active = cache[CACHE_COUNT] > slot
            if anywhere(active):
                point = to_world(frame, vector_at(cache, slot * POINT_COLUMNS))
                gap = point[1] + root[1]
                work.links[link, TOUCHED] = where(
                    active & (gap < TOUCH_DISTANCE), 1.0, work.links[link, TOUCHED]
                )
                up = vector(0.0, 1.0, 0.0)
                add_hard_contact(forest, work, count, active, body, -1, point, up, gap)
                count += 1
    return count
