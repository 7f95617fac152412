"""Stated tastes: they make a new user's list personal, and yield to what the user then does."""

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.feedback import strengths
from flaneur.models.feedback.opinions import main_category
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.conditions import sets_with
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.retrieval.filters import AMONG, Condition

LEAD = 0.5
"""How far ahead of all other places the best of each stated category starts."""
_WANTED, _LEAST_WANTED = 100, 4


class Unwanted(Adjustment):
    """The categories that the user says they do not want."""

    def __init__(self, pipeline: Pipeline, names: list[str]) -> None:
        places = pipeline.shared.places
        allowed = ~sets_with(places, np.array(places.categories.below(names).numbers, np.int64))
        self.conditions = (Condition("tastes", "category_set", AMONG, allowed),)


class Stated(Adjustment):
    """Lifts the categories that the user says they like, and one place of each into the list."""

    held_back = "not among the user's stated tastes"

    def __init__(self, pipeline: Pipeline, names: list[str], evidence: int) -> None:
        places = pipeline.shared.places
        below = (places.categories.below([name]).numbers for name in dict.fromkeys(names))
        self._categories = [np.array(numbers, np.int64) for numbers in below if numbers]
        self._sets = np.zeros((len(self._categories), len(places.counts.category_sets)), np.bool_)
        for marks, categories in zip(self._sets, self._categories, strict=True):
            marks[:] = sets_with(places, categories)
        self._left = strengths.STATED_YIELDS / (strengths.STATED_YIELDS + evidence)

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        for categories in self._categories:
            pipeline.search_categories(categories, _LEAST_WANTED + _WANTED // len(self._categories))
        return wanted

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        matches = self._sets[:, pipeline.work.places["category_set"][pipeline.places[new]]]
        change = np.where(matches.any(axis=0), strengths.STATED * self._left, 0).astype(np.float32)
        if new.start == 0 and len(matches := matches[matches.any(axis=1)]):
            scores = pipeline.scores[new] + change
            best = np.where(matches, scores, -np.inf).argmax(axis=1)
            change[best] += (scores.max() + LEAD - scores[best]) * self._left**4
        return change

    def reason(self, pipeline: Pipeline, candidate: int) -> str | None:
        place = pipeline.places[candidate]
        is_stated = self._sets[:, pipeline.work.places["category_set"][place]].any()
        return (
            "a kind of place you said you like"
            if is_stated and main_category(pipeline, place)
            else None
        )
