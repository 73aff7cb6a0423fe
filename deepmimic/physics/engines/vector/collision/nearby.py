"""Once an action, one lane at a time: the boxes that each shape may meet, and its cached points on them."""

import math

from deepmimic.physics.engines.vector.collision.anchored_points import ANCHOR, COUNT, POINT_COLUMNS
from deepmimic.physics.engines.vector.collision.contact_cache import clear_unused
from deepmimic.physics.engines.vector.collision.field import look_up
from deepmimic.physics.engines.vector.collision.terrain_memory import (
    BOX_SLOTS,
    GAP,
    PRESENT,
    PROBE,
    SLOTS,
    TerrainMemory,
)
from deepmimic.physics.engines.vector.forest import MEETS_GROUND, Forest
from deepmimic.physics.engines.vector.forest import MIDDLE as SHAPE_MIDDLE
from deepmimic.physics.engines.vector.forest import REACH as SHAPE_REACH
from deepmimic.physics.engines.vector.kinematics import first_root, shape_body
from deepmimic.physics.engines.vector.workspace import SPIN, TURN, VELOCITY, Workspace, in_lanes
from deepmimic.physics.terrain.courses import AXES, HALF, MIDDLE, REACH
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import anywhere, as_lanes, where
from deepmimic.util.vectors import Vector, add, dot, put, subtract, vector_at

FIELD_MARGIN = 0.35  # Metres. A shape that begins an action higher above the field cannot reach it.
MARGIN = 0.06  # Metres, beyond what a shape's speed at the start of an action would carry it.
TRAVEL = 0.4  # Metres that a root may go in one, unless it is already faster.


@inline
def _lane_vector(row: Array, start: int, lane: int) -> Vector:
    return float(row[start, lane]), float(row[start + 1, lane]), float(row[start + 2, lane])


@inline
def _distance(box: Array, point: Vector) -> float:
    apart, total = subtract(point, vector_at(box, MIDDLE)), 0.0
    for axis in range(3):
        total += max(abs(dot(apart, vector_at(box, AXES + 3 * axis))) - box[HALF + axis], 0.0) ** 2
    return math.sqrt(total)


@inline
def _within(box: Array, point: Vector, reach: float, axis: int) -> bool:
    return abs(point[axis] - box[MIDDLE + axis]) < box[REACH + axis] + reach


@inline
def _list_nearby(boxes: Array, point: Vector, reach: float, nearby: Array) -> tuple[int, float]:
    """How many there are, and the height of their top."""
    count, top = 0, -math.inf
    for number in range(len(boxes)):
        box = boxes[number]
        if (
            _within(box, point, reach, 0)
            and _within(box, point, reach, 1)
            and _within(box, point, reach, 2)
        ):
            nearby[count], top = number, max(top, box[MIDDLE + 1] + box[REACH + 1])
            count += 1
    return count, top


@inline
def _choose(
    boxes: Array,
    listed: Array,
    point: Vector,
    reach: float,
    touched: Array,
    chosen: Array,
    distances: Array,
) -> None:
    """Nearest first, after those that are being touched, so that lanes have their contacts in like slots."""
    for slot in range(BOX_SLOTS):
        chosen[slot], distances[slot] = -1, reach
    for number in listed:
        if not _within(boxes[number], point, reach, 0):
            continue
        distance = _distance(boxes[number], point)
        for old in touched:
            distance -= 1e3 * (old == number)
        for slot in range(BOX_SLOTS):
            if distance < distances[slot]:
                distance, distances[slot] = distances[slot], distance
                number, chosen[slot] = chosen[slot], number


@inline
def _load_cache(cache: Array, lanes: Array, lane: int) -> None:
    lanes[COUNT, lane] = cache[COUNT]
    for column in range(int(cache[COUNT]) * POINT_COLUMNS):
        lanes[column, lane] = cache[column]


@inline
def _speed(frame: Array, column: int, lane: int) -> float:
    velocity = _lane_vector(frame, column, lane)
    return math.sqrt(dot(velocity, velocity))


@routine
def _gather_lane(forest: Forest, memory: Workspace, terrain: TerrainMemory, lane: int) -> None:
    layout, group, env = terrain.layout, terrain.group, memory.envs[lane]
    origin, seconds = (
        (group.origins[lane, 0], layout.floor, group.origins[lane, 1]),
        forest.substeps * forest.time_step,
    )
    first = add(origin, _lane_vector(memory.joints[len(forest.parent)], TURN, lane))
    boxes, count, top, listed_for = layout.boxes[env, : layout.counts[env]], 0, 0.0, -1
    for shape, root in enumerate(terrain.shape_root):
        if root != listed_for:
            place = add(origin, _lane_vector(memory.joints[forest.parent[root]], TURN, lane))
            travel = max(TRAVEL, seconds * _speed(memory.frames[root], VELOCITY, lane))
            count, top = _list_nearby(boxes, place, terrain.reaches[root] + travel, group.nearby)
            listed_for = root
        frame, size = memory.frames[shape_body(forest, shape)], forest.shapes[shape, SHAPE_REACH]
        point = add(first, _lane_vector(memory.middles[shape], 0, lane))
        # The frame's velocity is that of its joint, about which the shape swings.
        middle = vector_at(forest.shapes[shape], SHAPE_MIDDLE)
        lever = size + math.sqrt(dot(middle, middle))
        reach = (
            size
            + MARGIN
            + seconds * (_speed(frame, VELOCITY, lane) + lever * _speed(frame, SPIN, lane))
        )
        touched, chosen = terrain.boxes[env, shape], group.chosen[lane, shape]
        within = point[1] - reach < top and forest.shapes[shape, MEETS_GROUND] > 0
        _choose(
            boxes,
            group.nearby[: count if within else 0],
            point,
            reach,
            touched,
            chosen,
            group.distances,
        )
        for slot, number in enumerate(chosen):
            row, cache = group.boxes[shape * SLOTS + slot], group.caches[shape * SLOTS + slot]
            row[PRESENT, lane], cache[COUNT, lane] = number >= 0, 0.0
            if number < 0:
                continue
            group.used[shape] = max(group.used[shape], slot + 1)
            for column in range(PRESENT):
                row[column, lane] = boxes[number, column] - (origin[column] if column < 3 else 0.0)
            for old, known in enumerate(touched):
                if known == number:
                    _load_cache(terrain.caches[env, shape, old], cache, lane)
        if len(layout.heights):
            _load_cache(
                terrain.caches[env, shape, BOX_SLOTS], group.caches[shape * SLOTS + BOX_SLOTS], lane
            )


@routine
def gather_terrain(forest: Forest, memory: Workspace, terrain: TerrainMemory, poses: Array) -> None:
    """The frames and their velocities must be up to date."""
    layout, group, work = terrain.layout, terrain.group, in_lanes(memory)
    group.used[:] = 0
    for lane, env in enumerate(memory.envs):
        group.origins[lane, 0], group.origins[lane, 1] = poses[env, 0], poses[env, 2]
        _gather_lane(forest, memory, terrain, lane)
    boxes, caches, probe = as_lanes(group.boxes), as_lanes(group.caches), as_lanes(group.probes)[0]
    for shape, used in enumerate(group.used):
        for row in range(shape * SLOTS, shape * SLOTS + used):
            clear_unused(caches[row], POINT_COLUMNS)
            for column in range(PRESENT):
                # Lanes with no box get a unit one, in place of what the last group left.
                unit = 1.0 if column >= 12 or column % 4 == 3 else 0.0
                boxes[row, column] = where(boxes[row, PRESENT] > 0.0, boxes[row, column], unit)
        if len(layout.heights) and forest.shapes[shape, MEETS_GROUND] > 0:
            clear_unused(caches[shape * SLOTS + BOX_SLOTS], POINT_COLUMNS)
            put(probe, PROBE, add(vector_at(work.middles[shape], 0), first_root(forest, work)))
            look_up(
                layout,
                memory.envs,
                group.origins,
                group.probes,
                1,
                forest.shapes[shape, SHAPE_REACH],
            )
            group.on_field[shape] = anywhere(probe[GAP] < FIELD_MARGIN)


@routine
def scatter(terrain: TerrainMemory, travel: Array, env: int, lane: int) -> None:
    """Keep a lane's points, measured from where its first root is now. `travel` is that one's slider."""
    for shape in range(terrain.caches.shape[1]):
        for slot in range(SLOTS):
            lanes = terrain.group.caches[shape * SLOTS + slot]
            count = int(lanes[COUNT, lane])
            if slot < BOX_SLOTS:
                terrain.boxes[env, shape, slot] = (
                    terrain.group.chosen[lane, shape, slot] if count else -1
                )
                if not count:
                    continue
            cache = terrain.caches[env, shape, slot]
            cache[COUNT] = count
            for at in range(0, count * POINT_COLUMNS, POINT_COLUMNS):
                for column in range(at, at + POINT_COLUMNS):
                    cache[column] = lanes[column, lane]
                cache[at + ANCHOR] -= travel[TURN, lane]
                cache[at + ANCHOR + 2] -= travel[TURN + 2, lane]
