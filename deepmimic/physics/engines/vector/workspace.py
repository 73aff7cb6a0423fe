"""The memory that one group of lanes works in. Every group reuses it, so it stays in cache.

Unless a column says otherwise, vectors are in world axes. Positions are measured from the first
tree's root, which keeps them small enough for float32 however far the character has travelled.
"""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.physics.engines.vector.forest import Forest
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline
from deepmimic.util.lanes import WIDTH, allocate, as_lanes


def _columns(*widths: int) -> list[int]:
    """Where each field starts, then the total."""
    return [0, *itertools.accumulate(widths)]


# `joints`, the state. TURN and SPEED are relative to the parent, SPEED in the child's axes; the
# root's are in world axes. A hinge keeps its ANGLE too, and its TARGET is an angle. Each slider has a
# row too: TURN holds its height and its place from where the first began the action, and SPEED its velocity.
# BRACE is a stiffness, which stays zero unless rows are varied: see `laws/braces`.
TURN, ANGLE, SPEED, TARGET, BRACE, BRACE_TARGET, BRACE_SPEED, JOINT_COLUMNS = _columns(
    4, 1, 3, 4, 1, 4, 3
)
FRICTION = ANGLE  # In the first slider's row: that of a contact with the ground.
# `frames`. LEVER runs from the parent's joint to this one. VELOCITY is the joint point's. The
# BIAS pair is the acceleration that velocities alone cause.
ORIENTATION, ROTATION, POSITION, LEVER, SPIN, VELOCITY, BIAS_SPIN, BIAS_VELOCITY, FRAME_COLUMNS = (
    _columns(4, 9, 3, 3, 3, 3, 3, 3)
)
# `factors`: see `dynamics`. It has a row for each slider, too.
BLOCK_A, BLOCK_B, BLOCK_C, GAIN_G, GAIN_K, GAIN_L, FACTOR_COLUMNS = _columns(9, 9, 9, 9, 9, 9)
# `sweeps`: the inputs and results of one solve, again with a row for each slider.
TORQUE, FORCE, MOTOR, CHANGE, TOTAL_SPIN, TOTAL_VELOCITY, SWEEP_COLUMNS = _columns(3, 3, 3, 3, 3, 3)
# `links`
PUSH, TOUCHED, LINK_COLUMNS = _columns(3, 1)
CACHE_POINTS = 4  # That Bullet keeps of one shape's contact with another.
# `constraints` has these for each of three directions: the normal, then two of friction.
# YIELD is the share of its impulse that a soft constraint takes back.
WANTED, INVERSE_RESPONSE, IMPULSE, YIELD, DIRECTION_COLUMNS = range(5)
# `entries` has these for each direction, and a row per joint that a constraint acts through.
RESIDUAL, RESPONSE, ENTRY_COLUMNS = _columns(3, 3)


class Workspace(NamedTuple):
    joints: Array
    frames: Array
    factors: Array
    sweeps: Array
    links: Array
    middles: Array  # Of each shape.
    constraints: Array
    entries: Array
    # Plain integers, the same for all lanes.
    first_entry: Array  # Per constraint, and one more.
    entry_joint: Array
    envs: Array  # Each lane's row of the batch.


def allocate_workspace(forest: Forest, points: int) -> Workspace:
    """Aligned zeros, which hold nothing between steps. `points` are the contacts besides a tree's own."""
    bodies, rows = len(forest.parent), forest.parent.max() + 1
    depths = np.ones(rows, int)  # Joints from each to the world.
    for body, parent in enumerate(forest.parent):
        depths[body] += depths[parent]
    constraints = bodies + points + len(forest.pairs)
    entries = (constraints + len(forest.pairs)) * int(depths.max())
    return Workspace(
        allocate(rows, JOINT_COLUMNS),
        allocate(bodies, FRAME_COLUMNS),
        allocate(rows, FACTOR_COLUMNS),
        allocate(rows, SWEEP_COLUMNS),
        allocate(len(forest.link_body), LINK_COLUMNS),
        allocate(len(forest.shapes), 3),
        allocate(constraints, 3 * DIRECTION_COLUMNS),
        allocate(entries, 3 * ENTRY_COLUMNS),
        np.zeros(constraints + 1, np.int64),
        np.zeros(entries, np.uint32),
        np.zeros(WIDTH, np.int64),
    )


@inline
def in_lanes(memory: Workspace) -> Workspace:
    return Workspace(
        as_lanes(memory.joints), as_lanes(memory.frames), as_lanes(memory.factors),
        as_lanes(memory.sweeps), as_lanes(memory.links), as_lanes(memory.middles),
        as_lanes(memory.constraints), as_lanes(memory.entries),
        memory.first_entry, memory.entry_joint, memory.envs,
    )  # fmt: skip
