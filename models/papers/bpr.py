"""BPR, and the paper's two ways of adding geography to it."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from flaneur.models.algorithms import bpr_batch
from flaneur.models.algorithms.bpr import fuse
from flaneur.models.algorithms.negative_sampling import ANYWHERE, Nearby, find_nearby
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.papers.base import Choices, Model, Scorer, dot_products
from flaneur.models.papers.data import Visits
from flaneur.models.papers.mgm import Centres

_FAR = 100  # more than any two BPR scores differ by


class Bpr(Model):
    """Equation 19: a visited place should outrank any other."""

    title = "BPR"
    logarithmic = True
    choices: ClassVar[Choices] = {"regularisation": (0.03, 0.07)}

    epochs: int = Field(default=200, ge=1)
    rate: float = Field(default=bpr_batch.RATE, gt=0)
    regularisation: float = Field(default=bpr_batch.REGULARISATION, ge=0)

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        return self.taste(visits, factors, seed, ANYWHERE)

    def taste(self, visits: Visits, factors: int, seed: int, nearby: Nearby) -> Scorer:
        """Equation 12 with a place bias, trained against these negatives."""
        learnt = bpr_batch.fit(
            visits.counts.indptr,
            visits.counts.indices,
            len(visits.places),
            factors=factors,
            seed=seed,
            nearby=nearby,
            epochs=self.epochs,
            rate=self.rate,
            regularisation=self.regularisation,
        )
        return dot_products(*with_bias(learnt))


class Bprlr1(Bpr, Centres):
    """Equation 27: BPR's preference times MGM's probability."""

    title = "BPRLR1"
    choices: ClassVar[Choices] = {**Bpr.choices, "radius_km": (1.0, 15.0)}

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        taste, geography = super().learn(visits, factors, seed), self.geography(visits)
        return lambda users, day: fuse(taste(users, day), geography(users, day))  # type: ignore[arg-type, return-value]


class Bprlr2(Bpr):
    """Equation 28: a visited place should outrank the others near the user."""

    title = "BPRLR2"
    choices: ClassVar[Choices] = {**Bpr.choices, "nearby_km": (0.3, 15.0), "far_share": (0.3, 0.9)}

    nearby_km: float = Field(default=0.3, gt=0)
    far_share: float = Field(default=0.9, ge=0, le=1)

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        nearby = find_nearby(visits.places.lat, visits.places.lon, self.nearby_km, self.far_share)
        taste = self.taste(visits, factors, seed, nearby)

        def score(users: Array, day: int) -> Array:
            # Training says little about places outside the user's area, so they come last.
            scores, own = taste(users, day), visits.counts[users]
            _lower_far_places(own.indptr, own.indices, nearby, scores)
            return scores

        return score


def with_bias(learnt: bpr_batch.FittedFactors) -> tuple[Array, Array]:
    """Users' and places' vectors, one factor longer so that their product includes the bias."""
    ones = np.ones(len(learnt.users), np.float32)
    return np.column_stack([learnt.users, ones]), np.column_stack([learnt.places, learnt.bias])


@kernel
def _lower_far_places(starts: Array, places: Array, nearby: Nearby, scores: Array) -> None:
    for user in range(len(scores)):
        opened = np.zeros(len(nearby.order) + 1, np.int32)
        for pair in range(starts[user], starts[user + 1]):
            for band in range(3):
                start, length = nearby.runs[places[pair], band]
                opened[start] += 1
                opened[start + length] -= 1
        boxes = 0
        for at, place in enumerate(nearby.order):
            boxes += opened[at]
            if boxes == 0:
                scores[user, place] -= _FAR
