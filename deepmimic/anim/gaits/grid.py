"""A gait as clips: the standing pose, and then one cycle for each command of a grid.

A command is vx, vy and a yaw rate: forward and to the left in m/s, and to the left in rad/s. Places on the
ground are complex numbers here, forward + 1j × left, so that a turn is a product.
"""

import itertools
import math

import numpy as np

from deepmimic.anim.pose_changes import turned, yaw_from
from deepmimic.util.arrays import Array

GRID = (5, 3, 3)  # How many values each part of a command has, evenly from its least to its most.
STANDING_CLIP, CLIPS = 0, 1 + math.prod(GRID)
FRAMES = 20  # Of a cycle. A clip has one more, which closes it.


def grid_commands(limits: Array) -> Array:
    """(CLIPS - 1, 3), for commands within ±`limits`."""
    return limits * np.array([*itertools.product(*(np.linspace(-1, 1, count) for count in GRID))])


def on_ground(points: Array) -> Array:
    return points[..., 0] - 1j * points[..., 2]


def in_space(places: Array, heights: Array | float) -> Array:
    """The inverse of `on_ground`."""
    return np.stack(np.broadcast_arrays(places.real, heights, -places.imag), axis=-1)


def travel(command: Array, seconds: Array) -> tuple[Array, Array]:
    """Where one who follows the command is after that long, and by how much they have turned."""
    yaws = command[2] * seconds
    return complex(*command[:2]) * seconds * np.sinc(yaws / math.tau) * np.exp(0.5j * yaws), yaws


def carried(poses: Array, command: Array, seconds: Array) -> Array:
    """Poses moved along the command's path, each for its own time. A negative time undoes that."""
    places, yaws = travel(command, seconds)
    poses = turned(poses, yaws)
    poses[:, :3] += in_space(places, 0.0)
    return poses


def command_limits(cycles: Array, period: float) -> Array:
    """Of the grid whose poses these are, (CLIPS - 1, FRAMES + 1, pose size)."""
    ahead, aside, around = (
        cycles[np.abs(grid_commands(np.ones(3)) - axis).sum(axis=1).argmin()] for axis in np.eye(3)
    )
    strides = [on_ground(cycle[-1] - cycle[0]) for cycle in (ahead, aside)]
    limits = np.array([strides[0].real, strides[1].imag, yaw_from(around[0], around[-1])]) / period
    return limits.round(4)
