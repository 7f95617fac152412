"""Places that were shown and ignored give way, and recover with time."""

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.feedback import strengths
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import place_numbers
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.units import DAY
from flaneur.models.users.activity import Activity


class Fatigue(Adjustment):
    """penalty = FATIGUE × (Σ 2^(−age / RECOVERY))³, over the days that a place was shown on."""

    held_back = "shown lately and ignored"

    def __init__(self, pipeline: Pipeline, activity: Activity, heeded: Array) -> None:
        """`heeded` are the places that the user has been to, liked, saved or clicked."""
        request, lists = pipeline.request, activity.rows("shown")
        places = place_numbers(pipeline.shared.places, [each for row in lists for each in row[2]])
        times = np.repeat([row[0] for row in lists], [len(row[2]) for row in lists])
        days = (times + request.local - request.time) // DAY
        _, once = np.unique(days << 32 | places + 1, return_index=True)
        faded = 2.0 ** (np.minimum(times[once] - request.time, 0) / strengths.RECOVERY)
        self._places, which = np.unique(places[once], return_inverse=True)
        penalty = strengths.FATIGUE * np.bincount(which, faded) ** 3
        self._penalty = penalty.clip(max=strengths.MOST_FATIGUE) * ~np.isin(self._places, heeded)

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        places = pipeline.places[new].astype(np.int32)
        at = self._places.searchsorted(places).clip(max=len(self._places) - 1)
        return np.where(self._places[at] == places, -self._penalty[at], 0).astype(np.float32)
