"""`similar_to`: places like one other, by category, attributes, shared visitors and rhythm."""

import math
from typing import Any

import numpy as np

from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, Direct, inline, lean
from flaneur.models.features.co_visits import RECENT_VISITORS
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.workspace import Workspace

SAME_CATEGORY, SAME_GROUP, SAME_ROOT = 0.7, 1.3, 3.0
"""What each adds to a score. A place of the same category has all three."""
ATTRIBUTES, VISITORS, RHYTHM = 2.5, 0.6, 1.5
_FROM_GROUP, _FROM_ROOT = 150, 100


class Similarity(Adjustment):
    """Adds to the ordinary score, which brings nearness, popularity and the user's own taste."""

    held_back = "less like the given place"

    def __init__(self, pipeline: Pipeline, place: int) -> None:
        places = self._places = pipeline.shared.places
        self._place, self._row = place, places.rows[place]
        self._attributes = places.attributes.similarity_to(self._row["attributes"])

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        category, traits = self._row["category"], self._places.categories.traits
        if not category:
            return wanted
        k, own = pipeline.request.k, traits[category]
        group = np.flatnonzero(traits["group"] == own["group"]) if own["group"] else [category]
        taken = pipeline.search_categories(group, _FROM_GROUP + k)
        if own["root"] and taken < _FROM_GROUP + k:
            root = np.flatnonzero(traits["root"] == own["root"])
            taken += pipeline.search_categories(root, _FROM_ROOT + k)
        return wanted if taken < 2 * k else 0

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        changes = np.empty(new.stop - new.start, np.float32)
        _likeness(pipeline.pinned, self._place, self._attributes, pipeline.places[new], changes)
        return changes

    def reason(self, pipeline: Pipeline, candidate: int) -> str | None:
        row, traits = self._places.rows[pipeline.places[candidate]], self._places.categories.traits
        if row["attributes"] and self._attributes[row["attributes"]] > 0.6:
            return "offers much the same"
        own, other = self._row["category"], row["category"]
        if own and (own == other or 0 < traits["group"][own] == traits["group"][other]):
            return "the same kind of place"
        return None


@lean
def likeness(work: Workspace, place: int, attributes: Array, others: Array, out: Array) -> None:
    own = work.places[place]
    traits, visitors = work.traits[own.category], work.state.recent_visitors
    for i, other in enumerate(others):
        row = work.places[other]
        value = ATTRIBUTES * attributes[row.attributes]
        value += SAME_CATEGORY * (0 < own.category == row.category)
        value += SAME_GROUP * (0 < traits.group == work.traits[row.category].group)
        value += SAME_ROOT * (0 < traits.root == work.traits[row.category].root)
        if own.category and not traits.group and own.category == row.category:
            value += SAME_GROUP + SAME_ROOT
        shared = 0
        for tag in visitors[place, 0]:
            for j in range(RECENT_VISITORS if tag else 0):
                shared += tag == visitors[other, 0, j]
        # One shared visitor counts for nothing, since that would tell where they had been.
        value += VISITORS * math.log(max(shared, 1))
        out[i] = value + RHYTHM * _same_rhythm(work, place, other)


@inline
def _same_rhythm(work: Workspace, place: int, other: Any) -> float:
    """The cosine of two places' check-ins by hour, less a half, drawn to 0 if either has few."""
    hours, product, own, theirs = work.counts.hours, 1e-9, 1e-9, 1e-9
    for hour in range(hours.shape[1]):
        a, b = f32(hours[place, hour]), f32(hours[other, hour])
        product, own, theirs = product + a * b, own + a * a, theirs + b * b
    visitors = min(work.state.popularity[place].visitors, work.state.popularity[other].visitors)
    return (product / math.sqrt(own * theirs) - 0.5) * max(visitors - 1, 0) / (visitors + 5)


_likeness = Direct(likeness)


def similarity(question: Question, pipeline: Pipeline) -> Adjustment | None:
    return Similarity(pipeline, question.similar_to) if question.similar_to >= 0 else None
