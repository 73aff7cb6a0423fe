"""Contacts with fixed boxes and a height field."""

from deepmimic.physics.engines.vector.algebra import choose, transpose, vector
from deepmimic.physics.engines.vector.collision.anchored_points import (
    COUNT,
    NORMAL,
    POINT_COLUMNS,
    drop_stale,
    point_gap,
    remember,
)
from deepmimic.physics.engines.vector.collision.boxes import (
    box_in,
    may_touch,
    nearest_to_rod,
    touch_with_box,
)
from deepmimic.physics.engines.vector.collision.field import look_up, place_probes, touch_field
from deepmimic.physics.engines.vector.collision.pairs import shape_box
from deepmimic.physics.engines.vector.collision.terrain_memory import (
    BOX_SLOTS,
    PRESENT,
    SLOTS,
    TerrainMemory,
)
from deepmimic.physics.engines.vector.forest import RADIUS, THRESHOLD, Forest
from deepmimic.physics.engines.vector.kinematics import first_root, shape_body, to_world
from deepmimic.physics.engines.vector.laws.law import Law, add_contact
from deepmimic.physics.engines.vector.workspace import CACHE_POINTS, TOUCHED, Workspace
from deepmimic.physics.rates import TOUCH_DISTANCE
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import anywhere, as_lanes, where
from deepmimic.util.vectors import scale, vector_at


@routine
def _add_cached(
    law: Law, forest: Forest, work: Workspace, cache: Array, shape: int, count: int
) -> int:
    """Drop a cache's stale points, and list the others after `count` constraints. Returns the new count."""
    link, body, root = forest.shape_link[shape], shape_body(forest, shape), first_root(forest, work)
    frame = work.frames[body]
    drop_stale(cache, frame, root, forest.shapes[shape, THRESHOLD])
    for slot in range(CACHE_POINTS):
        active, at = cache[COUNT] > slot, slot * POINT_COLUMNS
        if anywhere(active):
            gap = point_gap(cache, slot, frame, root)[1]
            touching = active & (gap < TOUCH_DISTANCE)
            work.links[link, TOUCHED] = where(touching, 1.0, work.links[link, TOUCHED])
            normal = choose(active, vector_at(cache, at + NORMAL), vector(0.0, 1.0, 0.0))
            point, key = to_world(frame, vector_at(cache, at)), CACHE_POINTS * shape + slot
            add_contact(law, forest, work, count, active, body, -1, point, normal, gap, key)
            count += 1
    return count


@routine
def add_terrain_contacts(
    law: Law, forest: Forest, work: Workspace, terrain: TerrainMemory, count: int
) -> int:
    """List them after `count` constraints. Returns the new count."""
    group, root = terrain.group, first_root(forest, work)
    boxes, caches, probes = as_lanes(group.boxes), as_lanes(group.caches), as_lanes(group.probes)
    for shape in range(len(forest.shapes)):
        if not (group.used[shape] or group.on_field[shape]):
            continue
        radius, threshold = forest.shapes[shape, RADIUS], forest.shapes[shape, THRESHOLD]
        frame, own = work.frames[shape_body(forest, shape)], shape_box(forest, work, shape)
        for row in range(shape * SLOTS, shape * SLOTS + group.used[shape]):
            box, present = box_in(boxes[row], root), boxes[row, PRESENT] > 0.0
            if forest.shape_is_box[shape]:
                touch_with_box(caches[row], frame, root, threshold, present, own, box)
            else:
                half = scale(transpose(own[1])[1], own[2][1])
                if may_touch(box, own[0], half, radius + threshold, present):
                    point, normal, gap = nearest_to_rod(box, own[0], half, radius)
                    near = present & (gap < threshold)
                    if anywhere(near):
                        remember(caches[row], frame, root, threshold, near, point, normal, gap)
            if anywhere(caches[row, COUNT] > 0.0):
                count = _add_cached(law, forest, work, caches[row], shape, count)
        if group.on_field[shape]:
            cache = caches[shape * SLOTS + BOX_SLOTS]
            placed = place_probes(probes, own, forest.shape_is_box[shape], root)
            look_up(terrain.layout, work.envs, group.origins, group.probes, placed, radius)
            touch_field(cache, frame, root, threshold, probes, placed, radius)
            if anywhere(cache[COUNT] > 0.0):
                count = _add_cached(law, forest, work, cache, shape, count)
    return count
