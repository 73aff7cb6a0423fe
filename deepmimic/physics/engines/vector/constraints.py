"""Constraints on the bodies' speeds, as both laws solve them: for impulses, by projected Gauss-Seidel.

A unit impulse along a constraint is passed inward once, leaving a residual u and a response
y = G u at each joint on its way to the root. The inverse mass matrix is Uᵀ G U, so after impulses
λⱼ the speed along constraint i has changed by uᵢ · Σ λⱼ yⱼ. The solver only keeps that sum, in
CHANGE, and one outward sweep turns it into joint velocities at the end.

A constraint is listed if any lane needs it. In the others its inverse response is zero, which
makes it change nothing, exactly. `impulses` has the solver's steps.
"""

import math

from deepmimic.physics.engines.vector.algebra import (
    apply,
    choose,
    matrix_at,
    vector,
    zero,
)
from deepmimic.physics.engines.vector.dynamics import pass_inward
from deepmimic.physics.engines.vector.forest import LOWER, UPPER, Forest
from deepmimic.physics.engines.vector.kinematics import hinge_axis
from deepmimic.physics.engines.vector.workspace import (
    ANGLE,
    DIRECTION_COLUMNS,
    ENTRY_COLUMNS,
    FRICTION,
    GAIN_G,
    LEVER,
    POSITION,
    RESIDUAL,
    RESPONSE,
    SPEED,
    SPIN,
    VELOCITY,
    Workspace,
)
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import (
    Lanes,
    Mask,
    minimum,
    splat,
    sqrt,
    where,
)
from deepmimic.util.vectors import Vector, add, cross, dot, put, scale, subtract, vector_at

STOP_CORRECTION = 0.2  # The share of a hard stop's error that is undone in one step.


@routine
def pass_impulse(
    forest: Forest,
    work: Workspace,
    entry: int,
    direction: int,
    body: int,
    torque: Vector,
    force: Vector,
    motor: Vector,
) -> tuple[int, Lanes]:
    """Write entries from `body` to the root. Returns the next free entry and the sum of u · y."""
    column, sliders = direction * ENTRY_COLUMNS, len(forest.parent)
    residual, total = add(torque, motor), splat(0.0)
    while True:
        response = apply(matrix_at(work.factors[body], GAIN_G), residual)
        put(work.entries[entry], column + RESIDUAL, residual)
        put(work.entries[entry], column + RESPONSE, response)
        work.entry_joint[entry] = body
        total += dot(residual, response)
        entry += 1
        if body >= sliders:
            return entry, total
        torque, force = pass_inward(
            work.factors[body], vector_at(work.frames[body], LEVER), torque, force, residual
        )
        body = forest.parent[body]
        residual = force if body >= sliders else torque


@inline
def push_at(
    forest: Forest,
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
    entry, response = pass_impulse(forest, work, entry, direction, body, torque, force, zero())
    return entry, response, speed


@inline
def push_between(
    forest: Forest, work: Workspace, index: int, direction: int, body: int, other: int,
    point: Vector, other_point: Vector, axis: Vector,
) -> tuple[Lanes, Lanes]:  # fmt: skip
    """Write a constraint's entries for a force on `body`, and the opposite on `other` unless that is -1.

    Returns its response and its speed. Like Bullet, this adds two bodies' responses as if they were not joined.
    """
    entry, response, speed = work.first_entry[index], splat(0.0), splat(0.0)
    for side in range(1 if other < 0 else 2):
        owner, place = (other, other_point) if side else (body, point)
        force = scale(axis, -1.0 if side else 1.0)
        entry, own, own_speed = push_at(forest, work, entry, direction, owner, place, force)
        response, speed = response + own, speed + own_speed
    work.first_entry[index + 1] = entry
    return response, speed


@inline
def finish_row(
    work: Workspace,
    index: int,
    direction: int,
    active: Mask,
    wanted: Lanes,
    response: Lanes,
    softness: Lanes,
) -> None:
    """`wanted` is the change of speed."""
    inverse = where(active, 1.0 / (response + softness), 0.0)
    values = where(active, wanted, 0.0), inverse, splat(0.0), where(active, softness * inverse, 0.0)
    put(work.constraints[index], direction * DIRECTION_COLUMNS, values)


@inline
def stop_gap(forest: Forest, work: Workspace, body: int) -> tuple[Lanes, Lanes]:
    """A hinge's angle from its nearer stop, and the sign of a turn away from that."""
    angle, constants = work.joints[body, ANGLE], forest.bodies[body]
    above, below = angle - constants[LOWER], constants[UPPER] - angle
    return minimum(above, below), where(above < below, 1.0, -1.0)


@inline
def turn_hinge(
    forest: Forest, work: Workspace, index: int, body: int, sign: Lanes
) -> tuple[Lanes, Lanes]:
    """As `push_between`, for a torque in a hinge."""
    axis = scale(hinge_axis(work, body), sign)
    work.first_entry[index + 1], response = pass_impulse(
        forest, work, work.first_entry[index], 0, body, zero(), zero(), axis
    )
    return response, sign * work.joints[body, SPEED + 2]


@inline
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    """Bullet's two friction directions. Ten sweeps do not converge, so the choice matters."""
    x, y, z = normal
    first = choose(abs(z) > math.sqrt(0.5), vector(0.0, -z, y), vector(-y, x, 0.0))
    first = scale(first, 1.0 / sqrt(dot(first, first)))
    return first, cross(normal, first)


@inline
def friction_of(forest: Forest, work: Workspace, on_ground: bool) -> Lanes:
    return work.joints[len(forest.parent), FRICTION] if on_ground else splat(forest.friction)
