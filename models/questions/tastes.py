"""Tastes for categories, where nothing else is known or may be used: a traveller, and a group.

The ranker gives taste little weight, since at home a user's areas and peers say more.
"""

import numpy as np

from flaneur.models.compute.jit import Array, Direct, lean
from flaneur.models.features.categories import GROUPS
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.request import BLEND
from flaneur.models.users import record as h
from flaneur.models.workspace import Workspace

STRENGTH = 2.0
"""A category that is tried twice as often as usual has 2 to this power times the relevance."""
PRIOR = 2.0
"""Places of a kind that a user is taken to have tried, and to have been expected to."""
SETTLING_IN = 5
"""After this many places in a new city, half the traveller's adjustment is left."""
_FAVOURITES, _WANTED = 8, 80


class Tastes(Adjustment):
    """`lifts` is by category."""

    def __init__(self, lifts: Array, whose: str) -> None:
        self._lifts, self.held_back = lifts, f"not to {whose} taste"

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        favourites = np.argsort(-self._lifts)[:_FAVOURITES]
        pipeline.search_categories(favourites[self._lifts[favourites] > 0], _WANTED)
        return wanted

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        return self._lifts[pipeline.work.candidates.about["category"][new]]


def traveller(question: Question, pipeline: Pipeline) -> Adjustment | None:
    request, user = question.request, pipeline.work.user
    if not (distant := user["distant"]) or request.checking_in or request.model != BLEND:
        return None
    if distant < (local := user["recent"] - distant):
        return None
    lifts = _from_visits(pipeline, [question.record or h.BLANK], sensitive=True)[0]
    return Tastes(STRENGTH * SETTLING_IN / (SETTLING_IN + local) * lifts, "the user's")


def group(question: Question, pipeline: Pipeline) -> Adjustment | None:
    """Half by the members' mean taste and half by the least keen one's, so that it suits all."""
    if not (members := question.query.user_ids):
        return None
    records = [question.records.get(user) or h.BLANK for user in sorted(set(members))]
    lifts = _from_visits(pipeline, records, sensitive=False)
    # A member with only sensitive visits must be no different from one with none.
    if not len(lifts := lifts[lifts.any(axis=1)]):
        return None
    return Tastes(STRENGTH * (lifts.mean(axis=0) + lifts.min(axis=0)) / 2, "the group's")


def _from_visits(pipeline: Pipeline, records: list[bytes], sensitive: bool) -> Array:
    tried = np.zeros((len(records), len(pipeline.work.traits)), np.float32)
    by_group = np.zeros((len(records), GROUPS), np.float32)
    for record, own, groups in zip(records, tried, by_group, strict=True):
        _count_tried(pipeline.pinned, np.frombuffer(record, np.int32), sensitive, own, groups)
    return log_lifts(pipeline, tried, by_group, sensitive)


def log_lifts(pipeline: Pipeline, tried: Array, by_group: Array, sensitive: bool) -> Array:
    """[user, category]: ln of how much more than usual each tries the category and its group."""
    traits, totals = pipeline.work.traits, pipeline.work.state.category_totals["visitors"]
    counted = ~(traits["errand"] | traits["private"] | (traits["sensitive"] & (not sensitive)))
    counted[0] = False
    share = np.zeros(len(traits), np.float32)
    share[: len(totals)] = totals[: len(traits)]
    share = share * counted / max((share * counted).sum(), 1)
    group_share = np.bincount(traits["group"], share, GROUPS).astype(np.float32)
    places = tried.sum(axis=1, keepdims=True)
    own = np.log((tried + PRIOR) / (places * share + PRIOR))
    wider = np.log((by_group + PRIOR) / (places * group_share + PRIOR))[:, traits["group"]]
    return np.where(traits["group"] > 0, (own + 2 * wider) / 3, own) * counted


@lean
def count_tried(work: Workspace, record: Array, sensitive: bool, own: Array, groups: Array) -> None:
    """Count a user's distinct destinations by category and by group."""
    buffers, counts = work.member_buffers, work.counts
    for row in range(h.tally_all(buffers, record)):
        place = work.places[buffers.tally[row, h.PLACE]]
        category_set, left_out = counts.category_sets[place.category_set], not place.category
        for city_category in category_set[1 : 1 + category_set[0]]:
            traits = work.traits[counts.city_categories[city_category].category]
            left_out |= traits.private or (traits.sensitive and not sensitive)
        if not (left_out or work.traits[place.category].errand):
            own[place.category] += 1
            groups[work.traits[place.category].group] += 1


_count_tried = Direct(count_tried)
