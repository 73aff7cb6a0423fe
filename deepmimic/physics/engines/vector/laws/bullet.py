"""Bullet's law: stable PD, and hard constraints that are solved after the free motion."""

from deepmimic.physics.engines.vector.algebra import accumulate, vector, zero
from deepmimic.physics.engines.vector.collision.pairs import are_close, nearest
from deepmimic.physics.engines.vector.constraints import (
    STOP_CORRECTION,
    finish_row,
    friction_of,
    push_between,
    stop_gap,
    tangents,
    turn_hinge,
)
from deepmimic.physics.engines.vector.dynamics import (
    factorize,
    load_bodies,
    sweep_inward,
    sweep_outward,
)
from deepmimic.physics.engines.vector.forest import INERTIA, Forest
from deepmimic.physics.engines.vector.impulses import rows_of, solve_friction, solve_normal
from deepmimic.physics.engines.vector.integrate import add_pushes, change_velocities
from deepmimic.physics.engines.vector.kinematics import shape_body, spread_velocities
from deepmimic.physics.engines.vector.laws.braces import LAG, add_braces
from deepmimic.physics.engines.vector.laws.stable_pd import find_motor_torques
from deepmimic.physics.engines.vector.workspace import CHANGE, Workspace
from deepmimic.physics.rates import SOLVER_ITERATIONS
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, splat, where
from deepmimic.util.vectors import Vector, put, scale, subtract

# The share of a penetration that is undone per step, and the gap that Bullet adds, in metres.
CONTACT_CORRECTION, SLOP = 0.08, 1e-5
# Past this angle Bullet leaves correction to a solver that skips articulated bodies.
DEEP_STOP = -0.04


@routine
def _move_freely(forest: Forest, work: Workspace, numbers: Array) -> None:
    """The velocities that motors, pushes and gravity would give without contacts.

    The factorization that this leaves behind also serves the constraints.
    """
    load_bodies(work, numbers, INERTIA)
    add_pushes(forest, work)
    factorize(forest, work, numbers, 0.0, forest.time_step * (LAG + forest.time_step))
    sweep_inward(forest, work)
    sweep_outward(forest, work)
    for slider in range(len(forest.parent), len(work.sweeps)):
        accumulate(work.sweeps[slider], CHANGE, vector(0.0, -forest.gravity, 0.0))
    change_velocities(forest, work, forest.time_step)


@routine
def _add_stops(forest: Forest, work: Workspace) -> int:
    """A stop acts only once it has been passed. Returns the number of constraints."""
    count = 0
    for body in range(1, len(forest.parent)):
        if not forest.hinge[body]:
            continue
        gap, sign = stop_gap(forest, work, body)
        if anywhere(gap <= 0.0):
            response, speed = turn_hinge(forest, work, count, body, sign)
            wanted = (
                where(gap > DEEP_STOP, gap * (-STOP_CORRECTION / forest.time_step), 0.0) - speed
            )
            finish_row(work, count, 0, gap <= 0.0, wanted, response, splat(0.0))
            count += 1
    return count


def begin_substep(_: object, forest: Forest, work: Workspace, numbers: Array) -> int:
    find_motor_torques(forest, work, numbers)
    add_braces(forest, work)
    _move_freely(forest, work, numbers)
    stops = _add_stops(forest, work)
    spread_velocities(forest, work)
    return stops


@inline
def _closing_speed(forest: Forest, gap: Lanes) -> Lanes:
    """The least speed along a contact's normal: below 0 for bodies that are apart."""
    return -(gap + SLOP) * where(
        gap + SLOP > 0.0, 1 / forest.time_step, CONTACT_CORRECTION / forest.time_step
    )


@routine
def add_hard_contact(
    forest: Forest, work: Workspace, index: int, active: Mask, body: int, other: int,
    point: Vector, normal: Vector, gap: Lanes,
) -> None:  # fmt: skip
    """Keep `point` of `body` from moving against `normal` into `other`, which is −1 for the ground.

    Bodies that are apart may close their gap within the step; those that overlap are eased out.
    """
    first, second = tangents(normal)
    for direction, axis in enumerate((normal, first, second)):
        beyond = subtract(point, scale(normal, gap))
        response, speed = push_between(
            forest, work, index, direction, body, other, point, beyond, axis
        )
        wanted = -speed
        if direction == 0:
            wanted += _closing_speed(forest, gap)
        finish_row(work, index, direction, active, wanted, response, splat(0.0))


def add_contact(
    _: object, forest: Forest, work: Workspace, index: int, active: Mask, body: int, other: int,
    point: Vector, normal: Vector, gap: Lanes, key: int,
) -> None:  # fmt: skip
    add_hard_contact(forest, work, index, active, body, other, point, normal, gap)


@routine
def _add_own_contacts(forest: Forest, work: Workspace, count: int) -> int:
    """List each tree's touching pairs after `count` constraints. Returns the new count."""
    for pair in range(len(forest.pairs)):
        first, second, threshold = (
            forest.pairs[pair, 0],
            forest.pairs[pair, 1],
            forest.pair_threshold[pair],
        )
        close = are_close(forest, work, first, second, threshold)
        if anywhere(close):
            point, normal, gap = nearest(forest, work, first, second)
            active = close & (gap < threshold)
            if anywhere(active):
                body, other = shape_body(forest, first), shape_body(forest, second)
                add_hard_contact(forest, work, count, active, body, other, point, normal, gap)
                count += 1
    return count


@routine
def _solve(forest: Forest, work: Workspace, stops: int, grounded: int, count: int) -> None:
    """Leave the joints' velocity changes in CHANGE. Each sweep takes the stops, all normals, then all friction."""
    for body in range(len(work.sweeps)):
        put(work.sweeps[body], CHANGE, zero())
    rows = rows_of(work)
    for sweep in range(SOLVER_ITERATIONS):
        for turn in range(count):
            solve_normal(rows, stops - 1 - turn if turn < stops and sweep % 2 == 0 else turn)
        for index in range(stops, count):
            solve_friction(rows, index, friction_of(forest, work, index < grounded))
    sweep_outward(forest, work)


def finish_substep(
    _: object,
    forest: Forest,
    work: Workspace,
    numbers: Array,
    stops: int,
    grounded: int,
    count: int,
) -> None:
    count = _add_own_contacts(forest, work, count)
    if count:
        _solve(forest, work, stops, grounded, count)
        change_velocities(forest, work, 1.0)
