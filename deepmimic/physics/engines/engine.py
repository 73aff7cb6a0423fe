"""What every engine offers."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from deepmimic.physics.terrain.course import Course
from deepmimic.physics.terrain.courses import as_courses
from deepmimic.physics.variation import Variation, no_variation
from deepmimic.physics.world import World
from deepmimic.util.arrays import Array


class SavedRows(NamedTuple):
    arrays: list[Array]
    courses: list[Course]
    inner: Any = None  # What an engine keeps outside arrays.


class Engine(ABC):
    """A batch of independent copies of a `World`. A copy or a pickle goes on from the same state.

    Arrays are the first character's, with a row for each copy, laid out as in `anim.character`.
    """

    copies_quickly = (
        False  # Whether copying rows is exact, and cheap enough to do all through training.
    )

    def __init__(self, world: World, size: int) -> None:
        character, self.world = world.character, world
        self.courses = as_courses(world.ground, size)
        self.pose = np.zeros((size, character.pose_size))
        self.velocity = np.zeros((size, character.velocity_size))
        # Whether each body touched the ground at some time in the last step.
        self.touched = np.zeros((size, len(character.bodies)), bool)
        # Writable forces on centres of mass, in newtons and world axes.
        self.pushes = np.zeros((size, len(character.bodies), 3))
        # The largest torque that each servo was asked for, in N m and before any limit, and its highest speed,
        # in rad/s, at the start of any physics step of the last action. Stable PD reports none.
        self.motor_peaks = np.zeros((size, 2, character.velocity_size - 6))
        self.variation = no_variation(character, world.physics, size)
        # The last targets, which motors keep during a delay. NaN after `set_state`.
        self.held = np.full((size, character.pose_size - 7), np.nan)

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Copy rows `ids` of the given batch, take up their courses and other trees, and forget their contacts."""
        self.pose[ids], self.velocity[ids] = pose[ids], velocity[ids]
        self.touched[ids], self.held[ids] = False, np.nan
        self._start(ids)

    def vary(self, ids: Array, variation: Variation) -> None:
        """Make those rows differ from the character, until the next call. `variation` has a row per id."""
        assert self.world.varied
        for own, values in zip(self.variation, variation, strict=True):
            own[ids] = values
        self._take_up_variation(ids)

    def step(self, targets: Array, ids: Array) -> None:
        """Drive those rows towards their PD targets, (batch, pose size - 7), for one action."""
        self._step(targets, ids)
        if self.world.varied:
            self.held[ids] = targets[ids]

    def rows(self) -> list[Array]:
        """The arrays that last from one step to the next."""
        own = [self.pose, self.velocity, self.touched, self.pushes, self.motor_peaks]
        if self.world.varied:
            own += [self.held, *self.variation]
        return own + [array for tree in self.world.others for array in tree.rows()]

    def save_rows(self, ids: Array) -> SavedRows:
        has_courses = self.courses is self.world.ground
        courses = [self.courses.current[row] for row in ids] if has_courses else []
        return SavedRows([array[ids] for array in self.rows()], courses)

    def restore_rows(self, ids: Array, saved: SavedRows) -> None:
        """Make rows `ids` what the saved rows were, whichever those were."""
        for array, values in zip(self.rows(), saved.arrays, strict=True):
            array[ids] = values
        if saved.courses:
            self.courses.lay(ids, saved.courses)

    def copy_rows(self, sources: Array, ids: Array) -> None:
        self.restore_rows(ids, self.save_rows(sources))

    def close(self) -> None:  # noqa: B027
        """Free what the engine holds, as dropping it also does. It may be called again."""

    @abstractmethod
    def _start(self, ids: Array) -> None: ...

    @abstractmethod
    def _take_up_variation(self, ids: Array) -> None: ...

    @abstractmethod
    def _step(self, targets: Array, ids: Array) -> None: ...
