"""Stage 4a: contacts with the ground, through Bullet's cache of up to four points per shape.

Each step finds only a shape's *lowest* point. A foot that lands flat therefore stands on one corner,
then two, and rocks as it gathers them. Acrobatic policies depend on that rocking: with all corners
active at once they train well and then fall in PyBullet.

A cached point remembers where it touched the ground, and is dropped once it has risen or slid
from there by more than the shape's threshold.
"""

from deepmimic.env.engines.vector.algebra import (
    apply,
    apply_transposed,
    constant_at,
    corner,
    matrix_at,
    vector,
    zero,
)
from deepmimic.env.engines.vector.constraints import add_contact
from deepmimic.env.engines.vector.kinematics import shape_axes, to_world
from deepmimic.env.engines.vector.model import HALF, RADIUS, REACH, THRESHOLD, Model
from deepmimic.env.engines.vector.workspace import (
    CACHE_COUNT,
    CACHE_POINTS,
    POINT_COLUMNS,
    POSITION,
    ROTATION,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.env.physics import TOUCH_DISTANCE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, maximum, minimum, splat, where
from deepmimic.util.vectors import Vector, add, cross, dot, squared_distance, subtract, vector_at


@inline
def _replace_point(cache: Array, slot: int, mask: Mask, source: Array, start: int) -> None:
    for column in range(POINT_COLUMNS):
        at = slot * POINT_COLUMNS + column
        cache[at] = where(mask, source[start + column], cache[at])


@routine
def _slot_to_evict(cache: Array, frame: Array, new: Vector) -> Lanes:
    """Of four points, the one whose loss leaves the largest patch. Never the deepest."""
    points = (
        vector_at(cache, 0),
        vector_at(cache, POINT_COLUMNS),
        vector_at(cache, 2 * POINT_COLUMNS),
        vector_at(cache, 3 * POINT_COLUMNS),
    )
    up = vector_at(frame, ROTATION + 3)
    lowest, deepest = dot(up, new), splat(-1.0)
    for slot in range(CACHE_POINTS):
        height = dot(up, points[slot])
        lowest, deepest = minimum(lowest, height), where(height < lowest, slot, deepest)
    largest, chosen = splat(-1.0), splat(0.0)
    for slot, (first, second, third) in enumerate(((1, 2, 3), (0, 2, 3), (0, 1, 3), (0, 1, 2))):
        patch = cross(subtract(new, points[first]), subtract(points[third], points[second]))
        area = where(deepest == slot, 0.0, dot(patch, patch))
        largest, chosen = maximum(largest, area), where(area > largest, slot, chosen)
    return chosen


@routine
def _remember(
    cache: Array, frame: Array, near: Mask, point: Vector, root: Vector, threshold: float
) -> None:
    """Put `point` in place of a cached one within the threshold of it, or else add it."""
    local = apply_transposed(
        matrix_at(frame, ROTATION), subtract(point, vector_at(frame, POSITION))
    )
    count = cache[CACHE_COUNT]
    chosen, nearest = count, splat(threshold * threshold)
    for slot in range(CACHE_POINTS):
        distance = squared_distance(vector_at(cache, slot * POINT_COLUMNS), local)
        closer = (count > slot) & (distance < nearest)
        chosen, nearest = where(closer, slot, chosen), where(closer, distance, nearest)
    if anywhere(near & (chosen == CACHE_POINTS)):
        chosen = where(chosen == CACHE_POINTS, _slot_to_evict(cache, frame, local), chosen)
    cache[CACHE_COUNT] = where(near & (chosen == count), count + 1.0, count)
    values = local[0], local[1], local[2], point[0] + root[0], point[2] + root[2]
    for slot in range(CACHE_POINTS):
        _replace_point(cache, slot, near & (chosen == slot), values, 0)  # type: ignore[arg-type]


@routine
def _forget_stale(cache: Array, frame: Array, root: Vector, threshold: float) -> None:
    """Drop points that rose or slid. The last point fills the hole, as in Bullet."""
    for slot in range(CACHE_POINTS - 1, -1, -1):
        count, at = cache[CACHE_COUNT], slot * POINT_COLUMNS
        x, height, z = add(to_world(frame, vector_at(cache, at)), root)
        x, z = x - cache[at + 3], z - cache[at + 4]
        stale = (count > slot) & ((height > threshold) | (x * x + z * z > threshold * threshold))
        if anywhere(stale):
            for last in range(slot + 1, CACHE_POINTS):
                _replace_point(
                    cache, slot, stale & (count == last + 1), cache, last * POINT_COLUMNS
                )
            cache[CACHE_COUNT] = where(stale, count - 1.0, count)


@routine
def add_ground_contacts(model: Model, work: Workspace, count: int) -> int:
    """Update the caches and list their points after `count` constraints. Returns the new count."""
    root = vector_at(work.joints[len(model.parent)], TURN)
    for shape in range(len(model.shapes)):
        constants, cache, link = model.shapes[shape], work.caches[shape], model.shape_link[shape]
        middle = vector_at(work.middles[shape], 0)
        threshold = constants[THRESHOLD]
        body = model.link_body[link]
        if not anywhere(
            (middle[1] + root[1] < constants[REACH] + threshold) | (cache[CACHE_COUNT] > 0.0)
        ):
            continue
        axes, frame = shape_axes(model, work, shape), work.frames[body]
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
                add_contact(
                    model,
                    work,
                    count,
                    active,
                    body,
                    -1,
                    point,
                    vector(0.0, 1.0, 0.0),
                    gap,
                )
                count += 1
    return count
