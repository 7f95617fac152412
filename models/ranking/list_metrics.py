"""The coverage and diversity of a list that something other than `selection` chose."""

import numpy as np

from flaneur.models.algorithms import lc_poi
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.places.arrays import Counts
from flaneur.models.places.slot_counts import busy_slot, cover_of, tfidf_weight
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.request import Request


def list_metrics(pipeline: Pipeline, request: Request, places: Array) -> tuple[float, float]:
    """Equations 3, 4 and 8 for a request's city and time, as a reply would state them."""
    mains = pipeline.shared.places.rows["category"][places]
    mains[mains == 0] = lc_poi.NO_CATEGORY
    return float(_gains(pipeline, request, places, True).sum()), lc_poi.diversity(mains)


def standalone_coverage(pipeline: Pipeline, places: Array) -> Array:
    """What each place alone would cover, for the pipeline's last request."""
    return _gains(pipeline, pipeline.request, places, False)


def _gains(pipeline: Pipeline, request: Request, places: Array, in_turn: bool) -> Array:
    table, by_part = pipeline.shared.places, pipeline.shared.settings.slots == "part"
    moment = request.city, request.local, by_part
    return coverage_gains(table.rows, table.counts, *moment, places.astype(np.int32), in_turn)


@kernel
def coverage_gains(
    rows: Array, counts: Counts, city: int, local: int, by_part: bool, places: Array, in_turn: bool
) -> Array:
    slot = busy_slot(counts, city, local, by_part)
    uncovered, gains = np.ones(counts.cities.shape[1]), np.zeros(len(places))
    for i, place in enumerate(places):
        category_set = counts.category_sets[rows[place].category_set]
        for city_category in category_set[1 : 1 + category_set[0]]:
            about = counts.city_categories[city_category]
            if about.city == city:
                covered = uncovered[about.category] * cover_of(counts, place, city_category, slot)
                gains[i] += tfidf_weight(counts, city_category, slot) * covered
                uncovered[about.category] -= covered * in_turn
    return gains
