"""A query's filters as conditions on the place table, and the trees that hold what can pass."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, lean
from flaneur.models.places.arrays import DESTINATION, ERRAND
from flaneur.models.places.table import Places
from flaneur.models.questions.question import Question, place_numbers
from flaneur.models.ranking.pipeline import NO_PLACES
from flaneur.models.request import NO_PLACE
from flaneur.models.retrieval import filters as f
from flaneur.models.retrieval.filters import Condition
from flaneur.models.retrieval.quadtree import DESTINATIONS, ERRANDS, FIRST_CATEGORY, Forest

COMMON_SHARE = 0.1
"""Categories that hold this share of all places are found sooner in the general trees."""

_DESTINATIONS, _EVERYTHING = np.array([DESTINATIONS]), np.array([DESTINATIONS, ERRANDS])
_NO_ERRANDS = Condition("intent", "kind", f.AT_MOST, DESTINATION)
_IN_RADIUS, _IN_DAY_TRIP = (
    Condition(name, "lat", f.IN_RADIUS) for name in ("radius_km", "too_far")
)
_OPEN = Condition("open", "hours", f.OPEN)


class Scope(NamedTuple):
    conditions: list[Condition]
    trees: Array
    barred: Array
    """Places that the query names, and that are not to be listed."""
    wanted: Array | None
    unwanted: Array | None
    """The categories that the filters name."""

    def allows(self, category: int) -> bool:
        is_wanted = self.wanted is None or category in self.wanted
        return is_wanted and (self.unwanted is None or category not in self.unwanted)


def scope_of(question: Question, places: Places, forest: Forest) -> Scope:
    """A new filter is one more condition here. The cheap ones come first."""
    query, request, area, conditions = question.query, question.request, question.area, []
    trees, with_errands = _EVERYTHING, request.checking_in or query.poi_ids is not None
    if question.similar_to >= 0:
        with_errands |= bool(places.rows["kind"][question.similar_to] == ERRAND)
    wanted = unwanted = None
    if query.categories:
        wanted = _categories_wanted(question, places, with_errands)
        conditions.append(
            Condition("categories", "category_set", f.AMONG, sets_with(places, wanted))
        )
        with_errands |= bool(places.categories.traits["errand"][wanted].any())
        if forest.sizes[wanted + FIRST_CATEGORY].sum() < COMMON_SHARE * forest.sizes[DESTINATIONS]:
            trees = wanted + FIRST_CATEGORY
    if not with_errands:
        conditions.append(_NO_ERRANDS)
        trees = _DESTINATIONS if trees is _EVERYTHING else trees
    if query.exclude_categories:
        unwanted = named_categories(question, places, query.exclude_categories)
        allowed = ~sets_with(places, unwanted)
        conditions.append(Condition("exclude_categories", "category_set", f.AMONG, allowed))
    if query.where:
        conditions.append(attributes_match(places, query.where))
    if area:
        conditions.append(Condition("city", "city", f.EQUALS, area.city))
        if len(area.towns):
            conditions.append(Condition("city", "town", f.AMONG, np.bincount(area.towns) > 0))
    if query.bbox:
        conditions.append(Condition("bbox", "lat", f.IN_BOX))
    if request.radius_km:
        conditions.append(_IN_RADIUS if query.radius_km else _IN_DAY_TRIP)
    if query.open == "known":
        conditions.append(Condition("open", "hours", f.AT_LEAST, 1))
    if query.open != "any" and len(places.hours) > 1:
        conditions.append(_OPEN)

    barred = [*{request.from_place, question.similar_to} - {NO_PLACE}]
    if query.exclude_poi_ids:
        barred += find_places(places, query.exclude_poi_ids).tolist()
    not_listed = np.array(barred, np.int32) if barred else NO_PLACES
    return Scope(conditions, trees, not_listed, wanted, unwanted)


def attributes_match(places: Places, where: dict[str, Any]) -> Condition:
    return Condition("where", "attributes", f.AMONG, places.attributes.matching(where))


def find_places(places: Places, poi_ids: list[str]) -> Array:
    """The numbers of those that are known."""
    found = place_numbers(places, poi_ids)
    return found[found >= 0]


def named_categories(question: Question, places: Places, names: list[str]) -> Array:
    """The categories at or below these names. A name that matches none gets a warning."""
    numbers, unmatched = places.categories.below(names)
    question.warnings += [f"no place has the category {name!r}" for name in unmatched[:20]]
    return np.array(numbers, np.int64)


def sets_with(places: Places, categories: Array) -> Array:
    """Marks the category sets that hold any of these categories."""
    counts, wanted = places.counts, np.zeros(len(places.categories.traits), np.bool_)
    wanted[categories] = True
    marked = np.zeros(len(counts.category_sets), np.bool_)
    mark_sets(counts.category_sets, counts.city_categories, wanted, marked)
    return marked


@lean
def mark_sets(category_sets: Array, city_categories: Array, wanted: Array, marked: Array) -> None:
    for i, category_set in enumerate(category_sets):
        for city_category in category_set[1 : 1 + category_set[0]]:
            marked[i] |= wanted[city_categories[city_category].category]


def _categories_wanted(question: Question, places: Places, with_errands: bool) -> Array:
    """Only a name that is itself an errand, or covers nothing else, brings errands back."""
    names, categories = question.query.categories or [], places.categories
    wanted, is_errand = named_categories(question, places, names), categories.traits["errand"]
    if with_errands or not is_errand[wanted].any():
        return wanted
    kept = set(wanted[~is_errand[wanted]].tolist())
    for name in set(names):
        below = list(categories.below([name]).numbers)
        if categories.is_errand(name) or is_errand[below].all():
            kept.update(below)
    return np.array(sorted(kept), np.int64)
