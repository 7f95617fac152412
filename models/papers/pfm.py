"""The Poisson factor model, on its own and fused with MGM."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from flaneur.models.compute.jit import Array, kernel
from flaneur.models.papers.base import Choices, Model, Scorer, dot_products
from flaneur.models.papers.data import Visits
from flaneur.models.papers.mgm import Centres


class Pfm(Model):
    """Equation 9: counts are Poisson with mean U·L, and factors have Gamma priors."""

    title = "PFM"
    choices: ClassVar[Choices] = {"shape": (1.3, 3.0, 20.0)}

    epochs: int = Field(default=100, ge=1)
    shape: float = Field(default=2.0, gt=1)
    """Public code uses 20, a prior so strong that every user gets the popular places."""
    scale: float = Field(default=0.2, gt=0)

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        random, counts = np.random.default_rng(seed), visits.counts
        people, venues = (random.standard_gamma(1, (n, factors), np.float32) for n in counts.shape)
        by_place = counts.T.tocsr()
        for _ in range(self.epochs):
            people = self.ascend(counts, people, venues)
            venues = self.ascend(by_place, venues, people)
        return dot_products(people, venues)

    def ascend(self, counts: csr_array, own: Array, other: Array) -> Array:
        """One side's factors after a step up Ψ, of the length that keeps them positive.

        With c = Σ_j L_jk + 1/β, the gradient is Σ_j F_ij L_jk/(U·L)_ij + (α − 1)/U_ik − c, and the
        step's length is U_ik/c.
        """
        ratios = counts.copy()
        ratios.data /= products_at(counts.indptr, counts.indices, own, other)
        return (own * (ratios @ other) + self.shape - 1) / (other.sum(axis=0) + 1 / self.scale)


class Fmfmgm(Pfm, Centres):
    """Equation 10: PFM's expected count times MGM's probability."""

    title = "FMFMGM"
    choices: ClassVar[Choices] = {**Pfm.choices, "radius_km": (1.0, 15.0)}

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        taste, geography = super().learn(visits, factors, seed), self.geography(visits)
        return lambda users, day: np.log(taste(users, day)) + geography(users, day)


@kernel
def products_at(starts: Array, columns: Array, left: Array, right: Array) -> Array:
    """left · rightᵀ at the cells of a sparse matrix."""
    products = np.empty(len(columns), np.float32)
    for row in range(len(left)):
        for cell in range(starts[row], starts[row + 1]):
            total, column = np.float32(0), columns[cell]
            for f in range(left.shape[1]):
                total += left[row, f] * right[column, f]
            products[cell] = total
    return products
