"""LC-POI over the scored candidates, and the categories that coverage wants but lacks.

Variety counts by group in the category tree, so that Bar, Pub and Sports Bar are one flavour. A
candidate's entries for `lc_poi` therefore start with one for its group, which covers nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.algorithms import lc_poi
from flaneur.models.algorithms.coverage import category_weight
from flaneur.models.compute.fast_math import exp, f32, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.features.categories import GROUPS
from flaneur.models.geo.distance import east_scale, squared_km
from flaneur.models.limits import MAX_RERANKED
from flaneur.models.places.slot_counts import cover_of
from flaneur.models.workspace import Workspace

DROPPED = -np.inf
"""The score of a candidate that may not be picked after all."""
SAME_SPOT_KM = 0.05
"""Two places with one name that are this close are one place under two ids."""


class Selection(NamedTuple):
    weight: Array  # [category, and then group]: Equation 6
    best_cover: Array  # [category]: over the candidates
    chosen: Array  # [pick]: the candidate
    gains: Array  # [pick]: what it adds to the coverage
    gaps: Array  # categories of the city that no candidate covers
    mains: Array
    picks: Array  # [pick]: what the reply needs


PICK = np.dtype(
    [(name, "<i4") for name in ("place", "lat", "lon", "hours", "attributes")]
    + [("reasons", "<i4")]  # a byte each, the strongest lowest
    + [(name, "<f8") for name in ("km", "relevance", "gain")]
    + [("open_until", "<i8")]
)


def new_selection(categories: int) -> Selection:
    return Selection(
        weight=np.zeros(categories + GROUPS, np.float32),
        best_cover=np.zeros(categories, np.float32),
        chosen=np.zeros(MAX_RERANKED, np.int32),
        gains=np.zeros(MAX_RERANKED, np.float32),
        gaps=np.zeros(categories, np.int64),
        mains=np.zeros(MAX_RERANKED, np.int32),
        picks=np.zeros(MAX_RERANKED, PICK),
    )


@lean
def select(work: Workspace, drop_twins: bool) -> tuple[int, float, float, int]:
    """Choose the list. Returns its length, score and coverage, and how many `gaps` there are."""
    request, selection, candidates = work.request, work.selection, work.candidates
    if not work.progress.scored:
        return 0, 0.0, 0.0, 0
    _list_categories(work)
    relevance = candidates.relevance[: work.progress.scored]
    while True:
        _set_relevance(candidates.score, relevance)
        count, score, coverage = lc_poi.pruned_lazy_greedy(
            *(
                relevance,
                candidates.starts,
                candidates.category,
                candidates.cover,
                selection.weight,
            ),
            *(request.k, request.beta, request.variety, selection.chosen, selection.gains),
        )
        if not (drop_twins and _drop_twins(work, count)):
            break
    return (
        count,
        score,
        coverage,
        _find_gaps(work) if request.beta and request.city and count == request.k else 0,
    )


@inline
def _set_relevance(scores: Array, relevance: Array) -> None:
    best = f32(DROPPED)
    for i in range(len(relevance)):
        best = max(best, scores[i])
    for i in range(len(relevance)):
        relevance[i] = f32(-1) if scores[i] == DROPPED else exp(scores[i] - best)


@inline
def _weigh_categories(work: Workspace) -> None:
    """Equation 6. Most categories are in as many cities as the one before, and share its IDF."""
    counts, city, slot = work.counts, work.request.city, u64(work.progress.slot)
    checkins, all_cities = counts.city_checkins[city, slot], counts.all_cities[slot]
    city_category, cities, per_checkin = (
        u64(counts.first_city_category[city] if city else 0),
        0,
        0.0,
    )
    while city_category:
        about = counts.city_categories[city_category]
        own = 0 if about.errand else counts.checkins[slot, city_category]
        if own and counts.cities[slot, about.category] != cities:
            cities = counts.cities[slot, about.category]
            per_checkin = category_weight(1, checkins, cities, all_cities)
        work.selection.weight[about.category], city_category = own * per_checkin, u64(about.next)


@part
def _list_categories(work: Workspace) -> None:
    """Equation 5. A place in another city covers nothing."""
    counts, candidates, best_cover = work.counts, work.candidates, work.selection.best_cover
    city, slot, entry = work.request.city, work.progress.slot, u64(0)
    _weigh_categories(work)
    for category in range(len(best_cover)):
        best_cover[category] = 0
    for i in range(u64(work.progress.scored)):
        place, group = candidates.place[i], candidates.about[i].group
        if group:
            candidates.category[entry], candidates.cover[entry] = len(best_cover) + group, 0
            entry += u64(1)
        row = work.places[place]
        category_set = counts.category_sets[u64(row.category_set)]
        for j in range(category_set[0]):
            city_category = u64(category_set[1 + j])
            category = u64(counts.city_categories[city_category].category)
            is_counted = city and counts.city_categories[city_category].city == city
            cover = cover_of(counts, place, city_category, slot) if is_counted else f32(0)
            candidates.category[entry], candidates.cover[entry] = category, cover
            best_cover[category] = max(best_cover[category], cover)
            entry += u64(1)
        candidates.starts[i + u64(1)] = entry


@inline
def are_twins(one: Any, other: Any) -> bool:
    """Whether two rows of the place table have one name and position."""
    if not one.name_key or one.name_key != other.name_key:
        return False
    apart = squared_km(one.lat, one.lon, other.lat, other.lon, east_scale(one.lat))
    return apart < SAME_SPOT_KM**2


@part
def _drop_twins(work: Workspace, count: int) -> bool:
    """Where a pick has a twin in the list, drop all its twins. Returns whether any was."""
    place, chosen, keys = work.candidates.place, work.selection.chosen, work.selection.mains
    for n in range(count):
        keys[n] = work.places[place[chosen[n]]].name_key
    found = False
    for n in range(count):
        kept, is_doubled = work.places[place[chosen[n]]], False
        if not keys[n] or work.candidates.score[chosen[n]] == DROPPED:
            continue
        for later in range(n + 1, count):
            if keys[later] == keys[n] and are_twins(kept, work.places[place[chosen[later]]]):
                is_doubled = found = True
        for i in range(work.progress.scored if is_doubled else 0):
            if i != chosen[n] and are_twins(kept, work.places[place[i]]):
                work.candidates.score[i] = DROPPED
    return found


@part
def _find_gaps(work: Workspace) -> int:
    """List the categories that could add more than the last pick did, and that are not covered."""
    request, selection, last = work.request, work.selection, work.request.k - 1
    relevance = work.candidates.relevance[selection.chosen[last]] * (1 - request.variety)
    least_gain = (1 - request.beta) * relevance + request.beta * selection.gains[last]
    city_category, gaps = work.counts.first_city_category[request.city], 0
    while city_category:
        category = work.counts.city_categories[city_category].category
        if request.beta * selection.weight[category] > least_gain:
            selection.gaps[gaps] = city_category
            gaps += selection.best_cover[category] < 1
        city_category = work.counts.city_categories[city_category].next
    return gaps
