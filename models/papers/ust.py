"""UST (Yuan 2013), the relevance that Chen builds on: similar users, distance and the day."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, hstack

from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo.distance import east_scale, squared_km
from flaneur.models.papers.base import Choices, Model, Scorer
from flaneur.models.papers.data import DAYS, Visits, unit_rows

NEAREST_KM = 0.5
"""Shorter distances count as this, where the power law would head for infinity."""


class Ust(Model):
    """Chen's Equation 1: α × the collaborative score + (1 − α) × the spatial one, each 0 to 1."""

    title = "UST"
    choices: ClassVar[Choices] = {"alpha": (0.5, 0.7, 0.9, 1.0)}

    alpha: float = Field(default=0.7, ge=0, le=1)
    day_share: float = Field(default=0.5, ge=0, le=1)
    """How much of a place's popularity is the day's own, and not the whole week's."""

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        days = [visits.on(day) for day in range(DAYS)]
        likeness = day_likeness([day.visited for day in days])
        mixtures = likeness / likeness.sum(axis=1, keepdims=True)
        smoothed = [_mix([day.visited for day in days], shares) for shares in mixtures]
        profiles = unit_rows(hstack(smoothed, format="csr"))
        transposed = profiles.T.tocsr()
        popularity = [
            self.day_share * _shares(day) + (1 - self.day_share) * _shares(visits) for day in days
        ]
        exponent, lat, lon = power_law(visits, seed), visits.places.lat, visits.places.lon

        def score(users: Array, day: int) -> Array:
            similarity = (profiles[users] @ transposed).toarray()
            similarity[np.arange(len(users)), users] = 0
            collaborative = similarity @ _mix(smoothed, likeness[day])
            own = visits.visited[users]
            spatial = exponent * _log_distances(own.indptr, own.indices, lat, lon)
            spatial += np.log(popularity[day] + 1e-30)
            for scores in (collaborative, spatial):  # the user's own places would set the scale
                scores[own.nonzero()] = scores.min(axis=1).repeat(np.diff(own.indptr))
            spatial = np.exp(spatial - spatial.max(axis=1, keepdims=True))
            return self.alpha * _min_max(collaborative) + (1 - self.alpha) * _min_max(spatial)

        return score


def day_likeness(days: list[csr_array]) -> Array:
    """Days by days: the mean cosine between a user's places on one and on the other."""
    units = [unit_rows(day) for day in days]
    active = np.array([np.diff(day.indptr) > 0 for day in days], np.float32)
    cosines = np.array([[(a * b).sum() for b in units] for a in units])
    return np.maximum(cosines / np.maximum(active @ active.T, 1), np.eye(DAYS, dtype=np.float32))


def power_law(visits: Visits, seed: int) -> float:
    """The k of density ∝ distanceᵏ between two places of one user, by least squares on logs."""
    counts, points = visits.counts, visits.places.points
    user, place = counts.nonzero()
    partner = np.random.default_rng(seed).integers(counts.indptr[user], counts.indptr[user + 1])
    km = np.linalg.norm(points[place] - points[place[partner]], axis=1)
    edges = NEAREST_KM * 2 ** np.arange(0, 7.5, 0.5)
    density = np.histogram(km, edges)[0] / np.diff(edges)
    seen = density > 0
    if seen.sum() < 3:
        return -1.0
    return min(float(np.polyfit(np.log(edges[1:][seen]), np.log(density[seen]), 1)[0]), 0.0)


def _mix(days: list[csr_array], shares: Array) -> csr_array:
    return sum(share * day for share, day in zip(shares, days, strict=True))


def _shares(visits: Visits) -> Array:
    totals = visits.counts.sum(axis=0)
    return totals / max(totals.sum(), 1)


def _min_max(scores: Array) -> Array:
    scores = np.ascontiguousarray(scores - scores.min(axis=1, keepdims=True))
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30)


@kernel
def _log_distances(starts: Array, visited: Array, lat: Array, lon: Array) -> Array:
    """Users by places: Σ ln km to each place of the user's."""
    sums = np.zeros((len(starts) - 1, len(lat)), np.float32)
    for user in range(len(sums)):
        for pair in range(starts[user], starts[user + 1]):
            from_lat, from_lon = lat[visited[pair]], lon[visited[pair]]
            scale = east_scale(from_lat)
            for i in range(len(lat)):
                square = squared_km(lat[i], lon[i], from_lat, from_lon, scale)
                sums[user, i] += f32(0.5) * log(max(square, f32(NEAREST_KM**2)))
    return sums
