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
from deepmimic.util.lane_bits import pair_lanes, pair_neighbours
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


UNFOLDED = Fold(np.zeros((0, 0, 2), np.uint32), np.zeros((0, 0, 2), np.float32))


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


@kernel
def put_rows(
    values: Array, places: Array, factors: Array, columns: int, scratch: Array, forms: Forms
) -> None:
    """Fill an operand with `values`, whose columns are folded. UNFOLDED gives them to each side as they are."""
    block, size = scratch[0], values.shape[1]
    for first in range(0, len(values), TILE_ROWS):
        source = values[first : first + TILE_ROWS]
        for side in range(len(scratch)):
            if len(places):
                for column in range(columns):
                    i, j = places[side, column, 0], places[side, column, 1]
                    p, q = factors[side, column, 0], factors[side, column, 1]
                    for row in range(TILE_ROWS):  # A fixed count is unrolled.
                        at = np.uintp(min(row, len(source) - 1))
                        block[row, column] = p * source[at, i] + q * source[at, j]
            else:
                for row in range(len(source)):
                    clear(block, row, size, columns)
                    for column in range(0, size - WIDTH + 1, WIDTH):
                        store(block, row, column, load(source, row, column))
                    for column in range(size - size % WIDTH, size):
                        block[row, column] = source[row, column]
            for row in range(len(source), TILE_ROWS):
                clear(block, row, 0, columns)
            pack(block, TILE_ROWS, columns, forms, side, first)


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
    """Of each side. `rows` is a multiple of 8."""
    for side in range(len(source)):
        for first in range(0, rows, 8):
            for column in range(columns):
                for row in range(8):
                    at = np.uintp(first + row)
                    out[side, column, at] = source[side, at, column]
