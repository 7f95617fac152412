"""The arrays that every process shares, grouped so that kernels can take them whole.

`Counts` and a place's position, city and totals are exact: they depend only on the set of records.
`Traces`, `Factors` and a place's pulse depend on the order of arrival until the next retrain.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from flaneur.models.jit import Array

HOUR = 3600
DAY = 24 * HOUR
NEVER = 2**32 - 1

PARTS = 7 * 4
"""Slots 0 to 27 are the six-hour parts of Monday to Sunday, 28 to 34 the days, 35 the week."""
WEEK = PARTS + 7
SLOTS = WEEK + 1
HOURS = 2 * 24
"""The hours of a weekday, then those of a weekend day."""
GENRES = 512
"""Signals keep categories in this many rows. Any more share rows, though not their counts."""

PLACE = np.dtype(
    [
        ("lat", "<i4"),
        ("lon", "<i4"),
        ("checkins", "<i4"),
        ("visitors", "<i4"),
        ("city", "<i4"),
        ("profile", "<i4"),  # the row of `Counts.profiles`
        ("block", "<i4"),  # rows of `Counts.crowds`, for cells of 100 m and 500 m
        ("district", "<i4"),
        ("genre", "<i2"),
        ("zone", "<i2"),
        ("quorum", "<i4"),  # visitors needed before it is recommended
        ("born", "<u4"),  # the pulse: first and latest check-in,
        ("seen", "<u4"),
        ("burst", "<f4"),  # first visits decayed over hours, days and months as of `seen`,
        ("today", "<f4"),
        ("trend", "<f4"),
        ("habit", "<f4"),
        ("draw", "<f4"),  # and the sum of log distances that people came from
        ("wait", "<f4"),
    ]
)
PULSE = ("born", "seen", "burst", "today", "trend", "habit", "draw", "wait")
HIDDEN = 2**31 - 1
"""The quorum of a place that is closed, private or not located."""
NO_ZONE = -1

SHELF = np.dtype([("category", "<i4"), ("city", "<i4"), ("next", "<i4")])
"""One category in one city. `next` links a city's shelves; row 0 stands for none."""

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


class Counts(NamedTuple):
    """Check-ins by place, category and city, sliced by local time."""

    parts: Array  # [place, part]
    hours: Array  # [place, hour]
    profiles: Array  # [profile]: how many shelves, then the shelves, main category first
    shelves: Array
    checkins: Array  # [slot, shelf]: Chen's n
    visited: Array  # [slot, shelf]: places with any check-in
    first_shelf: Array  # [city]
    city_checkins: Array  # [city, slot]: Σn
    cities: Array  # [slot, category]: Chen's z
    all_cities: Array  # [slot]: Σz
    genre_hours: Array  # [hour, genre], then a row of totals
    crowds: Array  # [cell]: visited places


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


class Factors(NamedTuple):
    """BPR's side of each place."""

    vectors: Array
    bias: Array


def no_counts() -> Counts:
    return Counts(
        parts=np.zeros((1, PARTS), np.int32),
        hours=np.zeros((1, HOURS), np.uint16),
        profiles=np.zeros((1, 17), np.int32),
        shelves=np.zeros(1, SHELF),
        checkins=np.zeros((SLOTS, 1), np.int64),
        visited=np.zeros((SLOTS, 1), np.int32),
        first_shelf=np.zeros(1, np.int32),
        city_checkins=np.zeros((1, SLOTS), np.int64),
        cities=np.zeros((SLOTS, 1), np.int32),
        all_cities=np.zeros(SLOTS, np.int64),
        genre_hours=np.zeros((HOURS + 1, GENRES), np.int64),
        crowds=np.zeros(1, np.int32),
    )


def no_traces() -> Traces:
    return Traces(
        callers=np.zeros((1, 2, CALLERS), np.uint32),
        links=np.zeros((1, 2, LINKS), np.uint32),
        moves=np.zeros((2, GENRES, GENRES), np.uint32),
        moves_from=np.zeros((2, GENRES), np.uint32),
        tries=np.zeros((REACH + 1, GENRES)),
        latest=np.zeros((1, LATEST), np.uint32),
        city_clock=np.zeros(1, np.uint32),
        tags=np.zeros(TRAIL_ROWS, np.uint32),
        stops=np.zeros((TRAIL_ROWS, 2, STOPS), np.uint32),
        companions=np.zeros((TRAIL_ROWS, 2, COMPANIONS), np.uint32),
    )


def with_room(array: Array, size: int, axis: int = 0) -> Array:
    """The array, or a zero-padded copy with room to spare if it is shorter than `size`."""
    if array.shape[axis] >= size:
        return array
    shape = list(array.shape)
    shape[axis] = size + size // 2
    larger = np.zeros(shape, array.dtype)
    larger[tuple(slice(length) for length in array.shape)] = array
    return larger


Group = TypeVar("Group", Counts, Traces, Factors)


def grown(group: Group, size: int, *names: str, axis: int = 0) -> Group:
    """The group with room for `size` rows in each of the named arrays."""
    if getattr(group, names[0]).shape[axis] >= size:
        return group
    return group._replace(**{name: with_room(getattr(group, name), size, axis) for name in names})
