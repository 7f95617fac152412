"""`similar_to`: places like one other, by category, attributes, shared visitors and rhythm."""

import math

import numpy as np

from flaneur.models.compute.jit import Array, Direct, inline, lean
from flaneur.models.features.co_visits import RECENT_VISITORS
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.ranking.selection import DROPPED, are_twins
from flaneur.models.request import BLEND
from flaneur.models.retrieval.filters import AMONG, Condition
from flaneur.models.retrieval.quadtree import FIRST_CATEGORY
from flaneur.models.units import DAY, HOUR
from flaneur.models.users.summary import same_hour
from flaneur.models.workspace import Workspace

SAME_CATEGORY, SAME_GROUP, SAME_ROOT = 0.7, 1.5, 3.0
"""What each adds to a score. A place of the same category has all three."""
ATTRIBUTES, VISITORS, RHYTHM = 2.5, 0.6, 2.5
ORDINARY = 0.6
"""How much is kept of the ordinary score: nearness, popularity and the user's taste."""
MUCH_THE_SAME = 0.6
"""The cosine of two places' attributes from which they are called so."""
_FROM_GROUP, _FROM_ROOT, _BY_ATTRIBUTES = 150, 100, 30
_SEARCHED_WHOLE = 2000
"""A group with no more places than this is searched for like attributes, however rare."""
_MEAN_SAME_HOUR = 0.234


class Similarity(Adjustment):
    """A museum is like another at midnight too, so a guess that it is shut costs nothing."""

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
        own_trees = np.array(group, np.int64) + FIRST_CATEGORY
        if (
            self._row["attributes"]
            and pipeline.work.index.sizes[own_trees].sum() <= _SEARCHED_WHOLE
        ):
            alike = Condition(
                "similar_to", "attributes", AMONG, self._attributes > MUCH_THE_SAME / 2
            )
            pipeline.search(own_trees, _BY_ATTRIBUTES, also=alike)
        if own["root"] and taken < _FROM_GROUP + k:
            root = np.flatnonzero(traits["root"] == own["root"])
            taken += pipeline.search_categories(root, _FROM_ROOT + k)
        return wanted if taken < 2 * k else 0

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        changes = np.empty(new.stop - new.start, np.float32)
        _likeness(pipeline.pinned, self._place, self._attributes, pipeline.places[new], changes)
        scores = pipeline.scores[new]
        if pipeline.request.model == BLEND:
            changes += ORDINARY * pipeline.values("likely_shut")[new]
        return changes - (1 - ORDINARY) * scores

    def reason(self, pipeline: Pipeline, candidate: int) -> str | None:
        row, traits = self._places.rows[pipeline.places[candidate]], self._places.categories.traits
        if row["attributes"] and self._attributes[row["attributes"]] > MUCH_THE_SAME:
            return "offers much the same"
        own, other = self._row["category"], row["category"]
        if own and (own == other or 0 < traits["group"][own] == traits["group"][other]):
            return "the same kind of place"
        return None


@lean
def likeness(work: Workspace, place: int, attributes: Array, others: Array, out: Array) -> None:
    """The same place under another id is dropped."""
    own, rhythm = work.places[place], work.spare[0]
    traits, visitors = work.traits[own.category], work.state.recent_visitors
    count = _describe_rhythm(visitors[place], rhythm)
    for i, other in enumerate(others):
        row = work.places[other]
        value = ATTRIBUTES * attributes[row.attributes]
        value += SAME_CATEGORY * (0 < own.category == row.category)
        value += SAME_GROUP * (0 < traits.group == work.traits[row.category].group)
        value += SAME_ROOT * (0 < traits.root == work.traits[row.category].root)
        if own.category and not traits.group and own.category == row.category:
            value += SAME_GROUP + SAME_ROOT
        shared, alike, seen = 0, 0.0, 0
        while seen < RECENT_VISITORS and visitors[other, 0, seen]:
            for j in range(RECENT_VISITORS):
                shared += visitors[other, 0, seen] == visitors[place, 0, j]
            alike += rhythm[visitors[other, 1, seen] % DAY // HOUR]
            seen += 1
        # One visitor counts for nothing, since that would tell where or when they had been.
        value += VISITORS * math.log(max(shared, 1))
        fewer = min(count, seen)
        value += RHYTHM * alike / max(seen, 1) * max(fewer - 1, 0) / (fewer + 5)
        out[i] = DROPPED if are_twins(own, row) else value


@inline
def _describe_rhythm(visitors: Array, rhythm: Array) -> int:
    """How like each hour is to those of a place's latest visitors, less its mean over the day.

    Each visitor has one time there, so no account can bend it. Returns how many they are.
    """
    count = 0
    while count < RECENT_VISITORS and visitors[0, count]:
        count += 1
    for hour in range(24):
        rhythm[hour] = -_MEAN_SAME_HOUR
        for time in visitors[1, :count]:
            rhythm[hour] += same_hour(hour * HOUR + HOUR // 2 - time % DAY) / count
    return count


_likeness = Direct(likeness)


def similarity(question: Question, pipeline: Pipeline) -> Adjustment | None:
    return Similarity(pipeline, question.similar_to) if question.similar_to >= 0 else None
