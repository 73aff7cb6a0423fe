"""A free ball in the character's solve. The last two rows of `sweeps` are its motion and its spin."""

from deepmimic.env.engines.vector.algebra import accumulate, constant_at, transpose, vector, zero
from deepmimic.env.engines.vector.closest import between_segments, nearest_in
from deepmimic.env.engines.vector.constraints import (
    STOP_CORRECTION,
    closing_speed,
    finish_row,
    push_at,
    tangents,
)
from deepmimic.env.engines.vector.kinematics import shape_axes, to_world
from deepmimic.env.engines.vector.model import BREAKING_SHARE, HALF, RADIUS, REACH, Model
from deepmimic.env.engines.vector.scene.workspace import HELD, BallModel
from deepmimic.env.engines.vector.workspace import (
    CHANGE,
    ENTRY_COLUMNS,
    RESIDUAL,
    RESPONSE,
    Workspace,
)
from deepmimic.env.scene.ball import PLACE, SPEED, SPIN
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, maximum, splat, sqrt
from deepmimic.util.vectors import (
    Vector,
    cross,
    dot,
    put,
    scale,
    squared_distance,
    subtract,
    vector_at,
)


@routine
def _add_row(
    model: Model, work: Workspace, ball: BallModel, state: Array, index: int, direction: int,
    active: Mask, body: int, point: Vector, lever: Vector, axis: Vector, wanted: Lanes,
) -> None:  # fmt: skip
    """An impulse along `axis` at `lever` from the ball's centre, and against it at `point` of any `body`."""
    entry, column, response = work.first_entry[index], direction * ENTRY_COLUMNS, splat(0.0)
    for side in range(2):
        push, inertia = (cross(lever, axis), 0.4 * ball.radius**2) if side else (axis, 1.0)
        put(work.entries[entry], column + RESIDUAL, push)
        put(work.entries[entry], column + RESPONSE, scale(push, 1 / (ball.mass * inertia)))
        work.entry_joint[entry] = len(model.parent) + 1 + side
        response += dot(push, push) / (ball.mass * inertia)
        wanted -= dot(push, vector_at(state, SPIN if side else SPEED))
        entry += 1
    if body >= 0:
        entry, own, speed = push_at(model, work, entry, direction, body, point, scale(axis, -1.0))
        response, wanted = response + own, wanted - speed
    finish_row(work, index, direction, active, wanted, response)
    work.first_entry[index + 1] = entry


@routine
def add_grip(
    model: Model, work: Workspace, ball: BallModel, state: Array, root: Vector, count: int
) -> int:
    """Pin held balls with six one-sided rows, which the solver takes for stops. Returns the new count."""
    held = state[HELD] > 0.0
    if not anywhere(held):
        return count
    point = to_world(work.frames[ball.body], constant_at(ball.grip, 0))
    astray = subtract(subtract(vector_at(state, PLACE), root), point)
    for row in range(6):
        sign = 1.0 - 2.0 * (row % 2)
        axis = vector(sign * (row // 2 == 0), sign * (row // 2 == 1), sign * (row // 2 == 2))
        wanted = dot(axis, astray) * (-STOP_CORRECTION / model.time_step)
        _add_row(
            model, work, ball, state, count + row, 0, held, ball.body, point, zero(), axis, wanted
        )
    return count + 6


@routine
def add_ball_contact(
    model: Model, work: Workspace, ball: BallModel, state: Array, root: Vector,
    count: int, present: Mask, body: int, normal: Vector, gap: Lanes,
) -> int:  # fmt: skip
    """`normal` points to the ball, from `body` or from the ground, which is -1. Returns the new count."""
    active = present & (gap < BREAKING_SHARE * 3**0.5 * ball.radius)
    if not anywhere(active):
        return count
    lever, (first, second) = scale(normal, -ball.radius), tangents(normal)
    point = subtract(subtract(vector_at(state, PLACE), root), scale(normal, ball.radius + gap))
    for direction, axis in enumerate((normal, first, second)):
        wanted = splat(0.0) if direction else closing_speed(model, gap)
        _add_row(
            model, work, ball, state, count, direction, active, body, point, lever, axis, wanted
        )
    return count + 1


@routine
def add_body_contacts(
    model: Model, work: Workspace, ball: BallModel, state: Array, root: Vector, count: int
) -> int:
    centre = subtract(vector_at(state, PLACE), root)
    for shape in range(len(model.shapes)):
        constants, middle = model.shapes[shape], vector_at(work.middles[shape], 0)
        close = squared_distance(centre, middle) < (constants[REACH] + 1.1 * ball.radius) ** 2
        if not (ball.collides[shape] and anywhere(close)):
            continue
        axes = shape_axes(model, work, shape)
        if model.shape_is_box[shape]:
            core = nearest_in((middle, axes, constant_at(constants, HALF)), centre)
        else:
            half = scale(transpose(axes)[1], constants[HALF + 1])
            core = between_segments(middle, half, centre, zero())[0]
        # The nudge gives a direction to a ball whose centre is in a box.
        apart = subtract(centre, subtract(core, vector(0.0, 1e-5, 0.0)))
        distance = maximum(sqrt(dot(apart, apart)), 1e-9)
        count = add_ball_contact(
            model, work, ball, state, root, count, close, model.link_body[model.shape_link[shape]],
            scale(apart, 1.0 / distance), distance - constants[RADIUS] - ball.radius,
        )  # fmt: skip
    return count


@routine
def move_ball(model: Model, work: Workspace, state: Array, pushed: bool) -> None:
    """Take up the solver's impulses, if it ran, and advance."""
    if pushed:
        accumulate(state, SPEED, vector_at(work.sweeps[len(model.parent) + 1], CHANGE))
        accumulate(state, SPIN, vector_at(work.sweeps[len(model.parent) + 2], CHANGE))
    accumulate(state, PLACE, scale(vector_at(state, SPEED), model.time_step))
