"""What each candidate would add to coverage, and the places that coverage wants but lacks."""

from flaneur.models.compute.fast_math import f32, i64, u64
from flaneur.models.compute.jit import part
from flaneur.models.places.slot_counts import cover_of, tfidf_weight
from flaneur.models.retrieval.best_first import Aim, Scene, holds, search

WEIGHT, BEST_COVER = 0, 1
"""The rows of `Slate.weight`."""


@part
def weigh_categories(scene: Scene) -> None:
    """Equation 6 for every category of the query's city."""
    counts, weight, slot = scene.counts, scene.slate.weight, u64(scene.portrait.sizes[0].slot)
    city_category = u64(counts.first_city_category[scene.request.city])
    while city_category:
        category = u64(counts.city_categories[city_category].category)
        weight[WEIGHT, category] = tfidf_weight(counts, city_category, slot)
        weight[BEST_COVER, category] = 0
        city_category = u64(counts.city_categories[city_category].next)


@part
def list_categories(scene: Scene, start: int) -> None:
    """Equation 5 for the candidates from `start` on. One in another city covers nothing."""
    counts, slate, sizes = scene.counts, scene.slate, scene.portrait.sizes[0]
    entry = u64(slate.starts[start])
    for i in range(u64(start), u64(sizes.candidates)):
        row = scene.places[slate.place[i]]
        category_set = counts.category_sets[u64(row.category_set)]
        for j in range(category_set[0]):
            city_category, cover = u64(category_set[1 + j]), f32(0)
            category = u64(counts.city_categories[city_category].category)
            if row.city == scene.request.city:
                cover = cover_of(counts, slate.place[i], city_category, sizes.slot)
            slate.category[entry], slate.cover[entry] = category, cover
            slate.weight[BEST_COVER, category] = max(slate.weight[BEST_COVER, category], cover)
            entry += u64(1)
        slate.starts[i + u64(1)] = entry


@part
def fill_gaps(scene: Scene, aim: Aim, least_gain: float) -> None:
    """Find a place for each category that could add this much and that no candidate covers."""
    request, filters, weight = scene.request, scene.filters, scene.slate.weight
    city_category = i64(scene.counts.first_city_category[request.city])
    while city_category:
        category = i64(scene.counts.city_categories[city_category].category)
        if (
            request.beta * weight[WEIGHT, category] > least_gain
            and weight[BEST_COVER, category] < 1
        ):
            wanted = holds(filters.categories, category) or not len(filters.categories)
            allowed = wanted and not holds(filters.not_categories, category)
            if allowed and not search(scene, category, aim, i64(1), city_category):
                search(scene, category, aim, i64(8), i64(0))
        city_category = scene.counts.city_categories[city_category].next
