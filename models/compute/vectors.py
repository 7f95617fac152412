"""Whole factor vectors as values inside a kernel, for the loops that training spends its time in.

The length is part of the type, so `u * keep + v * push` is a few instructions.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from flaneur.models.compute.jit import Array, inline
from flaneur.models.compute.simd import Floats, emit_prefetch, total

_LINE = 16  # floats in a cache line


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


def _row_of(vectors: Any) -> Floats:
    return Floats(_LINE * len(vectors[1]))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where a row starts, for an intrinsic whose arguments begin (vectors, row)."""
    vectors, row = signature.args[:2]
    array = context.make_array(vectors[0])(context, builder, builder.extract_value(arguments[0], 0))
    index = context.cast(builder, arguments[1], row, types.intp)
    return _row_of(vectors).address(builder, array.data, index)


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
        start = _address(context, builder, signature, arguments)
        for line in range(len(vectors[1])):
            byte = context.get_constant(types.intp, 4 * _LINE * line)
            emit_prefetch(builder, start, byte, writing=True)

    return types.none(vectors, row), emit


@inline
def dot(a: Any, b: Any) -> float:
    return total(a * b)


load: Any = intrinsic(_load)
"""load(vectors, row) -> vector"""
store: Any = intrinsic(_store)
"""store(vectors, row, vector)"""
prefetch: Any = intrinsic(_prefetch)
"""prefetch(vectors, row): start bringing a row into the cache."""
