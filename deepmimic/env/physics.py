"""The rates and forces that engines and tasks share. A model records those that it learned in."""

from typing import NamedTuple

from deepmimic.anim.character import Character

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
    """A robot has rates of its own, and MuJoCo's gravity."""
    robot = character.robot
    return Physics(robot.actions_per_second, robot.substeps, 9.81) if robot else STOCK_PHYSICS
