"""GeoMF (Lian 2014): weighted matrix factorisation plus each user's activity over a grid.

It minimises Σ W∘(R − PQᵀ − XYᵀ)² + γ(‖P‖² + ‖Q‖²) + λ‖X‖₁ with X ≥ 0. R marks the visited
pairs, W is 1 plus an `extra` weight on those, and Y holds the places' fixed influence areas.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from flaneur.models.compute.fast_math import f32, u64
from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.papers.base import Choices, Model, Scorer
from flaneur.models.papers.data import Visits
from flaneur.models.papers.influence import influence_areas
from flaneur.models.papers.pfm import products_at

Sparse = tuple[Array, Array, Array]
"""A CSR matrix as kernels take it: starts, columns and values."""

_SYSTEMS = 2**21  # floats of normal equations to hold at once


class GeoMf(Model):
    """Alternating least squares for P and Q, and projected gradient descent for X."""

    title = "GeoMF"
    choices: ClassVar[Choices] = {"confidence": (10.0, 30.0), "regularisation": (30.0, 100.0)}

    epochs: int = Field(default=6, ge=1)
    confidence: float = Field(default=30.0, gt=0)
    """A visited pair's extra weight is this times ln(1 + count)."""
    regularisation: float = Field(default=50.0, gt=0)
    """γ."""
    sparsity: float = Field(default=10.0, ge=0)
    """λ."""
    reach_km: float = Field(default=1.0, gt=0)

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        extra = self.confidence * visits.counts.log1p()
        y = influence_areas(visits.places, self.reach_km)
        x = visits.visited @ y  # users are active only in the cells that their places reach
        x.data[:] = 0
        q = 0.01 * np.random.default_rng(seed).standard_normal((y.shape[0], factors), np.float32)
        for _ in range(self.epochs):
            p, q = self.solve_factors(extra, q, x, y)
            self.descend_areas(extra, p, q, x, y, steps=4)
        x.eliminate_zeros()
        by_cell = y.T.tocsr()
        return lambda users, _day: p[users] @ q.T + (x[users] @ by_cell).toarray()

    def solve_factors(
        self, extra: csr_array, q: Array, x: csr_array, y: csr_array
    ) -> tuple[Array, Array]:
        """The best P given Q and X, and then the best Q given that P."""
        pulls = extra.copy()
        pulls.data = 1 + extra.data * (1 - _areas_at(_arrays(extra), _arrays(x), *_grid(y)))
        p = self._solve(extra, q, pulls @ q - x @ (y.T @ q))
        return p, self._solve(extra.T.tocsr(), p, pulls.T @ p - y @ (x.T @ p))

    def descend_areas(
        self, extra: csr_array, p: Array, q: Array, x: csr_array, y: csr_array, steps: int
    ) -> None:
        """Improve X in place. Half its gradient is X·YᵀWY − goal."""
        pulls = 1 + extra.data * (1 - products_at(extra.indptr, extra.indices, p, q))
        goal = -products_at(x.indptr, x.indices, p, y.T @ q) - f32(self.sparsity / 2)
        overlap = _arrays((y.T @ y).tocsr())
        _descend(_arrays(x), goal, _arrays(extra), pulls, overlap, *_grid(y), steps)

    def _solve(self, extra: csr_array, other: Array, sides: Array) -> Array:
        shared = other.T @ other + self.regularisation * np.eye(other.shape[1], dtype=np.float32)
        size = _SYSTEMS // shared.size + 1
        for start in range(0, len(sides), size):
            rows = slice(start, start + size)
            systems = np.tile(shared, (len(sides[rows]), 1, 1))
            _add_outer_products(_arrays(extra[rows]), other, systems)
            sides[rows] = np.linalg.solve(systems, sides[rows, :, None])[..., 0]
        return sides


def _arrays(matrix: csr_array) -> Sparse:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


def _grid(y: csr_array) -> tuple[Sparse, Array]:
    """Y, and a blank value for each cell."""
    return _arrays(y), np.zeros(y.shape[1], np.float32)


@inline
def _entries(matrix: Sparse, row: int) -> range:
    return range(matrix[0][u64(row)], matrix[0][u64(row + 1)])


@inline
def _row_dot(matrix: Sparse, row: int, dense: Array) -> float:
    total = f32(0)
    for entry in _entries(matrix, row):
        total += matrix[2][entry] * dense[matrix[1][entry]]
    return total


@inline
def _add_row(matrix: Sparse, row: int, times: float, dense: Array) -> None:
    for entry in _entries(matrix, row):
        dense[matrix[1][entry]] += times * matrix[2][entry]


@kernel
def _add_outer_products(extra: Sparse, other: Array, systems: Array) -> None:
    _, columns, weights = extra
    for row in range(len(systems)):
        for entry in _entries(extra, row):
            column = columns[entry]
            for a in range(other.shape[1]):
                scaled = weights[entry] * other[column, a]
                for b in range(other.shape[1]):
                    systems[row, a, b] += scaled * other[column, b]


@kernel
def _areas_at(pairs: Sparse, x: Sparse, y: Sparse, area: Array) -> Array:
    """XYᵀ at the visited pairs."""
    products = np.empty(len(pairs[1]), np.float32)
    for user in range(len(pairs[0]) - 1):
        _add_row(x, user, f32(1), area)
        for pair in _entries(pairs, user):
            products[pair] = _row_dot(y, pairs[1][pair], area)
        _add_row(x, user, f32(-1), area)
    return products


@kernel
def _descend(
    x: Sparse,
    goal: Array,
    extra: Sparse,
    pulls: Array,
    overlap: Sparse,
    y: Sparse,
    area: Array,
    steps: int,
) -> None:
    """Each cell's step is one over its row sum of YᵀWY, which can never overshoot."""
    _, cells, activity = x
    _, places, weights = extra
    sums, curvature = np.zeros_like(area), np.zeros_like(area)
    for user in range(len(x[0]) - 1):
        for pair in _entries(extra, user):
            _add_row(y, places[pair], pulls[pair], sums)
        for entry in _entries(x, user):
            goal[entry] += sums[cells[entry]]
            area[cells[entry]], sums[cells[entry]] = 1, 0
        for step in range(steps + 1):  # step 0 multiplies YᵀWY by ones, for the row sums
            for pair in _entries(extra, user):
                _add_row(y, places[pair], weights[pair] * _row_dot(y, places[pair], area), sums)
            for entry in _entries(x, user):
                sums[cells[entry]] += _row_dot(overlap, cells[entry], area)
            for entry in _entries(x, user):
                cell = cells[entry]
                if step == 0:
                    curvature[cell] = sums[cell]
                else:
                    slope = sums[cell] - goal[entry]
                    activity[entry] = max(activity[entry] - slope / curvature[cell], f32(0))
                area[cell], sums[cell] = activity[entry] if step < steps else 0, 0
