"""Probabilistic matrix factorisation, without and with friends."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, diags_array
from scipy.special import expit

from flaneur.models.algorithms.bpr import surprise
from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.compute.vectors import Vectors, dot, load, random_vectors, store
from flaneur.models.papers.base import Choices, Model, Scorer, dot_products
from flaneur.models.papers.data import Visits, unit_rows


class Pmf(Model):
    """Equation 7: fit g(U·L) to g(F) on the visited pairs, and on as many others with F = 0."""

    title = "PMF"
    choices: ClassVar[Choices] = {"regularisation": (0.002, 0.005)}

    epochs: int = Field(default=60, ge=1)
    rate: float = Field(default=2.0, gt=0)
    regularisation: float = Field(default=0.004, ge=0)

    def smoothing(self, visits: Visits) -> csr_array | None:
        """The matrix S of a further penalty tr(UᵀSU), if there is one."""
        return None

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        random, pairs = np.random.default_rng(seed), visits.counts.tocoo()
        people, venues = (random_vectors(random, rows, factors, 0.1) for rows in pairs.shape)
        smoothing = self.smoothing(visits)
        users, targets = np.tile(pairs.row, 2), expit(np.append(pairs.data, 0 * pairs.data))
        for epoch in range(self.epochs):
            rate = self.rate * (1 - epoch / self.epochs)
            others = random.integers(len(visits.places), size=pairs.nnz, dtype=np.int32)
            unvisited = visits.counts[pairs.row, others] == 0
            order = random.permutation(np.flatnonzero(np.append(pairs.data, unvisited)))
            cells = users[order], np.append(pairs.col, others)[order], targets[order]
            descend(people, venues, *cells, rate, self.regularisation)
            if smoothing is not None:
                # Damped, so that someone with many friends does not overshoot them all.
                damping = 1 + 2 * rate * smoothing.diagonal()[:, None]
                people.padded[:] -= 2 * rate * (smoothing @ people.padded) / damping
        return dot_products(people.padded, venues.padded)


class Pmfsr(Pmf):
    """Equation 8: PMF, plus β Σ Sim(i, f)·‖U_i − U_f‖², where Sim is the cosine of their places."""

    title = "PMFSR"
    choices: ClassVar[Choices] = {**Pmf.choices, "social": (0.01, 0.1)}

    social: float = Field(default=0.01, ge=0)
    """The paper's β."""

    def smoothing(self, visits: Visits) -> csr_array | None:
        if visits.friends is None:
            return None
        user, friend = visits.friends.nonzero()
        tastes = unit_rows(visits.visited)
        cosines = (tastes[user] * tastes[friend]).sum(axis=1)
        similarity = csr_array((cosines, (user, friend)), shape=visits.friends.shape)
        return 2 * self.social * (diags_array(similarity.sum(axis=1)) - similarity).tocsr()


@kernel
def descend(
    people: Vectors,
    venues: Vectors,
    users: Array,
    places: Array,
    targets: Array,
    rate: float,
    regularisation: float,
) -> None:
    """For each cell, a step down (target − g(U·L))² + λ(‖U‖² + ‖L‖²)."""
    keep = f32(1 - 2 * rate * regularisation)
    for cell in range(len(users)):
        u, v = load(people, users[cell]), load(venues, places[cell])
        guess = surprise(-dot(u, v))
        push = f32(2 * rate) * (targets[cell] - guess) * guess * (f32(1) - guess)
        store(people, users[cell], u * keep + v * push)
        store(venues, places[cell], v * keep + u * push)
