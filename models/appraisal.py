"""The coverage and diversity of a list that something else chose."""

import numpy as np

from flaneur.models import selection
from flaneur.models.counts import busy_slot, cover_of, weight_of
from flaneur.models.jit import Array, kernel
from flaneur.models.slate import Ask
from flaneur.models.state import Counts


@kernel
def appraise(ask: Ask, places: Array, counts: Counts, chosen: Array) -> tuple[float, float]:
    """Equations 3, 4 and 8 for the query's city and time."""
    slot = busy_slot(counts, ask.city, ask.local, ask.by_part)
    uncovered, coverage = np.ones(counts.cities.shape[1]), 0.0
    mains = np.full(len(chosen), selection.NO_CATEGORY, np.int32)
    for i, place in enumerate(chosen):
        profile = counts.profiles[places[place].profile]
        for j in range(profile[0], 0, -1):
            shelf = profile[j]
            mains[i] = category = counts.shelves[shelf].category
            if places[place].city == ask.city:
                gain = uncovered[category] * cover_of(counts, place, shelf, slot)
                coverage += weight_of(counts, shelf, slot) * gain
                uncovered[category] -= gain
    return coverage, selection.diversity(mains)
