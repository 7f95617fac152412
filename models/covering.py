"""What each candidate would add to coverage, and the places that coverage wants but lacks."""

from flaneur.models.counts import cover_of
from flaneur.models.coverage import category_weight
from flaneur.models.jit import part
from flaneur.models.numerics import f32, i64, u64
from flaneur.models.search import Aim, Scene, holds, search

WEIGHT, BEST_COVER = 0, 1
"""The rows of `Slate.weight`."""


@part
def weigh_categories(scene: Scene) -> None:
    """Equation 6 for every category of the query's city."""
    counts, weight, slot = scene.counts, scene.slate.weight, u64(scene.portrait.sizes[0].slot)
    checkins, all_cities = counts.city_checkins[scene.ask.city, slot], counts.all_cities[slot]
    shelf, cities, per_checkin = u64(counts.first_shelf[scene.ask.city]), 0, 0.0
    while shelf:
        category = u64(counts.shelves[shelf].category)
        if counts.checkins[slot, shelf] and counts.cities[slot, category] != cities:
            cities = counts.cities[slot, category]
            per_checkin = category_weight(1, checkins, cities, all_cities)
        weight[WEIGHT, category] = counts.checkins[slot, shelf] * per_checkin
        weight[BEST_COVER, category] = 0
        shelf = u64(counts.shelves[shelf].next)


@part
def list_categories(scene: Scene, start: int) -> None:
    """Equation 5 for the candidates from `start` on. One in another city covers nothing."""
    counts, slate, sizes = scene.counts, scene.slate, scene.portrait.sizes[0]
    entry = u64(slate.starts[start])
    for i in range(u64(start), u64(sizes.candidates)):
        row = scene.places[slate.place[i]]
        profile = counts.profiles[u64(row.profile)]
        for j in range(profile[0]):
            shelf, cover = u64(profile[1 + j]), f32(0)
            category = u64(counts.shelves[shelf].category)
            if row.city == scene.ask.city:
                cover = cover_of(counts, slate.place[i], shelf, sizes.slot)
            slate.category[entry], slate.cover[entry] = category, cover
            slate.weight[BEST_COVER, category] = max(slate.weight[BEST_COVER, category], cover)
            entry += u64(1)
        slate.starts[i + u64(1)] = entry


@part
def fill_gaps(scene: Scene, aim: Aim, least_gain: float) -> None:
    """Find a place for each category that could add this much and that no candidate covers."""
    ask, filters, weight = scene.ask, scene.filters, scene.slate.weight
    shelf = i64(scene.counts.first_shelf[ask.city])
    while shelf:
        category = i64(scene.counts.shelves[shelf].category)
        if ask.beta * weight[WEIGHT, category] > least_gain and weight[BEST_COVER, category] < 1:
            wanted = holds(filters.categories, category) or not len(filters.categories)
            allowed = wanted and not holds(filters.not_categories, category)
            if allowed and not search(scene, category, aim, i64(1), shelf):
                search(scene, category, aim, i64(8), i64(0))
        shelf = scene.counts.shelves[shelf].next
