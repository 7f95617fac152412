"""Whole factor vectors as values inside a kernel, for the loops that training spends its time in.

The length is part of the type, so `u * keep + v * push` is a few instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute import simd
from flaneur.models.compute.jit import Array, inline
from flaneur.models.compute.simd import LINE


class Vectors(NamedTuple):
    """Rows of float32, padded with zeros to whole cache lines and aligned with them."""

    padded: Array
    lines: tuple[int, ...]
    """An item for each line of a row, since numba knows a tuple's length when it compiles."""


def random_vectors(random: np.random.Generator, rows: int, factors: int, norm: float) -> Vectors:
    """Gaussian vectors whose length is about `norm`."""
    lines = -(-factors // LINE)
    padded = simd.aligned_zeros(rows, lines * LINE)
    random.standard_normal(dtype=np.float32, out=padded)
    padded *= norm / factors**0.5
    padded[:, factors:] = 0
    return Vectors(padded, (0,) * lines)


@inline
def load(vectors: Vectors, row: int) -> Any:
    return simd.load_row(vectors.padded, row, vectors.lines)


@inline
def store(vectors: Vectors, row: int, vector: Any) -> None:
    simd.store_row(vectors.padded, row, vector)


@inline
def prefetch(vectors: Vectors, row: int) -> None:
    for line in range(len(vectors.lines)):
        simd.prefetch(vectors.padded, 4 * LINE * (np.int64(row) * len(vectors.lines) + line))


@inline
def dot(a: Any, b: Any) -> float:
    return simd.total(a * b)
