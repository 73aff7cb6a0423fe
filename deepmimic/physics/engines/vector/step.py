"""One action: gather rows into lanes, run the stages for each substep, and scatter the result.

`terrain`, `loose` and `varied` may each be None. Numba then drops their code, and compiles each
combination at its first use.
"""

import math

from deepmimic.physics.engines.vector.algebra import hinge_rotation
from deepmimic.physics.engines.vector.collision.nearby import gather_terrain, scatter
from deepmimic.physics.engines.vector.collision.terrain_memory import TerrainMemory
from deepmimic.physics.engines.vector.exchange import Batch, exchange, exchange_state, load_targets
from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.physics.engines.vector.integrate import advance_positions
from deepmimic.physics.engines.vector.kinematics import place_frames, spread_velocities
from deepmimic.physics.engines.vector.laws.law import (
    Law,
    add_plane_contacts,
    begin_action,
    begin_substep,
    exchange_memory,
    finish_substep,
)
from deepmimic.physics.engines.vector.loose_contacts import Loose, add_grips, add_loose_contacts
from deepmimic.physics.engines.vector.terrain_contacts import add_terrain_contacts
from deepmimic.physics.engines.vector.variation import RowNumbers
from deepmimic.physics.engines.vector.workspace import (
    ANGLE,
    BRACE,
    FRICTION,
    SPEED,
    TURN,
    Workspace,
    in_lanes,
)
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.lanes import WIDTH, as_lanes, splat
from deepmimic.util.vectors import put


@inline
def _load_lane(
    forest: Forest, law: Law, loose: Loose | None, varied: RowNumbers | None, batch: Batch, memory: Workspace,
    env: int, lane: int,
) -> None:  # fmt: skip
    exchange_state(forest, memory, batch, env, lane, True)
    exchange_memory(law, forest, memory, env, lane, True)
    load_targets(forest, memory, batch.targets[env], lane)
    memory.joints[len(forest.parent), FRICTION, lane] = forest.friction
    if loose is not None:
        exchange(loose.held[env], 0, loose.held_lanes[0], 0, loose.held.shape[1], lane, True)
    if varied is not None:
        memory.joints[len(forest.parent), FRICTION, lane] = varied.friction[env]
        for body, row in enumerate(varied.bodies[env]):
            exchange(row, 0, varied.lanes[body], 0, len(row), lane, True)
            brace = varied.braces[env, body]
            exchange(brace, 0, memory.joints[body], BRACE, len(brace), lane, True)
        if varied.delay[env] and not math.isnan(varied.held[env, 0]):
            load_targets(forest, memory, varied.held[env], lane)


@routine
def _turn_hinges(forest: Forest, work: Workspace) -> None:
    """Fill in what a hinge's state leaves out, where the last group may have left NaN."""
    for body in range(len(forest.parent)):
        if forest.hinge[body]:
            joint = work.joints[body]
            joint[SPEED] = joint[SPEED + 1] = splat(0.0)
            put(joint, TURN, hinge_rotation(joint[ANGLE]))


@inline
def _substep(
    forest: Forest,
    law: Law,
    terrain: TerrainMemory | None,
    loose: Loose | None,
    work: Workspace,
    numbers: Array,
) -> None:
    """`numbers` has the first columns of `Forest.bodies`, as plain numbers or as lanes."""
    frictionless = begin_substep(law, forest, work, numbers)
    if loose is not None:
        frictionless = add_grips(forest, work, loose, frictionless)
    grounded = add_plane_contacts(law, forest, work, frictionless)
    if terrain is not None:
        grounded = add_terrain_contacts(law, forest, work, terrain, grounded)
    count = grounded
    if loose is not None:
        count = add_loose_contacts(law, forest, work, loose, count)
    finish_substep(law, forest, work, numbers, frictionless, grounded, count)
    advance_positions(forest, work)


@kernel
def step(
    forest: Forest, law: Law, terrain: TerrainMemory | None, loose: Loose | None, varied: RowNumbers | None,
    batch: Batch, memory: Workspace, ids: Array,
) -> None:  # fmt: skip
    """Advance rows `ids` of `batch` by one action."""
    work, envs = in_lanes(memory), memory.envs
    for first in range(0, len(ids), WIDTH):
        for lane in range(WIDTH):
            # Spare lanes repeat the last row, and so ask for no work of their own.
            envs[lane] = ids[min(first + lane, len(ids) - 1)]
            _load_lane(forest, law, loose, varied, batch, memory, envs[lane], lane)
        _turn_hinges(forest, work)
        begin_action(law, forest, work)
        for substep in range(forest.substeps):
            place_frames(forest, work)
            spread_velocities(forest, work)
            if terrain is not None and substep == 0:
                gather_terrain(forest, memory, terrain, batch.pose)
            if varied is None:
                _substep(forest, law, terrain, loose, work, forest.bodies)
            else:
                for lane, env in enumerate(envs):
                    if 0 < substep == varied.delay[env]:
                        load_targets(forest, memory, batch.targets[env], lane)
                _substep(forest, law, terrain, loose, work, as_lanes(varied.lanes))
        for lane in range(min(WIDTH, len(ids) - first)):
            exchange_state(forest, memory, batch, envs[lane], lane, False)
            exchange_memory(law, forest, memory, envs[lane], lane, False)
            if terrain is not None:
                scatter(terrain, memory.joints[len(forest.parent)], envs[lane], lane)
