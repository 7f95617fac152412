"""Several floats as one value inside a kernel, held in vector registers.

LLVM vectorises a simple loop, but keeps no running sums across several loops in registers, and a
short loop of unknown length costs more in set-up than in arithmetic. These values take +, −, ×, ÷
with each other or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from flaneur.models.compute.jit import Array, inline

LINE = 16
"""Floats in a cache line."""
LANES = 32
"""How many places are worked on at once."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_builtin = cast(Callable[[Any], Any], intrinsic)
_FAST = ("reassoc", "contract", "arcp", "afn", "nsz")


class Floats(types.Type):
    """The numba type of `width` floats."""

    def __init__(self, width: int) -> None:
        super().__init__(f"Floats{width}")
        self.machine = ir.VectorType(_FLOAT, width)

    def everywhere(self, builder: Any, value: Any) -> Any:
        """A number in every lane. A value that is already this wide stays as it is."""
        if value.type == self.machine:
            return value
        first = builder.insert_element(self.machine(ir.Undefined), value, _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, self.machine.count)(None))


_TILE, _TILE_LINES = Floats(LANES), (0,) * (LANES // LINE)


@register_model(Floats)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, floats: Floats) -> None:
        super().__init__(manager, floats, floats.machine)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=_FAST if result == _FLOAT else ())


def _signature(*operands: Any) -> Any:
    floats = next((each for each in operands if isinstance(each, Floats)), None)
    return floats and floats(*(each if each == floats else types.float32 for each in operands))


def _lanewise(instruction: Any) -> Any:
    def emit(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        widened = (signature.return_type.everywhere(builder, each) for each in arguments)
        return instruction(builder, *widened)

    return emit


def _define(operation: Any, name: str) -> None:
    emit = _lanewise(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FAST))
    type_callable(operation)(lambda _typing: lambda a, b: _signature(a, b))
    for operands in ((Floats, Floats), (Floats, types.Float), (types.Float, Floats)):
        lower_builtin(operation, *operands)(emit)


def _choice(order: str) -> Any:
    emit = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(order, a, b), b, a))
    return intrinsic(lambda _typing, a, b: (_signature(a, b), emit))


def _total(_typing: Any, floats: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{floats.machine.count}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), *arguments)

    return types.float32(floats), emit


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
larger, smaller = _choice("<"), _choice(">")
total: Any = intrinsic(_total)
"""total(floats) -> float32: the sum of the lanes."""


def _row_of(lines: Any) -> Floats:
    return Floats(LINE * len(lines))


def _address(context: Any, builder: Any, array: Any, value: Any, row: Any, floats: Floats) -> Any:
    data = context.make_array(array)(context, builder, value).data
    return builder.gep(builder.bitcast(data, floats.machine.as_pointer()), [row])


@_builtin
def load_row(_typing: Any, array: Any, row: Any, lines: Any) -> Any:
    """A row of a contiguous float32 array, taken as `len(lines)` cache lines wide."""

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        at = _address(context, builder, array, given[0], given[1], _row_of(lines))
        return builder.load(at, align=4)

    return _row_of(lines)(array, types.int64, lines), emit


@_builtin
def store_row(_typing: Any, array: Any, row: Any, floats: Any) -> Any:
    """The inverse of `load_row`."""

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        at = _address(context, builder, array, given[0], given[1], floats)
        builder.store(given[2], at, align=4)

    return types.none(array, types.int64, floats), emit


@_builtin
def spread(_typing: Any, number: Any) -> Any:
    """A number in each of `LANES` lanes."""
    return _TILE(types.float32), lambda _c, builder, _s, given: _TILE.everywhere(builder, given[0])


@_builtin
def gather(_typing: Any, values: Any, indexes: Any) -> Any:
    """`values[indexes[:LANES]]` as floats."""

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        def item(array: Any, value: Any, index: Any, wanted: Any) -> Any:
            made = context.make_array(array)(context, builder, value)
            at = cgutils.get_item_pointer(
                context, builder, array, made, [index], boundscheck=context.enable_boundscheck
            )
            return context.cast(builder, builder.load(at, align=1), array.dtype, wanted)

        lanes = cgutils.alloca_once(builder, _TILE.machine)
        with cgutils.for_range(builder, context.get_constant(types.intp, LANES)) as loop:
            index = item(indexes, given[1], loop.index, types.intp)
            lane = builder.gep(builder.bitcast(lanes, _FLOAT.as_pointer()), [loop.index])
            builder.store(item(values, given[0], index, types.float32), lane)
        return builder.load(lanes)

    return _TILE(values, indexes), emit


@_builtin
def prefetch(_typing: Any, array: Any, byte: Any) -> Any:
    """Start bringing the cache line at a byte of an array into the cache."""

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        data = context.make_array(array)(context, builder, given[0]).data
        at = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [given[1]])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT(0), _INT(3), _INT(1))

    return types.none(array, types.int64), emit


@inline
def load(array: Array, row: int = 0) -> Any:
    """A row of `LANES` floats."""
    return load_row(array, row, _TILE_LINES)


@inline
def store(array: Array, floats: Any) -> None:
    store_row(array, 0, floats)


def aligned_zeros(rows: int, width: int) -> Array:
    """Rows of float32 that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(rows * width + LINE, np.float32)
    skipped = -memory.ctypes.data // 4 % LINE
    return memory[skipped : skipped + rows * width].reshape(rows, width)
