"""What every engine offers, and the physical constants that they share."""

from typing import Protocol

from deepmimic.interfaces.environment import ACTIONS_PER_SECOND
from deepmimic.util.arrays import Array

SUBSTEPS = 8
TIME_STEP = 1 / (ACTIONS_PER_SECOND * SUBSTEPS)
GRAVITY = 9.8
SOLVER_ITERATIONS = 10
SURFACE_FRICTION = 0.9  # A contact gets the product of its two surfaces'.
TOUCH_DISTANCE = 0.001


class Engine(Protocol):
    """A batch of independent characters on a plane. Arrays have one row per character."""

    pose: Array
    velocity: Array
    touched: Array  # (batch, bodies): touched the ground at some time in the last step.
    pushes: Array  # (batch, bodies, 3): forces in N, world axes, on centres of mass. Writable.

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Copy rows `ids` of the given batch, and forget those characters' contacts."""

    def step(self, targets: Array, ids: Array) -> None:
        """Drive the given characters towards their PD targets for one action."""

    def close(self) -> None: ...
