"""`Lanes`: a Numba number type that is one CPU vector of float32, such as a value per character.

Code on `Lanes` reads like scalar code, except that it cannot branch on a value. Comparisons give
a `Mask`; `where` picks by it, and `anywhere` lets work be skipped that no lane needs. No operation
mixes lanes, so a NaN in one character cannot reach another.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from deepmimic.util.arrays import Array

Lanes = Any
Mask = Any


def _width() -> int:
    """16 for AVX-512, 8 for AVX and AVX2, 4 for SSE and NEON."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    features = (binding.get_host_cpu_features().flatten() if features is None else features).split(
        ","
    )
    return 16 if "+avx512f" in features else 8 if "+avx" in features else 4


WIDTH = _width()
_FLOATS, _BITS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)


class _LanesType(types.Type):
    def unify(self, _: Any, other: Any) -> Any:
        """A variable may begin as a plain number, as a sum does."""
        return self if isinstance(other, types.Number) else None


class _MaskType(types.Type):
    pass


_LANES, _MASK = _LanesType(f"Lanes{WIDTH}"), _MaskType(f"Mask{WIDTH}")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
register_model(_MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Repeat a plain number in every lane."""
    if kind in (_LANES, _MASK):
        return value
    first = builder.insert_element(
        _FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


lower_cast(types.Number, _LanesType)(
    lambda context, builder, kind, _, value: _widen(context, builder, value, kind)
)


def is_lanes(kind: Any) -> bool:
    """Of a Numba type."""
    return bool(kind == _LANES)


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return build(
            builder,
            *(_widen(context, builder, *pair) for pair in zip(values, call.args, strict=True)),
        )

    return lower


def _define(
    function: Any, operand: Any, result: Any, build: Callable[..., Any], count: int = 2
) -> None:
    """Teach Numba an operator. One of two `Lanes` operands may be a plain number."""

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            known = all(kind == operand or isinstance(kind, types.Number) for kind in arguments)
            return signature(result, *arguments) if known and operand in arguments else None

    infer_global(function)(Template)
    mixed = (
        [(_LanesType, types.Number), (types.Number, _LanesType)]
        if count == 2 and operand == _LANES
        else []
    )
    for kinds in [(type(operand),) * count, *mixed]:
        lower_builtin(function, *kinds)(_lowering(build))


def _llvm(name: str) -> Callable[..., Any]:
    def build(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), values
        )

    return build


def _arithmetic(name: str) -> Callable[..., Any]:
    # `contract` permits fused multiply-add, and nothing that would change how NaN behaves.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _pick(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), _LANES, _LANES, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _LANES, _MASK, _comparison(_sign))
# These, like `minimum` and `maximum`, keep their first operand if it is NaN.
_define(min, _LANES, _LANES, _pick("<"))
_define(max, _LANES, _LANES, _pick(">"))
_define(operator.neg, _LANES, _LANES, lambda builder, a: builder.fneg(a), 1)
_define(abs, _LANES, _LANES, _llvm("fabs"), 1)
_define(operator.and_, _MASK, _MASK, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, _MASK, _MASK, lambda builder, a, b: builder.or_(a, b))


def _unary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, value: (_LANES(value), _lowering(build)))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (_LANES(a, b), _lowering(build)))


splat = _unary(lambda _, value: value)
sqrt = _unary(_llvm("sqrt"))
nearest_whole = _unary(_llvm("rint"))
# a b + c, rounded once on every processor.
multiply_add: Any = intrinsic(lambda _, a, b, c: (_LANES(a, b, c), _lowering(_llvm("fma"))))
minimum, maximum = _binary(_pick("<")), _binary(_pick(">"))


def _where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes of `mask`, and `b` in the others. A plain truth value picks between plain numbers."""
    if mask == _MASK:
        return _LANES(mask, a, b), _lowering(lambda builder, *values: builder.select(*values))
    plain = types.float64
    return plain(mask, plain, plain), lambda _, builder, __, values: builder.select(*values)


where: Any = intrinsic(_where)


def _any_bit(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned(
        "!=", builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)
    )


anywhere: Any = intrinsic(lambda _, mask: (types.boolean(mask), _lowering(_any_bit)))


def _as_lanes(_: Any, floats: Any) -> Any:
    """View an array from `allocate`, shaped (..., WIDTH), as (...) of Lanes."""
    kind = types.Array(_LANES, floats.ndim - 1, "C")

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        source = context.make_array(floats)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        shape, strides = (
            cgutils.unpack_tuple(builder, part)[:-1] for part in (source.shape, source.strides)
        )
        data = builder.bitcast(source.data, view.data.type)
        context.populate_array(
            view, data=data, shape=shape, strides=strides, itemsize=4 * WIDTH, meminfo=None
        )
        return view._getvalue()

    return kind(floats), lower


as_lanes: Any = intrinsic(_as_lanes)


def _first_item(_: Any, array: Any) -> Any:
    """A contiguous array as a bare pointer, whose flat indices need no arithmetic for shapes or signs."""

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), lower


flat: Any = intrinsic(_first_item)


def _address(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind = call.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, values[1:3])
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    builder.store(values[3], _address(context, builder, call, values), align=4)
    return context.get_dummy_value()


# Of the WIDTH neighbours in a float32 matrix that begin at a row and a column.
load: Any = intrinsic(
    lambda _, matrix, row, column: (
        _LANES(matrix, types.intp, types.intp),
        lambda context, builder, *call: builder.load(_address(context, builder, *call), align=4),
    )
)
store: Any = intrinsic(
    lambda _, matrix, row, column, value: (
        types.void(matrix, types.intp, types.intp, value),
        _store,
    )
)


def aligned(size: int) -> Array:
    """(size,) float32 that begins on a cache line, and holds anything."""
    memory = np.empty(size + 16, np.float32)
    start = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[start : start + size]


def aligned_copy(values: Array) -> Array:
    """As float32."""
    copy = aligned(values.size).reshape(values.shape)
    copy[...] = values
    return copy


def allocate(*shape: int) -> Array:
    """Zeros shaped (*shape, WIDTH), aligned as `as_lanes` requires."""
    return aligned_copy(np.zeros((*shape, WIDTH), np.float32))
