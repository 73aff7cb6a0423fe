"""The reference: where each character should be. A task follows any source that offers this."""

from typing import Protocol

from deepmimic.anim.kinematics import State
from deepmimic.util.arrays import Array

LOOK_AHEAD = (1 / 15, 1 / 6, 0.3)  # Seconds at which the general policy sees it.


class Reference(Protocol):
    """A row per character, in the simulation's world. `poses` are the characters' own."""

    state: State
    phase: Array  # (batch,): from 0 to 1 through the motion.

    def ahead(self, ids: Array, seconds: float) -> tuple[Array, Array]:
        """Poses and velocities that much later. Only rows `ids` are fresh, until the next call."""

    def advance(self, ids: Array, poses: Array) -> None:
        """Go on by one action, standing on the ground that is under the characters."""

    def anchor(self, ids: Array, poses: Array) -> None:
        """Turn and slide to where the characters stand and face."""
