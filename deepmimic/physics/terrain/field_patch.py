"""The part of a height field that lies around a character."""

import math

import numpy as np

from deepmimic.physics.terrain.course import HeightField
from deepmimic.util.arrays import Array

PATCH_METRES = 16.0  # Along a side, unless the whole field is smaller.
LEASH = 0.2  # The share of a side by which the character may leave the middle.


class FieldPatch:
    def __init__(self, field: HeightField) -> None:
        self.field, self.top = field, float(field.heights.max())
        self.shape = np.minimum(field.heights.shape, math.ceil(PATCH_METRES / field.spacing) + 1)
        self._first = np.zeros(2, int)  # The field's row and column at the patch's corner.

    def move(self, place: Array, leash: float = LEASH) -> bool:
        """Centre it on X and Z if those are beyond the leash, and say whether it has moved."""
        field = self.field
        wanted = np.round((place - field.origin) / field.spacing - (self.shape - 1) / 2)
        wanted = wanted.clip(0, field.heights.shape - self.shape)
        if moves := bool((np.abs(wanted - self._first) > leash * self.shape).any()):
            self._first = wanted.astype(int)
        return moves

    @property
    def heights(self) -> Array:
        (row, column), (rows, columns) = self._first, self.shape
        return self.field.heights[row : row + rows, column : column + columns]

    @property
    def middle(self) -> Array:
        """X and Z."""
        return self.field.origin + self.field.spacing * (self._first + (self.shape - 1) / 2)
