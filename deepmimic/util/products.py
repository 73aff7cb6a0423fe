"""Products of small matrices, of float32 or of bfloat16 pairs.

BLAS first copies both into a layout of its own, which at these sizes takes up to a quarter of its time.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel, routine
from deepmimic.util.lane_bits import HAS_BFLOAT16, dot_pairs
from deepmimic.util.lanes import _FLOATS, WIDTH, _llvm, _widen, aligned

# A tile's sums stay in registers, of which AVX-512 has twice as many.
TALL = WIDTH == 16
TILE_ROWS, TILE_COLUMNS = 8 if TALL else 6, 2 * WIDTH
# So many rows of a tile's columns stay in the nearest cache while all tiles below it are worked out.
MOST_DEPTH = 192


def _tile(multiply_add: Callable[..., Any]) -> Any:
    """Sets the tile of `out` at `row` and `column` to the terms from `first` to `last` of `left @ right`.

    Unless `first` is 0, it adds them. It is written as LLVM code, which compiles many times faster.
    """

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        row, column, first, last = values[3:]

        def address(argument: int, *indices: Any) -> Any:
            kind = call.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        def vector(argument: int, row: Any, column: Any) -> Any:
            return builder.bitcast(address(argument, row, column), _FLOATS.as_pointer())

        rows = [builder.add(row, row.type(offset)) for offset in range(TILE_ROWS)]
        columns = [builder.add(column, row.type(at)) for at in range(0, TILE_COLUMNS, WIDTH)]
        places = [vector(2, *place) for place in itertools.product(rows, columns)]
        sums = [cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None)) for _ in places]
        with builder.if_then(cgutils.is_not_null(builder, first)):
            for place, total in zip(places, sums, strict=True):
                builder.store(builder.load(place, align=4), total)
        with cgutils.for_range(builder, last, first) as loop:
            terms = [builder.load(vector(1, loop.index, at), align=4) for at in columns]
            totals = iter(sums)
            for at in rows:
                factor = builder.load(address(0, at, loop.index))
                factors = _widen(context, builder, factor, types.float32)
                for term, total in zip(terms, totals, strict=False):
                    builder.store(multiply_add(builder, factors, term, builder.load(total)), total)
        for place, total in zip(places, sums, strict=True):
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    return intrinsic(
        lambda _, left, right, out, row, column, first, last: (
            types.void(left, right, out, *[types.intp] * 4),
            lower,
        )
    )


_float_tile = _tile(_llvm("fmuladd"))
_pair_tile = _tile(dot_pairs) if HAS_BFLOAT16 else _float_tile


@routine
def multiply(
    left: Array, right: Array, out: Array, rows: int, columns: int, depth: int, paired: bool
) -> None:
    """`out[:rows, :columns] = left[:rows, :depth] @ right[:depth, :columns]`, in whole tiles.

    The matrices must have room for those, and `right` and `out` are contiguous. If they are `paired`,
    which needs HAS_BFLOAT16, `left` has pairs along its rows, `right` down its columns, and `depth` counts pairs.
    """
    parts = depth // (MOST_DEPTH + 1) + 1
    for part in range(parts):
        first, last = depth * part // parts, depth * (part + 1) // parts
        for column in range(0, columns, TILE_COLUMNS):
            for row in range(0, rows, TILE_ROWS):
                if HAS_BFLOAT16 and paired:
                    _pair_tile(left, right, out, row, column, first, last)
                else:
                    _float_tile(left, right, out, row, column, first, last)


@kernel
def _tiled_product(left: Array, right: Array, out: Array) -> None:
    """`out` is at least a tile. The last tiles overlap their neighbours."""
    last_row, last_column = len(out) - TILE_ROWS, out.shape[1] - TILE_COLUMNS
    for row in range(0, len(out), TILE_ROWS):
        for column in range(0, out.shape[1], TILE_COLUMNS):
            _float_tile(
                left, right, out, min(row, last_row), min(column, last_column), 0, len(right)
            )


def product(left: Array, right: Array, out: Array | None = None) -> Array:
    """`left @ right`, by the faster way. Without AVX-512, that is BLAS."""
    rows, columns = len(left), right.shape[1]
    fills_tile = rows >= TILE_ROWS and columns >= TILE_COLUMNS and left.shape[1] == len(right)
    if not (TALL and fills_tile and left.dtype == right.dtype == np.float32 and left.flags.forc):
        is_outer = left.shape[1] == 1 == len(right)  # BLAS is slow at that.
        return (np.multiply if is_outer else np.matmul)(left, right, out=out)
    if out is None:
        out = aligned(rows * columns).reshape(rows, columns)
    _tiled_product(left, np.ascontiguousarray(right), out)
    return out
