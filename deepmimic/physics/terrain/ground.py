"""The ground, from which observations, the reference and starts take their heights."""

from typing import NamedTuple, Protocol

import numpy as np

from deepmimic.util.arrays import Array


class Ground(Protocol):
    def height(self, x: Array, z: Array, ids: Array) -> Array:
        """Metres along +Y at places in world axes. All three have a row for each character of `ids`."""


class Plane(NamedTuple):
    level: float = 0.0

    def height(self, x: Array, z: Array, ids: Array) -> Array:
        return np.full(x.shape, self.level)


FLOOR = Plane()
