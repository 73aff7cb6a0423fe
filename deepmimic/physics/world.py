"""All that an engine simulates for each row of a batch."""

from typing import NamedTuple

import numpy as np

from deepmimic.anim.character import Character
from deepmimic.anim.poses import zero_pose
from deepmimic.physics.rates import STOCK_PHYSICS, Physics
from deepmimic.physics.terrain.ground import FLOOR, Ground
from deepmimic.util.arrays import Array


class Grip(NamedTuple):
    """Where the first character can hold a loose object by its centre."""

    body: int
    point: tuple[float, float, float]  # From that body's centre of mass, in its axes.
    passes_through: tuple[int, ...]  # The bodies that the object never hits.


class Tree:
    """A loose object or a further character, with a row for each row of the batch.

    Whoever starts an episode writes its state. An engine reads that at `set_state`, and at each
    `step` obeys `targets`, `pushes` and `held` and writes the state again.
    """

    def __init__(self, character: Character, size: int, grip: Grip | None = None) -> None:
        self.character, self.grip = character, grip
        self.pose = np.tile(zero_pose(character), (size, 1))
        self.velocity = np.zeros((size, character.velocity_size))
        self.touched = np.zeros(
            (size, len(character.bodies)), bool
        )  # The ground, in the last step.
        self.targets = self.pose[:, 7:].copy()
        self.pushes = np.zeros((size, len(character.bodies), 3))
        self.motor_peaks = np.zeros((size, 2, character.velocity_size - 6))
        self.held = np.zeros(size, bool)

    def rows(self) -> tuple[Array, ...]:
        return (
            self.pose,
            self.velocity,
            self.touched,
            self.targets,
            self.pushes,
            self.motor_peaks,
            self.held,
        )


class World(NamedTuple):
    """The first character's law holds for all of it."""

    character: Character
    physics: Physics = STOCK_PHYSICS
    ground: Ground = FLOOR
    others: tuple[Tree, ...] = ()
    varied: bool = False  # Whether the rows of the first character will be given a `Variation`.
    limits_speeds: bool = (
        False  # Whether robots' motors fade near their top speeds, as in `motors`.
    )

    @property
    def characters(self) -> list[Character]:
        return [self.character, *(tree.character for tree in self.others)]
