"""Once an action, one lane at a time: the boxes that each shape may meet, and its cached points on them."""

import math

from deepmimic.env.engines.vector.model import REACH as SHAPE_REACH
from deepmimic.env.engines.vector.model import Model
from deepmimic.env.engines.vector.scene.workspace import (
    ANCHOR,
    BOX_SLOTS,
    COUNT,
    POINT_COLUMNS,
    PRESENT,
    SLOTS,
    SceneIndex,
    SceneState,
    SceneWork,
)
from deepmimic.env.engines.vector.workspace import SPIN, TURN, VELOCITY, Workspace
from deepmimic.env.scene.ball import PLACE, SPEED
from deepmimic.env.scene.courses import AXES, HALF, MIDDLE, REACH, Layout
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.vectors import Vector, add, dot, subtract, vector_at

MARGIN = 0.06  # Metres, beyond what a shape's speed at the start of an action would carry it.
TRAVEL = 0.4  # Metres that the root may go in one.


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


@routine
def gather(
    model: Model, memory: Workspace, layout: Layout, state: SceneState, scene: SceneWork,
    index: SceneIndex, radius: float, lane: int,
) -> None:  # fmt: skip
    """The frames and their velocities must be up to date. `radius` is the ball's, or 0."""
    env, shapes, seconds = index.envs[lane], len(model.shapes), model.substeps * model.time_step
    origin = index.origins[lane, 0], layout.floor, index.origins[lane, 1]
    root = add(origin, _lane_vector(memory.joints[len(model.parent)], TURN, lane))
    boxes, count, top = layout.boxes[env, : layout.counts[env]], 0, 0.0
    for shape in range(shapes + (radius > 0)):
        if shape < shapes:
            frame, size = (
                memory.frames[model.link_body[model.shape_link[shape]]],
                model.shapes[shape, SHAPE_REACH],
            )
            point = add(root, _lane_vector(memory.middles[shape], 0, lane))
            velocity, spin = _lane_vector(frame, VELOCITY, lane), _lane_vector(frame, SPIN, lane)
            reach = (
                size
                + MARGIN
                + seconds * (math.sqrt(dot(velocity, velocity)) + size * math.sqrt(dot(spin, spin)))
            )
            touched = state.boxes[env, shape]
            if shape == 0:
                count, top = _list_nearby(boxes, root, index.reach + TRAVEL, index.nearby)
        else:
            point, velocity = vector_at(state.ball[env], PLACE), vector_at(state.ball[env], SPEED)
            reach, touched = (
                radius + MARGIN + seconds * math.sqrt(dot(velocity, velocity)),
                index.nearby[:0],
            )
            count, top = _list_nearby(boxes, point, reach, index.nearby)
        chosen = index.chosen[lane, shape]
        listed = index.nearby[: count if point[1] - reach < top else 0]
        _choose(boxes, listed, point, reach, touched, chosen, index.distances)
        for slot, number in enumerate(chosen):
            row, cache = scene.boxes[shape * SLOTS + slot], scene.caches[shape * SLOTS + slot]
            row[PRESENT, lane], cache[COUNT, lane] = number >= 0, 0.0
            if number < 0:
                continue
            index.used[shape] = max(index.used[shape], slot + 1)
            for column in range(PRESENT):
                row[column, lane] = boxes[number, column] - (origin[column] if column < 3 else 0.0)
            for old, known in enumerate(touched):
                if known == number:
                    _load_cache(state.caches[env, shape, old], cache, lane)
        if shape < shapes and len(layout.heights):
            _load_cache(
                state.caches[env, shape, BOX_SLOTS], scene.caches[shape * SLOTS + BOX_SLOTS], lane
            )


@routine
def scatter(
    state: SceneState, scene: SceneWork, index: SceneIndex, travel: Array, lane: int
) -> None:
    """Keep a lane's points, measured from where its root is now. `travel` is the root's row of `joints`."""
    env = index.envs[lane]
    for shape in range(state.caches.shape[1]):
        for slot in range(SLOTS):
            lanes = scene.caches[shape * SLOTS + slot]
            count = int(lanes[COUNT, lane])
            if slot < BOX_SLOTS:
                state.boxes[env, shape, slot] = index.chosen[lane, shape, slot] if count else -1
                if not count:
                    continue
            cache = state.caches[env, shape, slot]
            cache[COUNT] = count
            for at in range(0, count * POINT_COLUMNS, POINT_COLUMNS):
                for column in range(at, at + POINT_COLUMNS):
                    cache[column] = lanes[column, lane]
                cache[at + ANCHOR] -= travel[TURN, lane]
                cache[at + ANCHOR + 2] -= travel[TURN + 2, lane]
