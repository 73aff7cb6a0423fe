"""Contact points that keep their normal and both places, until they part or slide by the threshold."""

from deepmimic.physics.engines.vector.collision.contact_cache import (
    drop_point,
    slot_for,
    slot_to_evict,
    store_point,
)
from deepmimic.physics.engines.vector.kinematics import to_body, to_world
from deepmimic.physics.engines.vector.workspace import (
    CACHE_POINTS,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, minimum, splat, where
from deepmimic.util.vectors import Vector, add, dot, scale, subtract, vector_at

# A cache has up to four points, each a place on the body, a place on the ground and a normal.
ANCHOR, NORMAL, POINT_COLUMNS = 3, 6, 9
COUNT = CACHE_POINTS * POINT_COLUMNS


@inline
def point_gap(cache: Array, slot: int, frame: Array, root: Vector) -> tuple[Vector, Lanes]:
    """From a point's place on the ground to its place on the body, and that along its normal."""
    at = slot * POINT_COLUMNS
    apart = subtract(
        add(to_world(frame, vector_at(cache, at)), root), vector_at(cache, at + ANCHOR)
    )
    return apart, dot(apart, vector_at(cache, at + NORMAL))


@routine
def remember(
    cache: Array, frame: Array, root: Vector, threshold: float,
    near: Mask, point: Vector, normal: Vector, gap: Lanes,
) -> None:  # fmt: skip
    """Keep `point` of the body, in the lanes of `near`."""
    local = to_body(frame, point)
    chosen = slot_for(cache, POINT_COLUMNS, local, threshold)
    if anywhere(near & (chosen == CACHE_POINTS)):
        lowest, deepest = gap, splat(-1.0)
        for slot in range(CACHE_POINTS):
            own = point_gap(cache, slot, frame, root)[1]
            lowest, deepest = minimum(lowest, own), where(own < lowest, slot, deepest)
        evicted = slot_to_evict(cache, POINT_COLUMNS, local, deepest)
        chosen = where(chosen == CACHE_POINTS, evicted, chosen)
    store_point(
        cache, near, chosen, (*local, *subtract(add(point, root), scale(normal, gap)), *normal)
    )


@inline
def drop_stale(cache: Array, frame: Array, root: Vector, threshold: float) -> None:
    for slot in range(CACHE_POINTS - 1, -1, -1):
        apart, gap = point_gap(cache, slot, frame, root)
        slid = dot(apart, apart) - gap * gap > threshold * threshold
        drop_point(cache, POINT_COLUMNS, slot, (cache[COUNT] > slot) & ((gap > threshold) | slid))
