"""The level that a character stands on, which does not drop into a gap that it steps over."""

import math

import numpy as np

from deepmimic.anim.character import Skeleton
from deepmimic.anim.kinematics import CENTER, State, clearances, place_bodies
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel
from deepmimic.util.rotations import heading
from deepmimic.util.vectors import quaternion_at

AHEAD = np.linspace(-0.3, 0.3, 7)  # Metres from the root, as it faces.
REACH = (-0.7, 0.5)  # Heights count that are this far from the character's lowest body.


@kernel
def _places(state: State, ahead: Array, ids: Array, x: Array, z: Array) -> None:
    for row, env in enumerate(ids):
        angle = heading(quaternion_at(state.pose[env], 3))
        cosine, sine = math.cos(angle), math.sin(angle)
        for at, distance in enumerate(ahead):
            x[row, at] = state.pose[env, 0] + distance * cosine
            z[row, at] = state.pose[env, 2] - distance * sine


@kernel
def _average(state: State, heights: Array, ids: Array, levels: Array) -> None:
    for row, env in enumerate(ids):
        lowest, total, count = math.inf, 0.0, 0
        for body in state.bodies[env]:
            lowest = min(lowest, body[CENTER + 1])
        for height in heights[row]:
            if REACH[0] < height - lowest < REACH[1]:
                total, count = total + height, count + 1
        if count:
            levels[env] = total / count


class SupportLevel:
    """Implements `Ground` as a level plane for each character, which is asked at one place.

    With no ground in reach, it stays as it was.
    """

    def __init__(self, ground: Ground, size: int) -> None:
        self._ground, self.levels = ground, np.zeros(size)

    def height(self, x: Array, z: Array, ids: Array) -> Array:
        return self.levels[ids]

    def begin(self, ids: Array, x: Array, z: Array) -> None:
        """Stand on whatever is at those places."""
        self.levels[ids] = self._ground.height(x, z, ids)

    def follow(self, state: State, ids: Array) -> None:
        """Take the mean height along a short line under each root."""
        x, z = np.empty((2, len(ids), len(AHEAD)))
        _places(state, AHEAD, ids, x, z)
        _average(state, self._ground.height(x, z, ids), ids, self.levels)


def level_over(ground: Ground | None) -> Ground:
    """For one character. With no ground, it is on the plane."""
    return FLOOR if ground is None else SupportLevel(ground, 1)


def place(skeleton: Skeleton, state: State, level: Ground, ids: Array) -> None:
    """Fill in the bodies and the ground of a state whose poses and velocities are new."""
    place_bodies(skeleton, state, ids)
    if isinstance(level, SupportLevel):
        level.follow(state, ids)
    state.ground[ids] = level.height(state.pose[ids, 0], state.pose[ids, 2], ids)


def stand(skeleton: Skeleton, state: State, level: Ground, ids: Array) -> None:
    """`place`, for characters that come from elsewhere. The level starts at their lowest point."""
    if isinstance(level, SupportLevel):
        place_bodies(skeleton, state, ids)
        level.levels[ids] = clearances(skeleton, state, ids).min(axis=1)
    place(skeleton, state, level, ids)
