"""The user's taste for a place's category and its group in the tree, and BPR's score."""

from typing import Any

import numpy as np

from flaneur.models.algorithms import bpr
from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.simd import LANES, gather, larger, load, store
from flaneur.models.features.base import Family, Reason, smoothed
from flaneur.models.features.categories import GROUPS
from flaneur.models.units import HOUR
from flaneur.models.users import record as h
from flaneur.models.users.summary import WINDOW, fade, likeness_of_hour, visit_back
from flaneur.models.workspace import Workspace

TRIED_WINDOW = 256
"""How many of the user's latest new places make up their taste."""
_TASTE = np.dtype([(name, "<f4") for name in ("tried", "lately", "at_this_hour", "just_now")])

FAMILY = Family(
    logged=("taste", "recent_taste", "hourly_taste", "just_had", "group_taste", "group_just_had"),
    plain=("bpr",),
    helpers=("bpr_score", "tried"),
    scratch={
        "category_tastes": lambda sizes: np.zeros(sizes.categories, _TASTE),
        "group_tastes": lambda _: np.zeros(GROUPS, _TASTE),
    },
    reasons=(
        Reason(
            "matches your taste for {category}",
            ("taste", "recent_taste", "hourly_taste", "group_taste"),
            at_least={"taste": 1.3, "tried": 2},
            held_back="not to the user's taste",
        ),
    ),
)


@part
def prepare(work: Workspace, record: Array) -> None:
    """Count the user's visits by category and by group. Places with no category say nothing."""
    by_category, by_group = work.scratch.category_tastes, work.scratch.group_tastes
    for tastes in (by_category, by_group):
        for each in tastes:
            each.tried, each.lately, each.at_this_hour, each.just_now = 0, 0, 0, 0
    recency = f32(1)
    for back in range(min(work.user.visits, WINDOW)):
        place, ago = visit_back(work, record, back)
        category = work.places[place].category
        if category:
            by_category[category].lately += recency
            by_category[category].at_this_hour += likeness_of_hour(work.request.local, ago)
            by_category[category].just_now += fade(ago, 3 * HOUR)
            group = work.traits[category].group
            if group:
                by_group[group].just_now += fade(ago, 3 * HOUR)
        recency *= f32(0.93)
    for row in range(max(work.user.distinct - TRIED_WINDOW, 0), work.user.distinct):
        category = work.places[work.buffers.tally[row, h.PLACE]].category
        if category:
            by_category[category].tried += f32(1)
            group = work.traits[category].group
            if group:
                by_group[group].tried += f32(1)


@inline
def taste_for(work: Workspace, tried: Any, share: Any) -> Any:
    """The share of the user's places that are of a kind, against that kind's share for everyone."""
    places = min(work.user.distinct, TRIED_WINDOW) * work.context.has_categories
    return smoothed(tried / share, f32(places), f32(30))


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    about, place = work.candidates.about[first:], work.candidates.place[first:]
    by_category, by_group = work.scratch.category_tastes, work.scratch.group_tastes
    store(tile.tried, gather(by_category.tried, about.category))
    store(tile.taste, taste_for(work, load(tile.tried), load(tile.category_share)))
    store(tile.recent_taste, gather(by_category.lately, about.category) + 0.3)
    store(tile.hourly_taste, gather(by_category.at_this_hour, about.category) + 0.3)
    store(tile.just_had, gather(by_category.just_now, about.category) + 0.1)
    tried = gather(by_group.tried, about.group)
    store(tile.group_taste, taste_for(work, tried, load(tile.group_share)))
    store(tile.group_just_had, gather(by_group.just_now, about.group) + 0.1)

    factors, vector = work.factors, work.buffers.vector
    for lane in range(LANES):
        tile.bpr_score[lane] = bpr.score(vector, factors.vectors, factors.bias, place[lane])
    # The factors of a place with one visitor are that person's doing, so they count for nothing.
    others = larger(load(tile.visitors) - 2.0, 0)
    store(tile.bpr, load(tile.bpr_score) * others / (others + 2.0))
