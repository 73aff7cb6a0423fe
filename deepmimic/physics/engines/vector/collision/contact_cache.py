"""Bullet's rules for the four points that it keeps of a contact.

A cache is one row: four points of `columns` values, which begin with a place on the body, then their count.
"""

from deepmimic.physics.engines.vector.workspace import CACHE_POINTS
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline
from deepmimic.util.lanes import Lanes, Mask, anywhere, maximum, splat, where
from deepmimic.util.vectors import Vector, cross, dot, squared_distance, subtract, vector_at


@inline
def _replace_point(
    cache: Array, columns: int, slot: int, mask: Mask, source: Array, start: int
) -> None:
    for column in range(columns):
        at = slot * columns + column
        cache[at] = where(mask, source[start + column], cache[at])


@inline
def slot_for(cache: Array, columns: int, new: Vector, threshold: float) -> Lanes:
    """That of a point within the threshold of the new one, or else the first free one, which may be the fifth."""
    count = cache[CACHE_POINTS * columns]
    chosen, nearest = count, splat(threshold * threshold)
    for slot in range(CACHE_POINTS):
        distance = squared_distance(vector_at(cache, slot * columns), new)
        closer = (count > slot) & (distance < nearest)
        chosen, nearest = where(closer, slot, chosen), where(closer, distance, nearest)
    return chosen


@inline
def slot_to_evict(cache: Array, columns: int, new: Vector, deepest: Lanes) -> Lanes:
    """Of four points, the one whose loss leaves the largest patch. Never the deepest."""
    points = (
        vector_at(cache, 0),
        vector_at(cache, columns),
        vector_at(cache, 2 * columns),
        vector_at(cache, 3 * columns),
    )
    largest, chosen = splat(-1.0), splat(0.0)
    for slot, (first, second, third) in enumerate(((1, 2, 3), (0, 2, 3), (0, 1, 3), (0, 1, 2))):
        patch = cross(subtract(new, points[first]), subtract(points[third], points[second]))
        area = where(deepest == slot, 0.0, dot(patch, patch))
        largest, chosen = maximum(largest, area), where(area > largest, slot, chosen)
    return chosen


@inline
def store_point(cache: Array, mask: Mask, chosen: Lanes, values: tuple[Lanes, ...]) -> None:
    columns = len(values)
    count = cache[CACHE_POINTS * columns]
    cache[CACHE_POINTS * columns] = where(mask & (chosen == count), count + 1.0, count)
    for slot in range(CACHE_POINTS):
        _replace_point(cache, columns, slot, mask & (chosen == slot), values, 0)  # type: ignore[arg-type]


@inline
def drop_point(cache: Array, columns: int, slot: int, stale: Mask) -> None:
    """The last point fills the hole."""
    if anywhere(stale):
        count = cache[CACHE_POINTS * columns]
        for last in range(slot + 1, CACHE_POINTS):
            _replace_point(cache, columns, slot, stale & (count == last + 1), cache, last * columns)
        cache[CACHE_POINTS * columns] = where(stale, count - 1.0, count)


@inline
def clear_unused(cache: Array, columns: int) -> None:
    """What the last group left behind may be NaN."""
    count = cache[CACHE_POINTS * columns]
    for slot in range(CACHE_POINTS):
        for at in range(slot * columns, (slot + 1) * columns):
            cache[at] = where(count > slot, cache[at], 0.0)
