"""The rates and forces that engines and tasks share. A model records those that it learned in."""

from typing import NamedTuple

from deepmimic.anim.character import MUJOCO, Character

SOLVER_ITERATIONS = 10
TOUCH_DISTANCE = 0.001  # Metres.


class Physics(NamedTuple):
    actions_per_second: int = 30
    substeps: int = 8  # Physics steps in one action.
    gravity: float = 9.8  # m/s², along -Y.
    friction: float = 0.9  # Of every surface. A contact gets the product of its two.

    @property
    def time_step(self) -> float:
        """Seconds of one physics step."""
        return 1 / (self.actions_per_second * self.substeps)


STOCK_PHYSICS = Physics()


def physics_of(character: Character) -> Physics:
    """The character's own rates, and the gravity that is usual under its law."""
    own, gravity = character.mechanics, 9.81 if character.law == MUJOCO else STOCK_PHYSICS.gravity
    return Physics(own.actions_per_second, own.substeps, gravity)
