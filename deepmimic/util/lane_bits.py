"""Operations on `Lanes` that move or cut bits: bfloat16 pairs, masks as numbers, and changes of order.

A bfloat16 is the upper half of a float32. A *pair* is two of them in the place of one float32, so
matrices of pairs are loaded and stored like any others, but are good for no arithmetic but `dot_pairs`.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from deepmimic.util.lanes import _BITS, _FLOATS, _LANES, _MASK, WIDTH

_WORDS, _HALVES = ir.VectorType(ir.IntType(32), WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)
_ALTERNATE = [lane + start for lane in range(WIDTH) for start in (0, WIDTH)]


def _multiplies_pairs() -> bool:
    """Intel's processors have the instruction too, but only on AMD's (`sse4a`) is it known to gain."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    features = binding.get_host_cpu_features().flatten() if features is None else features
    return {"+avx512f", "+avx512bf16", "+sse4a"} <= set(features.split(","))


HAS_BFLOAT16 = _multiplies_pairs()


class _Bfloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_BFLOATS = ir.VectorType(_Bfloat(), 2 * WIDTH)


def dot_pairs(builder: Any, first: Any, second: Any, sums: Any) -> Any:
    """Emit code that adds to each float32 of `sums` the dot product of its two pairs."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS, _BFLOATS, _BFLOATS])
    name = "llvm.x86.avx512bf16.dpbf16ps.512"
    factors = (builder.bitcast(pairs, _BFLOATS) for pairs in (first, second))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [sums, *factors]
    )


def _shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    places = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(places))(places))


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, call, values: build(builder, *values)


def _pairing(order: list[int]) -> Any:
    """Rounds two `Lanes` to bfloat16, and takes their 2 WIDTH numbers in that order."""

    def build(builder: Any, *values: Any) -> Any:
        rounded = (
            builder.add(builder.bitcast(v, _WORDS), _WORDS([0x8000] * WIDTH)) for v in values
        )
        first, second = (builder.bitcast(words, _HALVES) for words in rounded)
        return builder.bitcast(
            _shuffle(builder, first, second, (2 * at + 1 for at in order)), _FLOATS
        )

    return intrinsic(lambda _, a, b: (_LANES(a, b), _lowering(build)))


# (a0 a1) (a2 a3) ... (b0 b1) ..., and (a0 b0) (a1 b1) ...
pair_neighbours = _pairing(list(range(2 * WIDTH)))
pair_lanes = _pairing(_ALTERNATE)


def _reverse(builder: Any, value: Any) -> Any:
    return _shuffle(builder, value, value, reversed(range(WIDTH)))


def _to_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(16))


def _to_mask(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), _BITS)


def _transpose(context: Any, builder: Any, call: Any, values: Any) -> Any:
    def rows(argument: int) -> list[Any]:
        kind, (matrix, row, column) = call.args[argument], values[argument : argument + 3]
        array = context.make_array(kind)(context, builder, matrix)
        places = ([builder.add(row, row.type(offset)), column] for offset in range(WIDTH))
        pointers = (cgutils.get_item_pointer(context, builder, kind, array, at) for at in places)
        return [builder.bitcast(pointer, _FLOATS.as_pointer()) for pointer in pointers]

    vectors, half = [builder.load(row, align=4) for row in rows(0)], WIDTH // 2
    # Each perfect shuffle of all the numbers moves one bit of their row into their column.
    for _ in range(half.bit_length()):
        vectors = [
            _shuffle(builder, first, second, order)
            for first, second in zip(vectors[:half], vectors[half:], strict=True)
            for order in (_ALTERNATE[:WIDTH], _ALTERNATE[WIDTH:])
        ]
    for vector, row in zip(vectors, rows(3), strict=True):
        builder.store(vector, row, align=4)
    return context.get_dummy_value()


# From the WIDTH by WIDTH square of one matrix at a row and a column, to that of another.
transpose_square: Any = intrinsic(
    lambda _, source, row, column, out, out_row, out_column: (
        types.void(source, types.intp, types.intp, out, types.intp, types.intp),
        _transpose,
    )
)
reverse: Any = intrinsic(lambda _, value: (_LANES(value), _lowering(_reverse)))
to_bits: Any = intrinsic(lambda _, mask: (types.uint16(mask), _lowering(_to_bits)))
to_mask: Any = intrinsic(lambda _, bits: (_MASK(types.uint16), _lowering(_to_mask)))
