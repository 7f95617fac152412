"""Whole factor vectors as values inside a kernel, for the loops that training spends its time in.

A loop over a row of unknown length costs more in set-up than in arithmetic. Here the length is part
of the type, so a vector lives in a few registers and `u * keep + v * push` is a few instructions.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from flaneur.models.jit import Array

_LINE = 16  # floats in a cache line
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FAST = ("reassoc", "contract")


class Vectors(NamedTuple):
    """Rows of float32, padded with zeros to whole cache lines and aligned with them."""

    padded: Array
    lines: tuple[int, ...]
    """An item for each line of a row, since numba knows a tuple's length when it compiles."""


def random_vectors(random: np.random.Generator, rows: int, factors: int, norm: float) -> Vectors:
    """Gaussian vectors whose length is about `norm`."""
    lines = -(-factors // _LINE)
    memory = np.empty((rows * lines + 1) * _LINE, np.float32)
    skipped = -memory.ctypes.data // 4 % _LINE
    padded = memory[skipped : skipped + rows * lines * _LINE].reshape(rows, lines * _LINE)
    random.standard_normal(dtype=np.float32, out=padded)
    padded *= norm / factors**0.5
    padded[:, factors:] = 0
    return Vectors(padded, (0,) * lines)


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.machine = ir.VectorType(_FLOAT, width)


@register_model(_Vector)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.machine)


def _row_of(vectors: Any) -> _Vector:
    return _Vector(_LINE * len(vectors[1]))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where a row starts, for an intrinsic whose arguments begin (vectors, row)."""
    vectors, row = signature.args[:2]
    array = context.make_array(vectors[0])(context, builder, builder.extract_value(arguments[0], 0))
    start = builder.bitcast(array.data, _row_of(vectors).machine.as_pointer())
    return builder.gep(start, [context.cast(builder, arguments[1], row, types.intp)])


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=_FAST if result == _FLOAT else ())


def _load(_typing: Any, vectors: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _row_of(vectors)(vectors, row), emit


def _store(_typing: Any, vectors: Any, row: Any, _vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(vectors, row, _row_of(vectors)), emit


def _prefetch(_typing: Any, vectors: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for line in range(len(vectors[1])):
            at = builder.gep(start, [_INT(4 * _LINE * line)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT(1), _INT(3), _INT(1))

    return types.none(vectors, row), emit


def _dot(_typing: Any, a: Any, b: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{a.machine.count}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), builder.fmul(*arguments, flags=_FAST))

    return types.float32(a, b), emit


def _define(operation: Any, instruction: str) -> None:
    """Give vectors an operator, whose right side is a vector or a number."""

    def typed(_typing: Any, a: Any, b: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            left, right = arguments
            if b != a:
                first = builder.insert_element(a.machine(ir.Undefined), right, _INT(0))
                everywhere = ir.VectorType(_INT, a.machine.count)(None)
                right = builder.shuffle_vector(first, first, everywhere)
            return getattr(builder, instruction)(left, right, flags=_FAST)

        return a(a, a if b == a else types.float32), emit

    apply: Any = intrinsic(typed)
    overload(operation, inline="always")(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Vector) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

load: Any = intrinsic(_load)
"""load(vectors, row) -> vector"""
store: Any = intrinsic(_store)
"""store(vectors, row, vector)"""
prefetch: Any = intrinsic(_prefetch)
"""prefetch(vectors, row): start bringing a row into the cache."""
dot: Any = intrinsic(_dot)
"""dot(vector, vector) -> float32"""
