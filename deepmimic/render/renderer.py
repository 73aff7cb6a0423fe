"""What the viewer, the videos and the Gym ids need of whatever draws a character."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from deepmimic.physics.terrain.courses import Courses
from deepmimic.physics.world import Tree
from deepmimic.util.arrays import Array


class Renderer(Protocol):
    """Poses are laid out as in `anim.character`, and points are in world axes, in metres."""

    def show(self, pose: Array, reference: Array | None = None, simulated: bool = False) -> None:
        """Pose the character and its see-through reference. A `simulated` one is in the scene already."""

    def show_world(self, courses: Courses | None, others: tuple[Tree, ...] = ()) -> None:
        """From now on, also show the first row of each, as it is at each `show`."""

    def mark(self, point: Array) -> None:
        """Show a goal's point."""

    def picture(self) -> Array:
        """(height, width, 3) bytes."""

    def close(self) -> None: ...


class Window(Renderer, Protocol):
    """Once the user has closed it, its methods raise `closed_error`."""

    closed_error: type[Exception]

    def write(self, text: str) -> None:
        """Put a line of text above the character, in place of the last."""

    def show_legend(self, lines: list[str]) -> None:
        """Keep these in the window's corner. Call it once."""

    def point(self, place: Array, heading: float) -> None:
        """Lay an arrow at a place, in place of the last. `heading` is in radians about +Y from +X."""

    def keys(self) -> tuple[set[str], set[str]]:
        """Those that are down, and those released since the last call: characters, left, right, up and down."""

    def clicked_ground(self) -> Array | None:
        """Where the left button was last pressed since the last call, if that was on the ground."""

    def add_sliders(
        self, rows: Iterable[tuple[str, float, float, float]]
    ) -> Callable[[], list[float]]:
        """Each is a name, two bounds and a start. Returns a function that reads them."""

    def throw_box(self, random: np.random.Generator) -> None:
        """At the character, from a random side."""
