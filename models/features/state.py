"""What the features remember."""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.places.arrays import CATEGORY_ROWS

CALLERS = 16
LINKS = 16
STOPS = 12
COMPANIONS = 6
LATEST = 64
TRAIL_WAYS = 4
TRAIL_ROWS = 2**17
"""Trails are kept for about this many of the most recently active users."""
TRIES, FINDS, CALLS, REACH = range(24, 28)
"""A category's first visits, places and check-ins, and the sum of its places' `draw`."""


class Traces(NamedTuple):
    """Who went where lately. Users appear as 32-bit tags, and lists run from newest to oldest."""

    callers: Array  # [place, (tag, time), CALLERS]
    links: Array  # [place, (went to, came from), LINKS]: place + 1
    moves: Array  # [(all, to a new place), genre, next genre], with totals in `moves_from`
    moves_from: Array
    tries: Array  # [row, genre]: first visits by solar hour, then the totals that `TRIES` names
    latest: Array  # [city, LATEST]: place + 1 of first visits
    city_clock: Array  # [city]: the time of its newest check-in
    tags: Array  # [trail]
    stops: Array  # [trail, (place + 1, time), STOPS]
    companions: Array  # [trail, (tag, meetings), COMPANIONS]


def no_traces() -> Traces:
    return Traces(
        callers=np.zeros((1, 2, CALLERS), np.uint32),
        links=np.zeros((1, 2, LINKS), np.uint32),
        moves=np.zeros((2, CATEGORY_ROWS, CATEGORY_ROWS), np.uint32),
        moves_from=np.zeros((2, CATEGORY_ROWS), np.uint32),
        tries=np.zeros((REACH + 1, CATEGORY_ROWS)),
        latest=np.zeros((1, LATEST), np.uint32),
        city_clock=np.zeros(1, np.uint32),
        tags=np.zeros(TRAIL_ROWS, np.uint32),
        stops=np.zeros((TRAIL_ROWS, 2, STOPS), np.uint32),
        companions=np.zeros((TRAIL_ROWS, 2, COMPANIONS), np.uint32),
    )
