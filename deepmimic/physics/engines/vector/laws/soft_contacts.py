"""Joint stops and contacts as MuJoCo's soft constraints, with its default stiffness.

A constraint that overlaps by r at the speed v asks for the acceleration a = −b v − k d r, and gets
all but R f of it, where f is its force. Friction acts within a cone, but not between a tree's own shapes.
"""

from typing import cast

import numpy as np

from deepmimic.physics.engines.vector.algebra import constant_at, vector, zero
from deepmimic.physics.engines.vector.collision.pairs import are_close, nearest
from deepmimic.physics.engines.vector.constraints import (
    finish_row,
    friction_of,
    push_at,
    push_between,
    stop_gap,
    tangents,
    turn_hinge,
)
from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.physics.engines.vector.impulses import (
    rows_of,
    set_impulse,
    solve_friction,
    solve_normal,
)
from deepmimic.physics.engines.vector.kinematics import first_root, shape_body, to_world
from deepmimic.physics.engines.vector.laws.mujoco_memory import (
    BODY_INVERSE_MASS,
    JOINT_INVERSE_MASS,
    SHARE,
    SPHERE_RADIUS,
    MujocoLaw,
)
from deepmimic.physics.engines.vector.workspace import (
    DIRECTION_COLUMNS,
    IMPULSE,
    TOUCHED,
    Workspace,
)
from deepmimic.util.compiled import inline, routine
from deepmimic.util.lanes import Lanes, Mask, anywhere, as_lanes, minimum, splat, where
from deepmimic.util.vectors import Vector, put, scale

# MuJoCo's solref and solimp: seconds to undo an overlap; d at no overlap, and from WIDTH metres on.
TIME_CONSTANT, LEAST_IMPEDANCE, MOST_IMPEDANCE, WIDTH = 0.02, 0.9, 0.95, 0.001
SWEEPS = 8
NO_MARGIN = cast(float, np.float32(0))  # In single precision, as the sizes are.


@inline
def _impedance(gap: Lanes) -> Lanes:
    depth = minimum(abs(gap) * (1 / WIDTH), 1.0)
    rise = where(depth < 0.5, 2.0 * depth * depth, 1.0 - 2.0 * (1.0 - depth) * (1.0 - depth))
    return LEAST_IMPEDANCE + (MOST_IMPEDANCE - LEAST_IMPEDANCE) * rise


@routine
def _finish(
    step: float, work: Workspace, index: int, direction: int, gap: Lanes, response: Lanes, speed: Lanes,
    inverse_mass: Lanes,
) -> None:  # fmt: skip
    """`step` is in seconds. Only direction 0 has a spring."""
    impedance = _impedance(gap)
    rate = 1 / (MOST_IMPEDANCE * max(TIME_CONSTANT, 2 * step))
    wanted = -step * rate * (2.0 * speed + (0.0 if direction else rate) * impedance * gap)
    finish_row(
        work,
        index,
        direction,
        gap < 0.0,
        wanted,
        response,
        inverse_mass * (1.0 - impedance) / impedance,
    )


@routine
def add_frictionless(law: MujocoLaw, forest: Forest, work: Workspace) -> int:
    """The stops, and each tree's overlapping pairs. Returns the number of constraints."""
    count = 0
    for body in range(1, len(forest.parent)):
        gap, sign = stop_gap(forest, work, body)
        if forest.hinge[body] and anywhere(gap < 0.0):
            response, speed = turn_hinge(forest, work, count, body, sign)
            inverse_mass = splat(law.bodies[body, JOINT_INVERSE_MASS])
            _finish(forest.time_step, work, count, 0, gap, response, speed, inverse_mass)
            count += 1
    for pair in range(len(forest.pairs)):
        first, second = forest.pairs[pair, 0], forest.pairs[pair, 1]
        close = are_close(forest, work, first, second, NO_MARGIN)
        if not anywhere(close):
            continue
        point, normal, gap = nearest(forest, work, first, second)
        if anywhere(close & (gap < 0.0)):
            body, other = shape_body(forest, first), shape_body(forest, second)
            entry, own, speed = push_at(
                forest, work, work.first_entry[count], 0, body, point, normal
            )
            work.first_entry[count + 1], theirs, other_speed = push_at(
                forest, work, entry, 0, other, point, scale(normal, -1.0)
            )
            response, speed = own + theirs, speed + other_speed
            inverse_mass = splat(
                law.bodies[body, BODY_INVERSE_MASS] + law.bodies[other, BODY_INVERSE_MASS]
            )
            _finish(
                forest.time_step,
                work,
                count,
                0,
                where(close, gap, 1.0),
                response,
                speed,
                inverse_mass,
            )
            count += 1
    return count


@routine
def _add_with_friction(
    law: MujocoLaw, forest: Forest, work: Workspace, index: int, body: int, other: int,
    point: Vector, normal: Vector, gap: Lanes, inverse_mass: float, key: int,
) -> None:  # fmt: skip
    square = friction_of(forest, work, other < 0)
    square, (first, second), law.keys[index] = square * square, tangents(normal), key
    # What the four edges of MuJoCo's friction pyramid come to, along and across the normal.
    across = (1.0 + square) * inverse_mass
    for direction, axis in enumerate((normal, first, second)):
        response, speed = push_between(
            forest, work, index, direction, body, other, point, point, axis
        )
        own = across if direction else 0.5 * square * across
        _finish(forest.time_step, work, index, direction, gap, response, speed, own)
        if key >= 0:
            set_impulse(
                rows_of(work),
                index,
                direction,
                where(gap < 0.0, as_lanes(law.impulses)[key, direction], 0.0),
            )


def add_contact(
    law: MujocoLaw, forest: Forest, work: Workspace, index: int, active: Mask, body: int, other: int,
    point: Vector, normal: Vector, gap: Lanes, key: int,
) -> None:  # fmt: skip
    inverse_mass = law.bodies[body, BODY_INVERSE_MASS]
    if other >= 0:
        inverse_mass += law.bodies[other, BODY_INVERSE_MASS]
    key = key + len(law.sphere_link) if key >= 0 else key
    _add_with_friction(
        law,
        forest,
        work,
        index,
        body,
        other,
        point,
        normal,
        where(active, gap, 1.0),
        inverse_mass,
        key,
    )


def add_plane_contacts(law: MujocoLaw, forest: Forest, work: Workspace, count: int) -> int:
    root = first_root(forest, work)[1]
    for sphere, link in enumerate(law.sphere_link):
        constants, body = law.contact_spheres[sphere], forest.link_body[link]
        x, y, z = to_world(work.frames[body], constant_at(constants, 0))
        gap = y + root - constants[SPHERE_RADIUS]
        if anywhere(gap < 0.0):
            work.links[link, TOUCHED] = where(gap < 0.0, 1.0, work.links[link, TOUCHED])
            point, up = (x, 0.5 * gap - root, z), vector(0.0, 1.0, 0.0)
            inverse_mass = law.bodies[body, BODY_INVERSE_MASS] * constants[SHARE]
            _add_with_friction(
                law, forest, work, count, body, -1, point, up, gap, inverse_mass, sphere
            )
            count += 1
    return count


@routine
def solve(
    law: MujocoLaw, forest: Forest, work: Workspace, frictionless: int, grounded: int, count: int
) -> None:
    """Add the impulses' effect to CHANGE, which holds that of all other forces after the inward sweep."""
    rows = rows_of(work)
    for sweep in range(SWEEPS):
        for turn in range(count):
            # Back and forth, so that no corner of a foot is always the first to take the load.
            index = count - 1 - turn if sweep % 2 else turn
            solve_normal(rows, index)
            if index >= frictionless:
                solve_friction(rows, index, friction_of(forest, work, index < grounded))
    impulses = as_lanes(law.impulses)
    for key in range(len(impulses)):
        put(impulses[key], 0, zero())
    for index in range(frictionless, grounded):
        for direction in range(3):
            # A key comes again where one shape touches two boxes, perhaps only in other lanes.
            own, key = (
                work.constraints[index, direction * DIRECTION_COLUMNS + IMPULSE],
                law.keys[index],
            )
            impulses[key, direction] = where(
                work.constraints[index, IMPULSE] > 0.0, own, impulses[key, direction]
            )
