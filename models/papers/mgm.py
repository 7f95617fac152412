"""MGM on its own: places rank by where they lie among the user's centres."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from flaneur.models.algorithms.mgm import CENTRE_WIDTH, find_centres, log_probability
from flaneur.models.compute.jit import Array
from flaneur.models.papers.base import Choices, Model, Scorer
from flaneur.models.papers.data import Visits


class Centres(Model):
    """The settings of Algorithm 1 and Equation 2, for MGM and the models fused with it."""

    logarithmic = True

    radius_km: float = Field(default=1.0, gt=0)
    """d. The paper's 15 km makes a whole city one centre."""
    share: float = Field(default=0.02, gt=0, le=1)
    """θ."""
    alpha: float = Field(default=0.2, gt=0, le=1)

    def geography(self, visits: Visits) -> Scorer:
        """ln P(l | C_u)."""
        counts, lat, lon = visits.counts, visits.places.lat, visits.places.lon

        def score(users: Array, _day: int) -> Array:
            scores = np.empty((len(users), len(lat)), np.float32)
            centres = np.empty((int(1 / self.share), CENTRE_WIDTH), np.float32)
            for user, out in zip(users, scores, strict=True):
                pairs = slice(counts.indptr[user], counts.indptr[user + 1])
                places, times = counts.indices[pairs], counts.data[pairs].astype(np.int32)
                found = find_centres(
                    lat[places], lon[places], times, self.radius_km, self.share, centres
                )
                log_probability(centres[:found], self.alpha, lat, lon, out)
            return scores

        return score


class Mgm(Centres):
    """Equation 2."""

    title = "MGM"
    choices: ClassVar[Choices] = {"radius_km": (1.0, 15.0)}

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        return self.geography(visits)
