"""Contact points that keep their normal and both places, until they part or slide by the threshold."""

from deepmimic.env.engines.vector.algebra import choose, vector
from deepmimic.env.engines.vector.constraints import add_contact
from deepmimic.env.engines.vector.contact_cache import (
    drop_point,
    slot_for,
    slot_to_evict,
    store_point,
)
from deepmimic.env.engines.vector.kinematics import to_body, to_world
from deepmimic.env.engines.vector.model import THRESHOLD, Model
from deepmimic.env.engines.vector.scene.workspace import ANCHOR, COUNT, NORMAL, POINT_COLUMNS
from deepmimic.env.engines.vector.workspace import (
    CACHE_POINTS,
    TOUCHED,
    Workspace,
)
from deepmimic.env.physics import TOUCH_DISTANCE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, minimum, splat, where
from deepmimic.util.vectors import Vector, add, dot, scale, subtract, vector_at


@inline
def _apart(cache: Array, slot: int, frame: Array, root: Vector) -> tuple[Vector, Lanes]:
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
            own = _apart(cache, slot, frame, root)[1]
            lowest, deepest = minimum(lowest, own), where(own < lowest, slot, deepest)
        evicted = slot_to_evict(cache, POINT_COLUMNS, local, deepest)
        chosen = where(chosen == CACHE_POINTS, evicted, chosen)
    store_point(
        cache, near, chosen, (*local, *subtract(add(point, root), scale(normal, gap)), *normal)
    )


@routine
def add_cached_contacts(
    model: Model, work: Workspace, cache: Array, shape: int, root: Vector, count: int
) -> int:
    """Drop the stale points, and list the others after `count` constraints. Returns the new count."""
    link, threshold = model.shape_link[shape], model.shapes[shape, THRESHOLD]
    body = model.link_body[link]
    frame = work.frames[body]
    for slot in range(CACHE_POINTS - 1, -1, -1):
        apart, gap = _apart(cache, slot, frame, root)
        slid = dot(apart, apart) - gap * gap > threshold * threshold
        drop_point(cache, POINT_COLUMNS, slot, (cache[COUNT] > slot) & ((gap > threshold) | slid))
    for slot in range(CACHE_POINTS):
        active, at = cache[COUNT] > slot, slot * POINT_COLUMNS
        if anywhere(active):
            gap = _apart(cache, slot, frame, root)[1]
            touching = active & (gap < TOUCH_DISTANCE)
            work.links[link, TOUCHED] = where(touching, 1.0, work.links[link, TOUCHED])
            normal = choose(active, vector_at(cache, at + NORMAL), vector(0.0, 1.0, 0.0))
            point = to_world(frame, vector_at(cache, at))
            add_contact(model, work, count, active, body, -1, point, normal, gap)
            count += 1
    return count
