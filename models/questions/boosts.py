"""`boost`: an app's own thumb on the scale."""

import math
from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.conditions import (
    attributes_match,
    find_places,
    named_categories,
    sets_with,
)
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline

_WANTED = 40
"""How many more candidates each raised kind of place gets, besides one for each pick."""


class Boosts(Adjustment):
    """Multiplies a place's relevance by the factor of each boost that it matches."""

    held_back = "not boosted as the listed places are"

    def __init__(self, question: Question, pipeline: Pipeline) -> None:
        self._places, self._question = pipeline.shared.places, question
        self._targets: list[tuple[float, str | None, Any]] = []
        """For each boost: its logarithm, the column it reads (or none), and what matches."""
        target: tuple[str | None, Any]
        for boost in question.query.boost or ():
            if boost.poi_ids is not None:
                target = None, np.sort(find_places(self._places, boost.poi_ids))
            elif boost.categories is not None:
                target = "category_set", named_categories(question, self._places, boost.categories)
            else:
                target = "attributes", attributes_match(self._places, boost.where or {})
            self._targets.append((math.log(boost.factor), target[0], target[1]))

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        more = _WANTED + pipeline.request.k
        for amount, column, target in self._targets:
            if amount <= 0:
                wanted += more
            elif column is None:
                pipeline.offer(target)
            elif column == "category_set":
                pipeline.search_categories(target, more)
            else:
                pipeline.search(trees, more, also=target)
        return wanted

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        return self.amounts(pipeline.places[new])

    def amounts(self, which: Array) -> Array:
        """The logarithm of each place's factor."""
        amounts = np.zeros(len(which), np.float32)
        for amount, column, target in self._targets:
            if column is None:
                matched = target.searchsorted(which, "right") > target.searchsorted(which)
            else:
                marks = (
                    sets_with(self._places, target) if column == "category_set" else target.value
                )
                matched = marks[self._places.rows[column][which]]
            amounts[matched] += amount
        return amounts


def boosts(question: Question, pipeline: Pipeline) -> Adjustment | None:
    return Boosts(question, pipeline) if question.query.boost else None
