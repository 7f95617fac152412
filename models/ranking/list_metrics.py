"""The coverage and diversity of a list that something else chose."""

import numpy as np

from flaneur.models.algorithms import lc_poi
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.places.arrays import Counts
from flaneur.models.places.slot_counts import busy_slot, cover_of, tfidf_weight
from flaneur.models.ranking.workspace import Request


@kernel
def appraise(request: Request, places: Array, counts: Counts, chosen: Array) -> tuple[float, float]:
    """Equations 3, 4 and 8 for the query's city and time."""
    slot = busy_slot(counts, request.city, request.local, request.by_part)
    uncovered, coverage = np.ones(counts.cities.shape[1]), 0.0
    mains = np.full(len(chosen), lc_poi.NO_CATEGORY, np.int32)
    for i, place in enumerate(chosen):
        category_set = counts.category_sets[places[place].category_set]
        for j in range(category_set[0], 0, -1):
            city_category = category_set[j]
            mains[i] = category = counts.city_categories[city_category].category
            if places[place].city == request.city:
                gain = uncovered[category] * cover_of(counts, place, city_category, slot)
                coverage += tfidf_weight(counts, city_category, slot) * gain
                uncovered[category] -= gain
    return coverage, lc_poi.diversity(mains)
