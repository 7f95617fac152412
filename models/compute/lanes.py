"""Rows of thirty-two floats, one for each of as many places, as values inside a kernel."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from flaneur.models.compute.simd import Floats, emit_prefetch

LANES = 32
_ROW = Floats(LANES)


def _data(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, arguments[0]).data


def _load(_typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _data(context, builder, signature, arguments)
        return builder.load(_ROW.address(builder, data, arguments[1]), align=4)

    return _ROW(array, types.int64), emit


def _store(_typing: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _data(context, builder, signature, arguments)
        builder.store(arguments[2], _ROW.address(builder, data, arguments[1]), align=4)

    return types.none(array, types.int64, _ROW), emit


def _spread(_typing: Any, number: Any) -> Any:
    return _ROW(types.float32), lambda _c, builder, _s, given: _ROW.everywhere(builder, given[0])


def _prefetch(_typing: Any, array: Any, byte: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _data(context, builder, signature, arguments)
        emit_prefetch(builder, data, arguments[1], writing=False)

    return types.none(array, types.int64), emit


load: Any = intrinsic(_load)
"""load(array, row): of a contiguous float32 array, taken as `LANES` wide."""
store: Any = intrinsic(_store)
"""store(array, row, value)"""
spread: Any = intrinsic(_spread)
"""spread(number): the same in every lane."""
prefetch: Any = intrinsic(_prefetch)
"""prefetch(array, byte): ask for a cache line ahead of needing it."""
