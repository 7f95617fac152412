"""`boost`: factors that an app puts on the relevance of some places."""

import math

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
from flaneur.models.retrieval.filters import AMONG, Condition

_WANTED = 40
"""How many more candidates each boost brings, besides one for each pick."""


class Boosts(Adjustment):
    """Multiplies a place's relevance by the factor of each boost that it matches."""

    held_back = "not boosted as the listed places are"

    def __init__(self, question: Question, pipeline: Pipeline) -> None:
        places = self._places = pipeline.shared.places
        self._by_id: list[tuple[float, Array]] = []
        self._by_kind: list[tuple[float, Condition, Array | None]] = []
        """Each has a factor's logarithm and what matches, and last any categories that it names."""
        for boost in question.query.boost or ():
            amount = math.log(boost.factor)
            if boost.poi_ids is not None:
                self._by_id.append((amount, np.sort(find_places(places, boost.poi_ids))))
            elif boost.categories is not None:
                named = named_categories(question, places, boost.categories)
                matches = Condition("boost", "category_set", AMONG, sets_with(places, named))
                self._by_kind.append((amount, matches, named))
            else:
                self._by_kind.append((amount, attributes_match(places, boost.where or {}), None))

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        """Look for the places that gain: those raised, or all but those lowered."""
        more = _WANTED + pipeline.request.k
        for amount, which in self._by_id:
            if amount > 0:
                pipeline.offer(which)
            else:
                wanted += more
        for amount, matches, categories in self._by_kind:
            gains = matches.value if amount > 0 else ~matches.value
            if amount > 0 and categories is not None:
                pipeline.search_categories(categories, more)
            elif gains.any():
                pipeline.search(trees, more, also=matches._replace(value=gains))
        return wanted

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        return self.amounts(pipeline.places[new])

    def amounts(self, which: Array) -> Array:
        """The logarithm of each place's factor."""
        amounts = np.zeros(len(which), np.float32)
        for amount, ids in self._by_id:
            amounts[ids.searchsorted(which, "right") > ids.searchsorted(which)] += amount
        for amount, matches, _ in self._by_kind:
            amounts[matches.value[self._places.rows[matches.column][which]]] += amount
        return amounts


def boosts(question: Question, pipeline: Pipeline) -> Adjustment | None:
    return Boosts(question, pipeline) if question.query.boost else None
