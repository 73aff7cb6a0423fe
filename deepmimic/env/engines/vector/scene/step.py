"""One action in a scene: the plane's stages, with the scene's contacts and the ball added."""

from deepmimic.env.engines.vector.algebra import constant_at, transpose, vector, zero
from deepmimic.env.engines.vector.constraints import add_hinge_stops, solve_constraints
from deepmimic.env.engines.vector.contact_cache import clear_unused
from deepmimic.env.engines.vector.ground import add_ground_contacts
from deepmimic.env.engines.vector.integrate import advance_positions, change_velocities, move_freely
from deepmimic.env.engines.vector.kinematics import place_frames, shape_axes, spread_velocities
from deepmimic.env.engines.vector.model import HALF, RADIUS, REACH, THRESHOLD, Model
from deepmimic.env.engines.vector.motors import find_motor_torques
from deepmimic.env.engines.vector.scene.ball import (
    add_ball_contact,
    add_body_contacts,
    add_grip,
    move_ball,
)
from deepmimic.env.engines.vector.scene.boxes import (
    box_in,
    may_touch,
    nearest_to_rod,
    touch_with_box,
)
from deepmimic.env.engines.vector.scene.caches import add_cached_contacts, remember
from deepmimic.env.engines.vector.scene.field import look_up, place_probes, touch_field
from deepmimic.env.engines.vector.scene.nearby import gather, scatter
from deepmimic.env.engines.vector.scene.workspace import (
    BOX_SLOTS,
    COUNT,
    GAP,
    HELD,
    POINT_COLUMNS,
    PRESENT,
    PROBE,
    SLOPE,
    SLOTS,
    BallModel,
    SceneIndex,
    SceneState,
    SceneWork,
)
from deepmimic.env.engines.vector.self_collision import add_self_contacts
from deepmimic.env.engines.vector.step import Batch, in_lanes, load_group, store_lane
from deepmimic.env.engines.vector.workspace import TURN, Workspace
from deepmimic.env.scene.ball import PLACE, SPEED
from deepmimic.env.scene.courses import Layout
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.lanes import WIDTH, anywhere, as_lanes, where
from deepmimic.util.vectors import Vector, add, put, scale, vector_at

FIELD_MARGIN = 0.35  # Metres. A shape that begins an action higher above the field cannot reach it.


@routine
def _add_scene_contacts(
    model: Model,
    work: Workspace,
    layout: Layout,
    scene: SceneWork,
    index: SceneIndex,
    root: Vector,
    count: int,
) -> int:
    boxes, caches, probes = as_lanes(scene.boxes), as_lanes(scene.caches), as_lanes(scene.probes)
    for shape in range(len(model.shapes)):
        constants, middle = model.shapes[shape], vector_at(work.middles[shape], 0)
        on_field = len(layout.heights) > 0 and index.on_field[shape]
        if not (index.used[shape] or on_field):
            continue
        frame, threshold = (
            work.frames[model.link_body[model.shape_link[shape]]],
            constants[THRESHOLD],
        )
        own = middle, shape_axes(model, work, shape), constant_at(constants, HALF)
        for row in range(shape * SLOTS, shape * SLOTS + index.used[shape]):
            box, present = box_in(boxes[row], root), boxes[row, PRESENT] > 0.0
            if model.shape_is_box[shape]:
                touch_with_box(caches[row], frame, root, threshold, present, own, box)
            else:
                half = scale(transpose(own[1])[1], own[2][1])
                if may_touch(box, middle, half, constants[RADIUS] + threshold, present):
                    point, normal, gap = nearest_to_rod(box, middle, half, constants[RADIUS])
                    near = present & (gap < threshold)
                    if anywhere(near):
                        remember(caches[row], frame, root, threshold, near, point, normal, gap)
            if anywhere(caches[row, COUNT] > 0.0):
                count = add_cached_contacts(model, work, caches[row], shape, root, count)
        if on_field:
            cache = caches[shape * SLOTS + BOX_SLOTS]
            placed = place_probes(probes, own, model.shape_is_box[shape], root)
            look_up(layout, index, scene.probes, placed, constants[RADIUS])
            touch_field(cache, frame, root, threshold, probes, placed, constants[RADIUS])
            if anywhere(cache[COUNT] > 0.0):
                count = add_cached_contacts(model, work, cache, shape, root, count)
    return count


@routine
def _add_ball_contacts(
    model: Model, work: Workspace, layout: Layout, ball: BallModel, scene: SceneWork, index: SceneIndex,
    root: Vector, count: int,
) -> int:  # fmt: skip
    state, boxes, probe = as_lanes(scene.ball)[0], as_lanes(scene.boxes), as_lanes(scene.probes)[0]
    place, always, first = vector_at(state, PLACE), state[HELD] >= 0.0, len(model.shapes) * SLOTS
    for slot in range(-2, index.used[len(model.shapes)]):
        present, normal, gap = always, vector(0.0, 1.0, 0.0), place[1] - ball.radius
        if slot >= 0:
            _, normal, gap = nearest_to_rod(
                box_in(boxes[first + slot], zero()), place, zero(), ball.radius
            )
            present = boxes[first + slot, PRESENT] > 0.0
        elif slot == -1:
            put(probe, PROBE, place)
            look_up(layout, index, scene.probes, 1, ball.radius)
            normal, gap = vector_at(probe, SLOPE), probe[GAP]
        count = add_ball_contact(model, work, ball, state, root, count, present, -1, normal, gap)
    return add_body_contacts(model, work, ball, state, root, count)


@routine
def _substep(
    model: Model,
    work: Workspace,
    layout: Layout,
    ball: BallModel,
    scene: SceneWork,
    index: SceneIndex,
) -> None:
    """The frames and their velocities must be up to date."""
    root, state = vector_at(work.joints[len(model.parent)], TURN), as_lanes(scene.ball)[0]
    find_motor_torques(model, work)
    move_freely(model, work)
    stops = add_hinge_stops(model, work)
    spread_velocities(model, work)
    if ball.radius:
        state[SPEED + 1] -= model.gravity * model.time_step
        stops = add_grip(model, work, ball, state, root, stops)
    count = add_ground_contacts(model, work, stops)
    count = add_self_contacts(
        model, work, _add_scene_contacts(model, work, layout, scene, index, root, count)
    )
    if ball.radius:
        count = _add_ball_contacts(model, work, layout, ball, scene, index, root, count)
    if count:
        solve_constraints(model, work, stops, count)
        change_velocities(model, work, 1.0)
    advance_positions(model, work)
    if ball.radius:
        move_ball(model, work, state, count > 0)


@inline
def _exchange_ball(
    state: SceneState, lanes: Array, index: SceneIndex, floor: float, lane: int, inward: bool
) -> None:
    env, origin = index.envs[lane], (index.origins[lane, 0], floor, index.origins[lane, 1])
    lanes[HELD, lane] = state.held[env]
    for column in range(HELD):
        shift = origin[column] if column < 3 else 0.0
        if inward:
            lanes[column, lane] = state.ball[env, column] - shift
        else:
            state.ball[env, column] = lanes[column, lane] + shift


@routine
def _tidy(
    model: Model, work: Workspace, layout: Layout, scene: SceneWork, index: SceneIndex
) -> None:
    """Clear what the last group left in lanes with no box, and find the shapes near the field."""
    boxes, caches, probe = as_lanes(scene.boxes), as_lanes(scene.caches), as_lanes(scene.probes)[0]
    root = vector_at(work.joints[len(model.parent)], TURN)
    for shape, used in enumerate(index.used):
        for row in range(shape * SLOTS, shape * SLOTS + used):
            clear_unused(caches[row], POINT_COLUMNS)
            for column in range(PRESENT):
                # A unit box, in the world's axes.
                unit = 1.0 if column >= 12 or column % 4 == 3 else 0.0
                boxes[row, column] = where(boxes[row, PRESENT] > 0.0, boxes[row, column], unit)
        if shape < len(model.shapes) and len(layout.heights):
            clear_unused(caches[shape * SLOTS + BOX_SLOTS], POINT_COLUMNS)
            put(probe, PROBE, add(vector_at(work.middles[shape], 0), root))
            look_up(layout, index, scene.probes, 1, model.shapes[shape, REACH])
            index.on_field[shape] = anywhere(probe[GAP] < FIELD_MARGIN)


@kernel
def step_in_scene(
    model: Model, memory: Workspace, batch: Batch, layout: Layout, ball: BallModel, state: SceneState,
    scene: SceneWork, index: SceneIndex, targets: Array, ids: Array,
) -> None:  # fmt: skip
    """As `step_characters`."""
    work = in_lanes(memory)
    for first in range(0, len(ids), WIDTH):
        load_group(model, memory, batch, targets, ids, first)
        for substep in range(model.substeps):
            place_frames(model, work)
            spread_velocities(model, work)
            if substep == 0:
                index.used[:] = 0
                for lane in range(WIDTH):
                    env = index.envs[lane] = ids[min(first + lane, len(ids) - 1)]
                    index.origins[lane, 0], index.origins[lane, 1] = (
                        batch.pose[env, 0],
                        batch.pose[env, 2],
                    )
                    gather(model, memory, layout, state, scene, index, ball.radius, lane)
                    _exchange_ball(state, scene.ball[0], index, layout.floor, lane, True)
                _tidy(model, work, layout, scene, index)
            _substep(model, work, layout, ball, scene, index)
        for lane in range(min(WIDTH, len(ids) - first)):
            store_lane(model, memory, batch, ids[first + lane], lane)
            scatter(state, scene, index, memory.joints[len(model.parent)], lane)
            _exchange_ball(state, scene.ball[0], index, layout.floor, lane, False)
