"""What every engine offers."""

from typing import Protocol

from deepmimic.env.variation import Variation
from deepmimic.util.arrays import Array


class Engine(Protocol):
    """A batch of independent characters, built from a character, a size, physics, a ground and perhaps a ball.

    Arrays have one row per character, laid out as in `anim.character`. A copy or a pickle
    is independent, and goes on from the same state.
    """

    pose: Array
    velocity: Array
    touched: Array  # (batch, bodies): touched the ground at some time in the last step.
    pushes: Array  # (batch, bodies, 3): forces in N, world axes, on centres of mass. Writable.

    def set_state(self, ids: Array, pose: Array, velocity: Array) -> None:
        """Copy rows `ids` of the given batch, take up their courses and balls, and forget their contacts."""

    def step(self, targets: Array, ids: Array) -> None:
        """Drive the given characters towards their PD targets, (batch, pose size - 7), for one action."""

    def close(self) -> None:
        """Free what the engine holds, as dropping it also does. It may be called again."""


class CopyingEngine(Engine, Protocol):
    def copy_rows(self, sources: Array, ids: Array) -> None:
        """Make rows `ids` go on exactly as rows `sources` would."""


class RobotEngine(Engine, Protocol):
    """What every engine also offers for a robot."""

    torques: Array  # (batch, joints): the largest that each motor gave in the last step, in N m.

    def vary(self, ids: Array, variation: Variation) -> None:
        """Make the given robots differ from their file, until the next call. It has a row per id."""
