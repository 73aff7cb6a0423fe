"""What one episode's ground is made of, and the terrain that such courses come from."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from deepmimic.util.arrays import Array

MAX_BOXES = 1024
NO_BOXES = np.zeros((0, 10))


class HeightField(NamedTuple):
    """A sheet of triangles. Each cell is split along the diagonal that misses its first corner."""

    heights: Array  # (along X, along Z), in metres.
    spacing: float

    @property
    def origin(self) -> Array:
        """X and Z of the first height. The sheet is centred on the world's origin."""
        return -0.5 * self.spacing * (np.array(self.heights.shape) - 1)


class Course(NamedTuple):
    boxes: Array = NO_BOXES  # (boxes, 10): middle 3, rotation 4 (w, x, y, z), half extents 3.
    relief: float = 1.0  # The factor on the heights of the terrain's field.
    start: tuple[float, float] = (0.0, 0.0)  # X and Z.
    heading: float = 0.0  # Of the travel from there, in radians about +Y from +X.
    obstacles: tuple[float, ...] = ()  # The X at which each is over.
    end: float = math.inf  # The X at which an episode stops.


def _empty(random: Random, difficulty: float, length: float) -> Course:
    return Course()


class Terrain(NamedTuple):
    # From a source of chance, a difficulty from 0 to 1, and the metres that an episode may travel.
    make: Callable[[Random, float, float], Course] = _empty
    floor: float = 0.0  # The height of the plane that lies under everything.
    field: HeightField | None = None
    graded: bool = False  # Whether the difficulty changes anything.
    # Whether the boxes stand in the clip's own world, which already allows for them.
    props: bool = False
