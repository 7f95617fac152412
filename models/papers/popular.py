"""The baseline that neither paper reports."""

import numpy as np

from flaneur.models.papers.base import Model, Scorer
from flaneur.models.papers.data import Visits


class Popular(Model):
    """Everyone gets the places with the most visitors."""

    title = "Popular"

    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        visitors = visits.visited.sum(axis=0)
        return lambda users, _day: np.tile(visitors, (len(users), 1))
