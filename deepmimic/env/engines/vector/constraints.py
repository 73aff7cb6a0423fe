"""Stage 5: hinge stops and contacts, solved for impulses by projected Gauss-Seidel.

A unit impulse along a constraint is passed inward once, leaving a residual u and a response
y = G u at each joint on its way to the root. The inverse mass matrix is Uᵀ G U, so after impulses
λⱼ the speed along constraint i has changed by uᵢ · Σ λⱼ yⱼ. The solver only keeps that sum, in
CHANGE, and one outward sweep turns it into joint velocities at the end.

A constraint is listed if any lane needs it. In the others its inverse response is zero, which
makes it change nothing, exactly.
"""

import math

from deepmimic.env.engines.vector.algebra import (
    accumulate,
    apply,
    choose,
    matrix_at,
    transpose,
    vector,
    zero,
)
from deepmimic.env.engines.vector.dynamics import pass_inward, sweep_outward
from deepmimic.env.engines.vector.model import LOWER, UPPER, Model
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    CHANGE,
    DIRECTION_COLUMNS,
    ENTRY_COLUMNS,
    GAIN_G,
    IMPULSE,
    INVERSE_RESPONSE,
    LEVER,
    POSITION,
    RESIDUAL,
    RESPONSE,
    ROTATION,
    SPEED,
    SPIN,
    VELOCITY,
    WANTED,
    Workspace,
)
from deepmimic.env.physics import SOLVER_ITERATIONS
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import (
    Lanes,
    Mask,
    anywhere,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from deepmimic.util.vectors import Vector, add, cross, dot, put, scale, subtract, vector_at

# The share of a penetration that is undone per step, and the gap that Bullet adds, in metres.
CONTACT_CORRECTION, STOP_CORRECTION, SLOP = 0.08, 0.2, 1e-5
# Past this angle Bullet leaves correction to a solver that skips articulated bodies.
DEEP_STOP = -0.04


@routine
def pass_impulse(
    model: Model,
    work: Workspace,
    entry: int,
    direction: int,
    body: int,
    torque: Vector,
    force: Vector,
    motor: Vector,
) -> tuple[int, Lanes]:
    """Write entries from `body` to the root. Returns the next free entry and the sum of u · y."""
    column, slider = direction * ENTRY_COLUMNS, len(model.parent)
    residual, total = add(torque, motor), splat(0.0)
    while True:
        response = apply(matrix_at(work.factors[body], GAIN_G), residual)
        put(work.entries[entry], column + RESIDUAL, residual)
        put(work.entries[entry], column + RESPONSE, response)
        work.entry_joint[entry] = body
        total += dot(residual, response)
        entry += 1
        if body == slider:
            return entry, total
        torque, force = pass_inward(
            work.factors[body], vector_at(work.frames[body], LEVER), torque, force, residual
        )
        residual, body = (torque, model.parent[body]) if body else (force, slider)


@inline
def push_at(
    model: Model,
    work: Workspace,
    entry: int,
    direction: int,
    body: int,
    point: Vector,
    force: Vector,
) -> tuple[int, Lanes, Lanes]:
    """`pass_impulse` for a unit force at a point of a body, and then that point's speed along it."""
    frame = work.frames[body]
    torque = cross(subtract(point, vector_at(frame, POSITION)), force)
    speed = dot(force, vector_at(frame, VELOCITY)) + dot(torque, vector_at(frame, SPIN))
    entry, response = pass_impulse(model, work, entry, direction, body, torque, force, zero())
    return entry, response, speed


@inline
def finish_row(
    work: Workspace, index: int, direction: int, active: Mask, wanted: Lanes, response: Lanes
) -> None:
    values = where(active, wanted, 0.0), where(active, 1.0 / response, 0.0), splat(0.0)
    put(work.constraints[index], direction * DIRECTION_COLUMNS, values)


@routine
def add_hinge_stops(model: Model, work: Workspace) -> int:
    """A stop acts only once it has been passed. Returns the number of constraints."""
    count = 0
    for body in range(1, len(model.parent)):
        if not model.hinge[body]:
            continue
        joint, constants = work.joints[body], model.bodies[body]
        above, below = joint[ANGLE] - constants[LOWER], constants[UPPER] - joint[ANGLE]
        gap, sign = minimum(above, below), where(above < below, 1.0, -1.0)
        if anywhere(gap <= 0.0):
            axis = scale(transpose(matrix_at(work.frames[body], ROTATION))[2], sign)
            end, response = pass_impulse(
                model, work, work.first_entry[count], 0, body, zero(), zero(), axis
            )
            wanted = (
                where(gap > DEEP_STOP, gap * (-STOP_CORRECTION / model.time_step), 0.0)
                - sign * joint[SPEED + 2]
            )
            finish_row(work, count, 0, gap <= 0.0, wanted, response)
            count += 1
            work.first_entry[count] = end
    return count


@inline
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    """Bullet's two friction directions. Ten sweeps do not converge, so the choice matters."""
    x, y, z = normal
    first = choose(abs(z) > math.sqrt(0.5), vector(0.0, -z, y), vector(-y, x, 0.0))
    first = scale(first, 1.0 / sqrt(dot(first, first)))
    return first, cross(normal, first)


@inline
def closing_speed(model: Model, gap: Lanes) -> Lanes:
    """The least speed along a contact's normal: below 0 for bodies that are apart."""
    return -(gap + SLOP) * where(
        gap + SLOP > 0.0, 1 / model.time_step, CONTACT_CORRECTION / model.time_step
    )


@routine
def add_contact(
    model: Model,
    work: Workspace,
    index: int,
    active: Mask,
    body: int,
    other: int,
    point: Vector,
    normal: Vector,
    gap: Lanes,
) -> None:
    """Keep `point` of `body` from moving against `normal` into `other`, which is −1 for the ground.

    Bodies that are apart may close their gap within the step; those that overlap are eased out.
    Like Bullet, this adds the two bodies' responses as if they were not joined.
    """
    first, second = tangents(normal)
    for direction, axis in enumerate((normal, first, second)):
        entry, response, wanted = work.first_entry[index], splat(0.0), splat(0.0)
        for side in range(1 if other < 0 else 2):
            owner, force = other if side else body, scale(axis, -1.0 if side else 1.0)
            place = subtract(point, scale(normal, gap)) if side else point
            entry, own, speed = push_at(model, work, entry, direction, owner, place, force)
            response, wanted = response + own, wanted - speed
        if direction == 0:
            wanted += closing_speed(model, gap)
        finish_row(work, index, direction, active, wanted, response)
        work.first_entry[index + 1] = entry


@inline
def unclamped_impulse(work: Workspace, index: int, direction: int) -> Lanes:
    """The total impulse that would give the wanted change of speed."""
    row, column = work.constraints[index], direction * DIRECTION_COLUMNS
    missing = row[column + WANTED]
    for entry in range(work.first_entry[index], work.first_entry[index + 1]):
        residual = vector_at(work.entries[entry], direction * ENTRY_COLUMNS + RESIDUAL)
        missing -= dot(residual, vector_at(work.sweeps[work.entry_joint[entry]], CHANGE))
    return row[column + IMPULSE] + missing * row[column + INVERSE_RESPONSE]


@inline
def set_impulse(work: Workspace, index: int, direction: int, impulse: Lanes) -> None:
    row, column = work.constraints[index], direction * DIRECTION_COLUMNS + IMPULSE
    change, row[column] = impulse - row[column], impulse
    for entry in range(work.first_entry[index], work.first_entry[index + 1]):
        response = vector_at(work.entries[entry], direction * ENTRY_COLUMNS + RESPONSE)
        accumulate(work.sweeps[work.entry_joint[entry]], CHANGE, scale(response, change))


@routine
def solve_constraints(model: Model, work: Workspace, stops: int, count: int) -> None:
    """Leave the joints' velocity changes in CHANGE. The first `stops` constraints are hinge stops.

    Each sweep takes the stops, then all normals, then each contact's two friction impulses
    together, scaled back onto the cone |friction| ≤ μ normal.
    """
    for body in range(len(work.sweeps)):
        put(work.sweeps[body], CHANGE, zero())
    for sweep in range(SOLVER_ITERATIONS):
        for turn in range(count):
            index = stops - 1 - turn if turn < stops and sweep % 2 == 0 else turn
            set_impulse(work, index, 0, maximum(unclamped_impulse(work, index, 0), 0.0))
        for index in range(stops, count):
            first, second = unclamped_impulse(work, index, 1), unclamped_impulse(work, index, 2)
            size = sqrt(first * first + second * second)
            limit = model.friction * work.constraints[index, IMPULSE]
            share = where(size > limit, limit / size, 1.0)
            set_impulse(work, index, 1, first * share)
            set_impulse(work, index, 2, second * share)
    sweep_outward(model, work)
