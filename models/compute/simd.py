"""Several floats as one value inside a kernel, held in vector registers.

LLVM vectorises a simple loop, but keeps no running sums across several loops in registers, and a
short loop of unknown length costs more in set-up than in arithmetic. These values take +, −, ×, ÷
with each other or with a number. `lanes` and `vectors` load and store them.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FAST = ("reassoc", "contract", "arcp", "afn", "nsz")


class Floats(types.Type):
    """The numba type of `width` floats."""

    def __init__(self, width: int) -> None:
        super().__init__(f"Floats{width}")
        self.machine = ir.VectorType(_FLOAT, width)

    def address(self, builder: Any, data: Any, row: Any) -> Any:
        """Where a row of this width starts in an array's data."""
        return builder.gep(builder.bitcast(data, self.machine.as_pointer()), [row])

    def everywhere(self, builder: Any, value: Any) -> Any:
        """A number in every lane. A value that is already this wide stays as it is."""
        if value.type == self.machine:
            return value
        first = builder.insert_element(self.machine(ir.Undefined), value, _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, self.machine.count)(None))


@register_model(Floats)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, floats: Floats) -> None:
        super().__init__(manager, floats, floats.machine)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=_FAST if result == _FLOAT else ())


def emit_prefetch(builder: Any, data: Any, byte: Any, writing: bool) -> None:
    """Start bringing the line at a byte of `data` into the cache."""
    at = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [byte])
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT(int(writing)), _INT(3), _INT(1))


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
