"""Named tuples of arrays that kernels take by address.

numba converts each array of a tuple at every call, and copies them all into every helper. For the
dozens that a query reads, that costs more than most steps of the query, and most of the compile
time. A pinned tuple is converted once. Kernels read its fields by name, as they would the tuple's.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from flaneur.models.compute.jit import Array, Direct, lean

_MOST_BYTES = 8192
_INDEX = ir.IntType(32)


class Pinned:
    """It keeps the tuple's arrays alive. Their contents may change, but not their shapes."""

    def __init__(self, value: Any) -> None:
        self.value = value
        if type(value) not in _KINDS:
            _KINDS[type(value)] = _Address(numba.typeof(value)), Direct(_write)
        self._numba_type_, write = _KINDS[type(value)]
        self._memory = np.empty(_MOST_BYTES // 8, np.int64)
        self.address = write(self._memory, value)


class _Address(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Pinned{target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> Any:
        """A tuple inside the tuple is read in place too."""
        kind = self.target[self.target.fields.index(name)]
        return _Address(kind) if isinstance(kind, types.BaseNamedTuple) else kind


_KINDS: dict[type, tuple[_Address, Direct]] = {}
"""Every value of one class must hold the same types."""


@register_model(_Address)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, address: _Address) -> None:
        super().__init__(manager, address, manager[address.target].get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Address

    def generic_resolve(self, address: _Address, name: str) -> Any:  # type: ignore[override]
        return address.field(name) if name in address.target.fields else None


@lower_getattr_generic(_Address)  # type: ignore[untyped-decorator]
def _read_field(_context: Any, builder: Any, address: _Address, pointer: Any, name: str) -> Any:
    at = builder.gep(pointer, [_INDEX(0), _INDEX(address.target.fields.index(name))])
    return at if isinstance(address.field(name), _Address) else _read(builder, at)


def _read(builder: Any, pointer: Any) -> Any:
    """Word by word and marked as constant, so that the compiler keeps only what is used."""
    kind = pointer.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(pointer)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = kind(ir.Undefined)
    for i in range(len(kind)):
        member = _read(builder, builder.gep(pointer, [_INDEX(0), _INDEX(i)]))
        value = builder.insert_value(value, member, i)
    return value


@unbox(_Address)  # type: ignore[untyped-decorator]
def _from_python(address: _Address, pinned: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(pinned, "address")
    pointer = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    return NativeValue(call.builder.bitcast(pointer, call.context.get_value_type(address)))


@intrinsic
def _copy(_typing: Any, memory: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> None:
        assert context.get_abi_sizeof(given[1].type) <= _MOST_BYTES
        data = context.make_array(memory)(context, builder, given[0]).data
        builder.store(given[1], builder.bitcast(data, given[1].type.as_pointer()))

    return types.none(memory, value), emit


@lean
def _write(memory: Array, value: Any) -> int:
    _copy(memory, value)  # type: ignore[call-arg]
    return memory.ctypes.data
