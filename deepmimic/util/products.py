"""Products of small float32 matrices.

BLAS first copies both into a layout of its own, which at these sizes takes up to a quarter of its time.
It also rounds by processor, and `tiled_product` does not.
"""

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import inline, kernel
from deepmimic.util.lanes import WIDTH, Lanes, aligned, load, multiply_add, splat, store

# A tile's sums stay in registers, of which AVX-512 has twice as many.
TALL = WIDTH == 16
TILE_ROWS, TILE_COLUMNS = 8 if TALL else 6, 2 * WIDTH
Pair = tuple[Lanes, Lanes]


@inline
def _add(factor: float, pair: Pair, sums: Pair) -> Pair:
    return multiply_add(factor, pair[0], sums[0]), multiply_add(factor, pair[1], sums[1])


@kernel
def tiled_product(left: Array, right: Array, out: Array) -> None:
    """`out` is at least a tile, and it and `right` are contiguous. The last tiles overlap their neighbours."""
    for first_row in range(0, len(out), TILE_ROWS):
        row = min(first_row, len(out) - TILE_ROWS)
        rows = left[row:]
        for first_column in range(0, out.shape[1], TILE_COLUMNS):
            column = min(first_column, out.shape[1] - TILE_COLUMNS)
            a = b = c = d = e = f = g = h = splat(0.0), splat(0.0)
            for at in range(len(right)):
                pair = load(right, at, column), load(right, at, column + WIDTH)
                a, b = _add(rows[0, at], pair, a), _add(rows[1, at], pair, b)
                c, d = _add(rows[2, at], pair, c), _add(rows[3, at], pair, d)
                e, f = _add(rows[4, at], pair, e), _add(rows[5, at], pair, f)
                if TALL:
                    g, h = _add(rows[6, at], pair, g), _add(rows[7, at], pair, h)
            for offset, sums in enumerate((a, b, c, d, e, f, g, h)[:TILE_ROWS]):
                store(out, row + offset, column, sums[0])
                store(out, row + offset, column + WIDTH, sums[1])


def product(left: Array, right: Array, out: Array | None = None) -> Array:
    """`left @ right`, by the faster way. Without AVX-512, that is BLAS."""
    rows, columns = len(left), right.shape[1]
    fills_tile = rows >= TILE_ROWS and columns >= TILE_COLUMNS and left.shape[1] == len(right)
    if not (TALL and fills_tile and left.dtype == right.dtype == np.float32 and left.flags.forc):
        is_outer = left.shape[1] == 1 == len(right)  # BLAS is slow at that.
        return (np.multiply if is_outer else np.matmul)(left, right, out=out)
    if out is None:
        out = aligned(rows * columns).reshape(rows, columns)
    tiled_product(left, np.ascontiguousarray(right), out)
    return out
