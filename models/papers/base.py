"""The interface of every batch model: settings that `fit` turns into something that ranks."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from flaneur.models.compute.jit import Array, kernel
from flaneur.models.papers.data import Visits

NO_PLACE = -1
_BLOCK_SCORES = 2**21

Choices = Mapping[str, Sequence[float]]
Scorer = Callable[[Array, int], Array]
"""From users and a day of the week to a new float32 array of users by places. Higher is better."""


class Model(BaseModel):
    """A model's settings. For example, `Bpr(epochs=20).fit(visits).recommend([0, 1], k=5)`."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    title: ClassVar[str]
    """What the papers call it."""
    logarithmic: ClassVar[bool] = False
    """Whether scores are the logarithms of odds or probabilities."""
    choices: ClassVar[Choices] = {}
    """Values worth comparing on validation data."""

    def fit(self, visits: Visits, factors: int = 30, seed: int = 0) -> "Fitted":
        """Learn from the visits. The same arguments give the same result."""
        scorer = self.learn(visits, factors, seed) if len(visits.user) else None
        return Fitted(visits, scorer, self.logarithmic)

    @abstractmethod
    def learn(self, visits: Visits, factors: int, seed: int) -> Scorer:
        """What each model adds to `fit`. There is at least one visit."""

    def variants(self) -> list[Self]:
        """These settings with every combination of `choices`."""
        updates = (dict(zip(self.choices, v, strict=True)) for v in product(*self.choices.values()))
        return [self.model_copy(update=update) for update in updates]


@dataclass(frozen=True)
class Fitted:
    """A model that has learnt. Users it knows nothing about get the most visited places."""

    visits: Visits
    scorer: Scorer | None
    logarithmic: bool

    def recommend(self, users: ArrayLike, k: int, day: int = 0) -> Array:
        """Each user's best k places that are new to them, then `NO_PLACE` if there are too few."""
        best = np.full((np.size(users), k), NO_PLACE, np.int32)
        done = 0
        for scores in self._scores(users, day):
            _top(scores, best[done : done + len(scores)])
            done += len(scores)
        return best

    def relevances(self, users: ArrayLike, day: int = 0) -> Iterator[tuple[Array, Array]]:
        """For each user, the places new to them and their relevance, from 0 to 1 for the best."""
        for scores in (row for block in self._scores(users, day) for row in block):
            places = np.flatnonzero(scores > -np.inf)
            scores = scores[places] - scores.max(initial=-1e30)
            spread = -scores.min(initial=-1e-30)
            yield places, np.exp(scores) if self.logarithmic else 1 + scores / spread

    def _scores(self, users: ArrayLike, day: int) -> Iterator[Array]:
        """Blocks of users by places, with minus infinity where the user has been."""
        numbers, counts = np.asarray(users, np.int64), self.visits.counts
        known = np.isin(numbers, np.flatnonzero(np.diff(counts.indptr)))
        visitors = np.bincount(counts.indices, minlength=counts.shape[1])
        size = _BLOCK_SCORES // (len(visitors) + 1) + 1
        for start in range(0, len(numbers), size):
            rows = np.flatnonzero(known[start : start + size])
            block = numbers[start : start + size]
            if self.scorer and len(rows) == len(block):
                scores = self.scorer(block, day)
            else:
                scores = np.tile(np.log1p(visitors, dtype=np.float32), (len(block), 1))
                if self.scorer and len(rows):
                    scores[rows] = self.scorer(block[rows], day)
            row, place = counts[block[rows]].nonzero()
            scores[rows[row], place] = -np.inf
            yield scores


def dot_products(people: Array, venues: Array) -> Scorer:
    """The scorer of a plain factor model (Equation 3)."""
    return lambda users, _day: people[users] @ venues.T


@kernel
def _top(scores: Array, best: Array) -> None:
    """Each row's highest columns, best first. Ties go to the lower column."""
    k = best.shape[1]
    values = np.empty(k, np.float32)
    for row in range(len(scores) if k else 0):
        for at in range(k):
            values[at] = -np.inf
        for place in range(scores.shape[1]):
            score, at = scores[row, place], k - 1
            if score > values[at]:
                while at > 0 and score > values[at - 1]:
                    values[at], best[row, at] = values[at - 1], best[row, at - 1]
                    at -= 1
                values[at], best[row, at] = score, place
