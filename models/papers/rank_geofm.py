"""Rank-GeoFM (Li 2015): Equation 1, U¹·L_l + U²·Σ w L_l*, learnt by a ranking loss."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from flaneur.models.algorithms.bpr import surprise
from flaneur.models.compute.fast_math import below, f32, mix, u64
from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.compute.vectors import Vectors, dot, load, prefetch, random_vectors, store
from flaneur.models.papers.base import Choices, Model, Scorer, dot_products
from flaneur.models.papers.data import Places, Visits

MARGIN = 0.3
GEOGRAPHIC_NORM = 0.2
"""The longest that U² may be. U¹ and L may reach 1."""

_AHEAD = 8  # negatives between asking for a row and needing it


class Parts(NamedTuple):
    """The four kinds of vector in Equation 1."""

    tastes: Vectors
    areas: Vectors
    venues: Vectors
    surroundings: Vectors
    """Σ w L_l*, which holds still for an epoch."""


class RankGeoFm(Model):
    """Draws negatives until one outranks a visited place, and steps by the rank implied."""

    title = "Rank-GeoFM"
    choices: ClassVar[Choices] = {"rate": (0.007, 0.02)}

    epochs: int = Field(default=50, ge=1)
    rate: float = Field(default=0.01, gt=0)
    neighbours: int = Field(default=300, ge=1)
    draws: int = Field(default=1000, ge=1)
    """The most negatives to try for one step."""

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        random, counts = np.random.default_rng(seed), visits.counts
        sizes = np.repeat(counts.shape, 2)
        parts = Parts(*(random_vectors(random, int(rows), factors, 0.05) for rows in sizes))
        weights = neighbour_weights(visits.places, self.neighbours)
        pairs = counts.tocoo()
        for epoch in range(self.epochs):
            parts.surroundings.padded[:] = weights @ parts.venues.padded
            _epoch(
                parts,
                counts.indptr,
                pairs.row,
                pairs.col,
                pairs.data,
                random.permutation(pairs.nnz),
                self.rate * (1 - epoch / self.epochs),
                self.draws,
                u64(random.integers(2**63)),
            )
        return dot_products(
            np.hstack([parts.tastes.padded, parts.areas.padded]),
            np.hstack([parts.venues.padded, weights @ parts.venues.padded]),
        )


def neighbour_weights(places: Places, neighbours: int) -> csr_array:
    """Places by places: 1/(0.5 + km) for the nearest others, scaled so that rows sum to 1."""
    count = len(places)
    ranks = range(1, min(neighbours + 1, count) + 1)
    km, nearest = KDTree(places.points).query(places.points, k=list(ranks))
    weights = (nearest != np.arange(count)[:, None]) / (0.5 + km.astype(np.float32))
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    starts = np.arange(count + 1) * len(ranks)
    return csr_array((weights.ravel(), nearest.ravel(), starts), shape=(count, count))


@kernel
def _epoch(
    parts: Parts,
    starts: Array,
    users: Array,
    places: Array,
    counts: Array,
    order: Array,
    rate: float,
    draws: int,
    seed: int,
) -> None:
    tastes, areas, venues, surroundings = parts
    place_count = len(venues.padded)
    for pair in order:
        user, liked, bits = users[pair], places[pair], mix(seed + u64(pair))
        taste, area = load(tastes, user), load(areas, user)
        own = dot(taste, load(venues, liked)) + dot(area, load(surroundings, liked))
        for draw in range(min(draws, place_count)):
            coming = below(mix(bits + u64(draw + _AHEAD)), place_count)
            prefetch(venues, coming)
            prefetch(surroundings, coming)
            negative = below(mix(bits + u64(draw)), place_count)
            score = dot(taste, load(venues, negative)) + dot(area, load(surroundings, negative))
            if score + f32(MARGIN) > own:
                times = _count_at(places, counts, starts[user], starts[user + 1], negative)
                if times < counts[pair]:
                    # The harmonic number of the rank that this many draws imply.
                    weight = np.log(max((place_count - 1) // (draw + 1), 1) + 0.5) + np.euler_gamma
                    descend(parts, user, liked, negative, score + MARGIN - own, rate * weight)
                    break


@inline
def _count_at(places: Array, counts: Array, start: int, end: int, place: int) -> float:
    """A binary search of one user's places."""
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (middle, end) if places[middle] <= place else (start, middle)
    return counts[start] if places[start] == place else f32(0)


@kernel
def descend(parts: Parts, user: int, liked: int, negative: int, excess: float, rate: float) -> None:
    """A step down σ(excess), the negative's score plus the margin less the visited place's."""
    tastes, areas, venues, surroundings = parts
    push = f32(rate) * surprise(excess) * surprise(-excess)
    taste, good, bad = load(tastes, user), load(venues, liked), load(venues, negative)
    around = load(surroundings, liked) - load(surroundings, negative)
    _store_within(tastes, user, taste + (good - bad) * push, 1.0)
    _store_within(areas, user, load(areas, user) + around * push, GEOGRAPHIC_NORM)
    _store_within(venues, liked, good + taste * push, 1.0)
    _store_within(venues, negative, bad - taste * push, 1.0)


@inline
def _store_within(vectors: Vectors, row: int, vector: Array, norm: float) -> None:
    store(vectors, row, vector * min(f32(norm) / np.sqrt(dot(vector, vector) + f32(1e-20)), f32(1)))
