"""The memory that one group of lanes works in. Every group reuses it, so it stays in cache.

Unless a column says otherwise, vectors are in world axes. Positions are measured from the root
joint, which keeps them small enough for float32 however far the character has travelled.
"""

import itertools
from typing import NamedTuple

import numpy as np

from deepmimic.env.engines.vector.model import Model
from deepmimic.util.arrays import Array
from deepmimic.util.lanes import allocate


def _columns(*widths: int) -> list[int]:
    """Where each field starts, then the total."""
    return [0, *itertools.accumulate(widths)]


# `joints`, the state. TURN and SPEED are relative to the parent, SPEED in the child's axes; the
# root's are in world axes. A hinge keeps its ANGLE too, and its TARGET is an angle. One more row
# is the root's translation: TURN holds its height and its travel in this step, SPEED its velocity.
TURN, ANGLE, SPEED, TARGET, JOINT_COLUMNS = _columns(4, 1, 3, 4)
# `frames`. LEVER runs from the parent's joint to this one. VELOCITY is the joint point's. The
# BIAS pair is the acceleration that velocities alone cause.
ORIENTATION, ROTATION, POSITION, LEVER, SPIN, VELOCITY, BIAS_SPIN, BIAS_VELOCITY, FRAME_COLUMNS = (
    _columns(4, 9, 3, 3, 3, 3, 3, 3)
)
# `factors`: see `dynamics`. It has a row for the root's translation, too.
BLOCK_A, BLOCK_B, BLOCK_C, GAIN_G, GAIN_K, GAIN_L, FACTOR_COLUMNS = _columns(9, 9, 9, 9, 9, 9)
# `sweeps`: the inputs and results of one solve, again with a row for the translation.
TORQUE, FORCE, MOTOR, CHANGE, TOTAL_SPIN, TOTAL_VELOCITY, SWEEP_COLUMNS = _columns(3, 3, 3, 3, 3, 3)
# `links`
PUSH, TOUCHED, LINK_COLUMNS = _columns(3, 1)
# `caches`: per shape, up to four points, each a place on the body (3) and on the ground (x, z).
CACHE_POINTS, POINT_COLUMNS = 4, 5
CACHE_COUNT = CACHE_POINTS * POINT_COLUMNS
# `constraints` has these for each of three directions: the normal, then two of friction.
WANTED, INVERSE_RESPONSE, IMPULSE, DIRECTION_COLUMNS = range(4)
# `entries` has these for each direction, and a row per joint that a constraint acts through.
RESIDUAL, RESPONSE, ENTRY_COLUMNS = _columns(3, 3)


class Workspace(NamedTuple):
    joints: Array
    frames: Array
    factors: Array
    sweeps: Array
    links: Array
    middles: Array  # Of each shape.
    caches: Array
    constraints: Array
    entries: Array
    # Plain integers, the same for all lanes.
    first_entry: Array  # Per constraint, and one more.
    entry_joint: Array


def allocate_workspace(model: Model, ground_points: int = 0, free_rows: int = 0) -> Workspace:
    """Aligned zeros, with room for every contact at once. They hold nothing between steps.

    `free_rows` of `sweeps` are for objects that are no part of the character.
    """
    bodies, shapes = len(model.parent), len(model.shapes)
    depths = np.full(bodies, 2)  # Joints from a body to the world, the root counting as two.
    for body in range(1, bodies):
        depths[body] = depths[model.parent[body]] + 1
    constraints = bodies + (ground_points or CACHE_POINTS * shapes) + len(model.pairs)
    entries = (constraints + len(model.pairs)) * int(depths.max())
    return Workspace(
        allocate(bodies + 1, JOINT_COLUMNS),
        allocate(bodies, FRAME_COLUMNS),
        allocate(bodies + 1, FACTOR_COLUMNS),
        allocate(bodies + 1 + free_rows, SWEEP_COLUMNS),
        allocate(len(model.link_body), LINK_COLUMNS),
        allocate(shapes, 3),
        allocate(shapes, CACHE_COUNT + 1),
        allocate(constraints, 3 * DIRECTION_COLUMNS),
        allocate(entries, 3 * ENTRY_COLUMNS),
        np.zeros(constraints + 1, np.int64),
        np.zeros(entries, np.int64),
    )
