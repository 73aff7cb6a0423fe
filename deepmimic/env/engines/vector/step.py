"""One action: gather characters into lanes, run the stages for each substep, and scatter the result."""

from typing import NamedTuple

from deepmimic.env.engines.vector.algebra import hinge_rotation
from deepmimic.env.engines.vector.constraints import add_hinge_stops, solve_constraints
from deepmimic.env.engines.vector.contact_cache import clear_unused
from deepmimic.env.engines.vector.ground import add_ground_contacts
from deepmimic.env.engines.vector.integrate import advance_positions, change_velocities, move_freely
from deepmimic.env.engines.vector.kinematics import place_frames, spread_velocities
from deepmimic.env.engines.vector.model import Model
from deepmimic.env.engines.vector.motors import find_motor_torques
from deepmimic.env.engines.vector.self_collision import add_self_contacts
from deepmimic.env.engines.vector.workspace import (
    ANGLE,
    CACHE_COUNT,
    POINT_COLUMNS,
    PUSH,
    SPEED,
    TARGET,
    TOUCHED,
    TURN,
    Workspace,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.lanes import WIDTH, as_lanes, splat
from deepmimic.util.vectors import put


class Batch(NamedTuple):
    """The characters' lasting state and inputs, one row each."""

    pose: Array
    velocity: Array
    caches: Array
    touched: Array
    pushes: Array


@routine
def _substep(model: Model, work: Workspace) -> None:
    place_frames(model, work)
    spread_velocities(model, work)
    find_motor_torques(model, work)
    move_freely(model, work)
    stops = add_hinge_stops(model, work)
    spread_velocities(model, work)
    count = add_self_contacts(model, work, add_ground_contacts(model, work, stops))
    if count:
        solve_constraints(model, work, stops, count)
        change_velocities(model, work, 1.0)
    advance_positions(model, work)


@inline
def _exchange(
    row: Array, start: int, lanes: Array, column: int, count: int, lane: int, inward: bool
) -> None:
    for index in range(count):
        if inward:
            lanes[column + index, lane] = row[start + index]
        else:
            row[start + index] = lanes[column + index, lane]


@routine
def exchange_state(
    model: Model, memory: Workspace, batch: Batch, env: int, lane: int, inward: bool
) -> None:
    """Copy one character into its lane, or back out."""
    pose, velocity, slider = batch.pose[env], batch.velocity[env], memory.joints[len(model.parent)]
    # Horizontal position stays outside in float64: the lane counts from the start of the action.
    if inward:
        slider[TURN, lane] = slider[TURN + 2, lane] = 0.0
        slider[TURN + 1, lane] = pose[1] - model.ground
    else:
        pose[0] += slider[TURN, lane]
        pose[1] = slider[TURN + 1, lane] + model.ground
        pose[2] += slider[TURN + 2, lane]
    _exchange(velocity, 0, slider, SPEED, 3, lane, inward)
    for body in range(len(model.parent)):
        joint, skip = memory.joints[body], 0 if body else 3
        at, speed_at = model.pose_index[body] + skip, model.velocity_index[body] + skip
        if model.hinge[body]:
            _exchange(pose, at, joint, ANGLE, 1, lane, inward)
            _exchange(velocity, speed_at, joint, SPEED + 2, 1, lane, inward)
        else:
            _exchange(pose, at, joint, TURN, 4, lane, inward)
            _exchange(velocity, speed_at, joint, SPEED, 3, lane, inward)
    for shape in range(batch.caches.shape[1]):
        cache, lanes = batch.caches[env, shape], memory.caches[shape]
        _exchange(cache, CACHE_COUNT, lanes, CACHE_COUNT, 1, lane, inward)
        for at in range(0, int(cache[CACHE_COUNT]) * POINT_COLUMNS, POINT_COLUMNS):
            if not inward:
                lanes[at + 3, lane] -= slider[TURN, lane]
                lanes[at + 4, lane] -= slider[TURN + 2, lane]
            _exchange(cache, at, lanes, at, POINT_COLUMNS, lane, inward)


@routine
def load_inputs(model: Model, memory: Workspace, targets: Array, pushes: Array, lane: int) -> None:
    for body in range(1, len(model.parent)):
        for index in range(1 if model.hinge[body] else 4):
            memory.joints[body, TARGET + index, lane] = targets[model.pose_index[body] - 7 + index]
    for link in range(len(pushes)):
        for axis in range(3):
            memory.links[link, PUSH + axis, lane] = pushes[link, axis]


@routine
def _begin(model: Model, work: Workspace) -> None:
    """Clear what the last group left behind, which may be NaN."""
    for body in range(len(model.parent)):
        if model.hinge[body]:
            joint = work.joints[body]
            joint[SPEED] = joint[SPEED + 1] = splat(0.0)
            put(joint, TURN, hinge_rotation(joint[ANGLE]))
    for link in range(len(work.links)):
        work.links[link, TOUCHED] = splat(0.0)
    for shape in range(len(work.caches)):
        clear_unused(work.caches[shape], POINT_COLUMNS)


@inline
def in_lanes(memory: Workspace) -> Workspace:
    return Workspace(
        as_lanes(memory.joints), as_lanes(memory.frames), as_lanes(memory.factors),
        as_lanes(memory.sweeps), as_lanes(memory.links), as_lanes(memory.middles),
        as_lanes(memory.caches), as_lanes(memory.constraints), as_lanes(memory.entries),
        memory.first_entry, memory.entry_joint,
    )  # fmt: skip


@inline
def load_group(
    model: Model, memory: Workspace, batch: Batch, targets: Array, ids: Array, first: int
) -> None:
    """Put the characters from `ids[first]` on into the lanes."""
    for lane in range(WIDTH):
        # Spare lanes repeat the last character, and so ask for no work of their own.
        env = ids[min(first + lane, len(ids) - 1)]
        exchange_state(model, memory, batch, env, lane, True)
        load_inputs(model, memory, targets[env], batch.pushes[env], lane)
    _begin(model, in_lanes(memory))


@inline
def store_lane(model: Model, memory: Workspace, batch: Batch, env: int, lane: int) -> None:
    exchange_state(model, memory, batch, env, lane, False)
    for link in range(len(model.link_body)):
        batch.touched[env, link] = memory.links[link, TOUCHED, lane] > 0


@kernel
def step_characters(
    model: Model, memory: Workspace, batch: Batch, targets: Array, ids: Array
) -> None:
    """Advance rows `ids` of `batch` by one action, towards `targets`, (batch, pose size - 7)."""
    work = in_lanes(memory)
    for first in range(0, len(ids), WIDTH):
        load_group(model, memory, batch, targets, ids, first)
        for _ in range(model.substeps):
            _substep(model, work)
        for lane in range(min(WIDTH, len(ids) - first)):
            store_lane(model, memory, batch, ids[first + lane], lane)
