"""Thirty-two floats that a kernel holds in vector registers.

LLVM vectorises a loop, but will not keep running sums for several loops in registers. With these
values a kernel can, and a small matrix product runs at the speed of BLAS with no call or threads.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_FAST = ("contract", "arcp", "afn", "nsz")


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    start = builder.mul(arguments[1], arguments[1].type(LANES))
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


def _load(_context: Any, rows: Any, row: Any) -> Any:
    """A row of a contiguous float32 array that is `LANES` wide."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(rows, types.int64), emit


def _store(_context: Any, rows: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(rows, types.int64, _lanes), emit


def _everywhere(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _spread(_context: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes(types.float32), lambda _c, builder, _s, given: _everywhere(builder, given[0])


def _lanewise(instruction: Any) -> Any:
    """An operation on two values, either of which may be a plain number."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return instruction(builder, *(_everywhere(builder, each) for each in arguments))

    def typed(_context: Any, left: Any, right: Any) -> Any:
        return _lanes(
            *(_lanes if each == _lanes else types.float32 for each in (left, right))
        ), emit

    return typed


def _arithmetic(symbol: Any, name: str) -> None:
    typed = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FAST))

    def result(context: Any) -> Any:
        return lambda left, right: (
            typed(context, left, right)[0] if _lanes in (left, right) else None
        )

    type_callable(symbol)(result)
    for operands in ((_Lanes, _Lanes), (_Lanes, types.Float), (types.Float, _Lanes)):
        lower_builtin(symbol, *operands)(typed(None, _lanes, _lanes)[1])


def _total(_context: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [_FLOAT(0), arguments[0]], fastmath=("reassoc",))

    return types.float32(_lanes), emit


def _prefetch(_context: Any, array: Any, byte: Any) -> Any:
    """Ask for the cache line at this byte of an array, ahead of needing it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        at = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [at.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [at, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.int64), emit


def _pick(order: str) -> Any:
    return intrinsic(
        _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(order, a, b), b, a))
    )


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
spread: Any = intrinsic(_spread)
total: Any = intrinsic(_total)
prefetch: Any = intrinsic(_prefetch)
larger, smaller = _pick("<"), _pick(">")
_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
