"""Matrices laid out for `util.products.multiply`, and the kernels that fill them.

An operand is (sides, rows, columns), padded with zeros to whole tiles, in up to three forms: float32,
bfloat16 pairs along each row, and pairs down each column. A form that no product reads is empty.
Kernels work on BLOCK rows at a time, in a `scratch` that stays in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from deepmimic.interfaces.environment import Mirror
from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel, routine
from deepmimic.util.lane_bits import pair_lanes, pair_neighbours, transpose_square
from deepmimic.util.lanes import WIDTH, aligned, load, splat, store
from deepmimic.util.products import TILE_COLUMNS, TILE_ROWS

Forms = tuple[Array, Array, Array]
Term = tuple[Any, Array, int]  # A factor, a matrix and its row.
PLAIN, ALONG, DOWN = range(3)
BLOCK = 48  # Whole tiles on every processor.
HALF_ROOT = np.float32(0.5**0.5)


def whole(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def matrices(sides: int, rows: int, columns: int) -> Array:
    """Zeros with room for whole blocks. Rows are an odd number of cache lines apart, to use all cache sets."""
    shape = sides, whole(rows, BLOCK), whole(columns, 32) + 16
    values = aligned(shape[0] * shape[1] * shape[2]).reshape(shape)
    values[:] = 0
    return values


def operand(sides: int, rows: int, columns: int, *forms: int) -> Forms:
    rows = whole(rows, BLOCK)
    return (
        matrices(sides, rows * (PLAIN in forms), columns),
        matrices(sides, rows * (ALONG in forms), columns // 2),
        matrices(sides, rows // 2 * (DOWN in forms), columns),
    )


class Fold(NamedTuple):
    """An orthogonal change of axes, after which each side's value is a weighted sum of two old ones."""

    places: Array  # (sides, size, 2)
    factors: Array  # The same. The size is whole tiles, and the factors of the padding are 0.

    @property
    def sizes(self) -> Array:
        """(sides,), without the padding."""
        return np.count_nonzero(self.factors[:, :, 0], axis=1)

    @classmethod
    def of(cls, size: int, mirror: Mirror | None) -> "Fold":
        """Into the values that `mirror` keeps and those that it negates. Without one, nothing changes."""
        own = np.arange(size)
        order, signs = (mirror.order, mirror.signs) if mirror else (own, np.ones(size))
        parities = (1, -1) if mirror else (1,)
        sides = [own[(order > own) | ((order == own) & (signs == sign))] for sign in parities]
        shape = len(sides), whole(max(map(len, sides)), TILE_COLUMNS), 2
        fold = cls(np.zeros(shape, np.uint32), np.zeros(shape, np.float32))
        for places, factors, kept, parity in zip(*fold, sides, parities, strict=True):
            places[: len(kept)] = np.c_[kept, order[kept]]
            twinned = order[kept] != kept
            factors[: len(kept), 0] = np.where(twinned, HALF_ROOT, 1)
            factors[: len(kept), 1] = twinned * parity * signs[kept] * HALF_ROOT
        return fold


@routine
def pack(block: Array, rows: int, columns: int, forms: Forms, side: int, first: int) -> None:
    """Write an even number of `rows` of a block into an operand, from its row `first` on."""
    plain, along, down = forms[0][side], forms[1][side], forms[2][side]
    for row in range(0, rows, 2):
        at = first + row
        for left in range(0, columns, TILE_COLUMNS):
            right = left + WIDTH
            a, b = load(block, row, left), load(block, row, right)
            c, d = load(block, row + 1, left), load(block, row + 1, right)
            if len(plain):
                store(plain, at, left, a)
                store(plain, at, right, b)
                store(plain, at + 1, left, c)
                store(plain, at + 1, right, d)
            if len(along):
                store(along, at, left >> 1, pair_neighbours(a, b))
                store(along, at + 1, left >> 1, pair_neighbours(c, d))
            if len(down):
                store(down, at >> 1, left, pair_lanes(a, c))
                store(down, at >> 1, right, pair_lanes(b, d))


@inline
def clear(block: Array, row: int, start: int, columns: int) -> None:
    """Zero a row from the vector that holds column `start`."""
    for column in range(start - start % WIDTH, columns, WIDTH):
        store(block, row, column, splat(0.0))


@inline
def mix(out: Array, row: int, count: int, first: Term, second: Term) -> None:
    """Set `count` values of a row to the sum of two terms."""
    (p, a, i), (q, b, j) = first, second
    for column in range(0, count - WIDTH + 1, WIDTH):
        store(out, row, column, p * load(a, i, column) + q * load(b, j, column))
    for column in range(count - count % WIDTH, count):
        out[row, column] = p * a[i, column] + q * b[j, column]


@inline
def _copy_rows(values: Array, first: int, columns: int, block: Array) -> None:
    """WIDTH rows from `first` on, with zeros beyond the ends of `values`."""
    size = values.shape[1]
    for row in range(WIDTH):
        if first + row >= len(values):
            clear(block, row, 0, columns)
            continue
        clear(block, row, size, columns)
        if size < WIDTH:
            for column in range(size):
                block[row, column] = values[first + row, column]
        else:
            for start in range(0, size, WIDTH):
                column = min(start, size - WIDTH)
                store(block, row, column, load(values, first + row, column))


@kernel
def put_rows(values: Array, columns: int, scratch: Array, forms: Forms) -> None:
    """Fill each side of an operand with `values`."""
    for first in range(0, len(values) + -len(values) % TILE_ROWS, WIDTH):
        _copy_rows(values, first, columns, scratch[0])
        for side in range(len(scratch)):
            pack(scratch[0], WIDTH, columns, forms, side, first)


@kernel
def put_folded_rows(
    values: Array, places: Array, factors: Array, block: Array, turned: Array, forms: Forms
) -> None:
    """Fill an operand with `values`, whose columns are folded.

    `turned` gets a vector for each column, so that all rows are folded at once. Its last WIDTH are spare.
    """
    size, spare = values.shape[1], len(turned) - WIDTH
    for first in range(0, len(values) + -len(values) % TILE_ROWS, WIDTH):
        _copy_rows(values, first, size, block)
        for column in range(0, size, WIDTH):
            transpose_square(block, 0, column, turned, column, 0)
        for side in range(len(places)):
            for column in range(0, places.shape[1], WIDTH):
                for lane in range(WIDTH):
                    at = np.uintp(column + lane)
                    one = factors[side, at, 0] * load(turned, places[side, at, 0], 0)
                    twin = factors[side, at, 1] * load(turned, places[side, at, 1], 0)
                    store(turned, spare + lane, 0, one + twin)
                transpose_square(turned, spare, 0, block, 0, column)
            pack(block, WIDTH, places.shape[1], forms, side, first)


@kernel
def put_kernel(
    weights: Array, places: Array, factors: Array, used: int, scratch: Array, forms: Forms
) -> None:
    """Fill an operand with the first `used` columns of `weights`, whose rows are folded."""
    block, columns = scratch[0], used + -used % TILE_COLUMNS
    for first in range(0, places.shape[1], TILE_COLUMNS):
        for side in range(len(places)):
            for row in range(TILE_COLUMNS):
                at = first + row
                i, j = places[side, at, 0], places[side, at, 1]
                p, q = factors[side, at, 0], factors[side, at, 1]
                clear(block, row, used, columns)
                mix(block, row, used, (p, weights, i), (q, weights, j))
            pack(block, TILE_COLUMNS, columns, forms, side, first)


@kernel
def transpose(source: Array, rows: int, columns: int, out: Array) -> None:
    """Of each side, in whole vectors."""
    for side in range(len(source)):
        for row in range(0, rows, WIDTH):
            for column in range(0, columns, WIDTH):
                transpose_square(source[side], row, column, out[side], column, row)
