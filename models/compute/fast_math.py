"""Logarithms, exponentials and random numbers that vectorise inside a kernel.

libm's `log` and `exp` are calls, which keep a loop scalar. These polynomials are good to about one
part in a million, which is all that float32 holds.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from flaneur.models.compute.jit import inline

# Kernels wrap constants in `f32`, since one bare Python float turns a whole loop into float64.
f32: Any = np.float32
i32: Any = np.int32
i64: Any = np.int64
u32: Any = np.uint32
u64: Any = np.uint64


def _reinterpret(source: Any, target: Any) -> Any:
    def typed(_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(typed)


_bits_of = _reinterpret(types.float32, types.int32)
_float_of = _reinterpret(types.int32, types.float32)


@inline
def log(x: float) -> float:
    """ln x for a positive x, from its exponent and the series for 2·atanh of its mantissa."""
    bits = _bits_of(f32(x))
    exponent = i32(i32(bits - i32(0x3F3504F3)) >> i32(23))  # leaves a mantissa in [√½, √2)
    mantissa = _float_of(i32(bits - i32(exponent << i32(23))))
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    series = f32(2) + s * s * (f32(2 / 3) + s * s * (f32(2 / 5) + s * s * f32(2 / 7)))
    return f32(exponent) * f32(0.6931471805599453) + s * series


@inline
def exp(x: float) -> float:
    """eˣ, held between e⁻⁸⁰ and e⁸⁰ so that it is never zero or infinite."""
    x = f32(x)
    x = x if x > f32(-80) else f32(-80)
    x = x if x < f32(80) else f32(80)
    exponent = np.floor(x * f32(1.4426950408889634) + f32(0.5))
    r = x - exponent * f32(0.6931471805599453)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    return series * _float_of(i32(i32(i32(exponent) + i32(127)) << i32(23)))


@inline
def mix(seed: int) -> int:
    """SplitMix64: 64 well-mixed bits from any integer. Feed it its own result for a sequence."""
    z = u64(seed) + u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@inline
def below(bits: int, limit: int) -> Any:
    """A whole number in [0, limit) from the top half of 64 random bits."""
    return np.int64(((u64(bits) >> u64(32)) * u64(limit)) >> u64(32))
