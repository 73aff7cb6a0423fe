"""Joint stops and contacts as MuJoCo's soft constraints, with its default stiffness.

A constraint that overlaps by r at the speed v asks for the acceleration a = −b v − k d r, and gets
all but R f of it, where f is its force. Friction acts only at the ground, within a cone.
"""

from typing import NamedTuple

from deepmimic.env.engines.vector.algebra import (
    choose,
    constant_at,
    matrix_at,
    transpose,
    vector,
    zero,
)
from deepmimic.env.engines.vector.constraints import (
    pass_impulse,
    push_at,
    set_impulse,
    unclamped_impulse,
)
from deepmimic.env.engines.vector.kinematics import to_world
from deepmimic.env.engines.vector.model import LOWER, REACH, UPPER, Model
from deepmimic.env.engines.vector.robot.model import (
    BALL_RADIUS,
    BODY_GIVE,
    FRICTION,
    JOINT_GIVE,
    SHARE,
    RobotModel,
)
from deepmimic.env.engines.vector.self_collision import nearest
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    DIRECTION_COLUMNS,
    IMPULSE,
    ROTATION,
    SPEED,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, maximum, minimum, splat, sqrt, where
from deepmimic.util.vectors import (
    put,
    scale,
    squared_distance,
    vector_at,
)

# MuJoCo's solref and solimp: seconds to undo an overlap; d at no overlap, and from WIDTH metres on.
TIME_CONSTANT, LEAST_IMPEDANCE, MOST_IMPEDANCE, WIDTH = 0.02, 0.9, 0.95, 0.001
SWEEPS = 8


class RobotWork(NamedTuple):
    own: Array  # See `robot.model`.
    yields: Array  # Per constraint and direction: the share of its impulse that R takes back.
    impulses: Array  # Per ball and direction: those of the last physics step, from which the solver starts.
    ball: Array  # Per constraint at the ground, as plain integers.


@inline
def _impedance(gap: Lanes) -> Lanes:
    depth = minimum(abs(gap) * (1 / WIDTH), 1.0)
    rise = where(depth < 0.5, 2.0 * depth * depth, 1.0 - 2.0 * (1.0 - depth) * (1.0 - depth))
    return LEAST_IMPEDANCE + (MOST_IMPEDANCE - LEAST_IMPEDANCE) * rise


@routine
def _finish(
    model: Model, work: Workspace, extra: RobotWork, index: int, direction: int, gap: Lanes,
    speed: Lanes, response: Lanes, give: Lanes,
) -> None:  # fmt: skip
    """Only direction 0 has a spring."""
    impedance = _impedance(gap)
    rate = 1 / (MOST_IMPEDANCE * max(TIME_CONSTANT, 2 * model.time_step))
    wanted = -model.time_step * rate * (2.0 * speed + (direction == 0) * rate * impedance * gap)
    softness, active = give * (1.0 - impedance) / impedance, gap < 0.0
    inverse = where(active, 1.0 / (response + softness), 0.0)
    values = where(active, wanted, 0.0), inverse, splat(0.0)
    put(work.constraints[index], direction * DIRECTION_COLUMNS, values)
    extra.yields[index, direction] = where(active, softness * inverse, 0.0)


@routine
def add_stops(model: Model, robot: RobotModel, work: Workspace, extra: RobotWork) -> int:
    """Returns the number of constraints."""
    count = 0
    for body in range(1, len(model.parent)):
        joint, constants = work.joints[body], model.bodies[body]
        above, below = joint[ANGLE] - constants[LOWER], constants[UPPER] - joint[ANGLE]
        gap, sign = minimum(above, below), where(above < below, 1.0, -1.0)
        if anywhere(gap < 0.0):
            axis = scale(transpose(matrix_at(work.frames[body], ROTATION))[2], sign)
            work.first_entry[count + 1], response = pass_impulse(
                model, work, work.first_entry[count], 0, body, zero(), zero(), axis
            )
            give = splat(robot.bodies[body, JOINT_GIVE])
            _finish(model, work, extra, count, 0, gap, sign * joint[SPEED + 2], response, give)
            count += 1
    return count


@routine
def add_self_contacts(
    model: Model, robot: RobotModel, work: Workspace, extra: RobotWork, count: int
) -> int:
    """List the overlapping pairs after `count` constraints. Returns the new count."""
    for pair in range(len(model.pairs)):
        first, second = model.pairs[pair, 0], model.pairs[pair, 1]
        reach = model.shapes[first, REACH] + model.shapes[second, REACH]
        middles = vector_at(work.middles[first], 0), vector_at(work.middles[second], 0)
        close: Mask = squared_distance(*middles) < reach * reach
        if not anywhere(close):
            continue
        point, normal, gap = nearest(model, work, first, second)
        if anywhere(close & (gap < 0.0)):
            body = model.link_body[model.shape_link[first]]
            other = model.link_body[model.shape_link[second]]
            entry, own, speed = push_at(
                model, work, work.first_entry[count], 0, body, point, normal
            )
            work.first_entry[count + 1], theirs, other_speed = push_at(
                model, work, entry, 0, other, point, scale(normal, -1.0)
            )
            give = splat(robot.bodies[body, BODY_GIVE] + robot.bodies[other, BODY_GIVE])
            gap = where(close, gap, 1.0)
            _finish(model, work, extra, count, 0, gap, speed + other_speed, own + theirs, give)
            count += 1
    return count


@routine
def add_ground_contacts(
    model: Model, robot: RobotModel, work: Workspace, extra: RobotWork, count: int
) -> int:
    """List the balls in the ground after `count` constraints. Returns the new count."""
    root, square = work.joints[len(model.parent), TURN + 1], extra.own[0, FRICTION]
    square = square * square
    for ball, link in enumerate(robot.ball_link):
        constants, body = robot.balls[ball], model.link_body[link]
        x, y, z = to_world(work.frames[body], constant_at(constants, 0))
        gap = y + root - constants[BALL_RADIUS]
        last = choose(gap < 0.0, vector_at(extra.impulses[ball], 0), zero())
        put(extra.impulses[ball], 0, last)
        if not anywhere(gap < 0.0):
            continue
        extra.ball[count] = ball
        work.links[link, TOUCHED] = where(gap < 0.0, 1.0, work.links[link, TOUCHED])
        # What the four edges of MuJoCo's friction pyramid come to, along and across the normal.
        across = (1.0 + square) * (robot.bodies[body, BODY_GIVE] * constants[SHARE])
        for direction in range(3):
            axis = vector(direction == 1, direction == 0, direction == 2)
            work.first_entry[count + 1], response, speed = push_at(
                model, work, work.first_entry[count], direction, body, (x, 0.5 * gap - root, z), axis
            )  # fmt: skip
            give = across if direction else 0.5 * square * across
            _finish(model, work, extra, count, direction, gap, speed, response, give)
            set_impulse(work, count, direction, extra.impulses[ball, direction])
        count += 1
    return count


@inline
def _impulse(work: Workspace, extra: RobotWork, index: int, direction: int) -> Lanes:
    own = work.constraints[index, direction * DIRECTION_COLUMNS + IMPULSE]
    return unclamped_impulse(work, index, direction) - extra.yields[index, direction] * own


@routine
def solve(work: Workspace, extra: RobotWork, frictionless: int, count: int) -> None:
    """Add the impulses' effect to CHANGE, which holds that of all other forces after the inward sweep."""
    for sweep in range(SWEEPS):
        for turn in range(count):
            # Back and forth, so that no corner of a foot is always the first to take the load.
            index = count - 1 - turn if sweep % 2 else turn
            normal = maximum(_impulse(work, extra, index, 0), 0.0)
            set_impulse(work, index, 0, normal)
            if index >= frictionless:
                first, second = _impulse(work, extra, index, 1), _impulse(work, extra, index, 2)
                size, limit = sqrt(first * first + second * second), extra.own[0, FRICTION] * normal
                share = where(size > limit, limit / size, 1.0)
                set_impulse(work, index, 1, first * share)
                set_impulse(work, index, 2, second * share)
    for index in range(frictionless, count):
        for direction in range(3):
            own = work.constraints[index, direction * DIRECTION_COLUMNS + IMPULSE]
            extra.impulses[extra.ball[index], direction] = own
