"""What a user's record says about them at the moment of a query."""

from typing import Any

import numpy as np

from flaneur.models.algorithms.bpr_online import load_vector
from flaneur.models.compute.fast_math import f32, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.geo.distance import NOWHERE, east_km, east_scale, north_km
from flaneur.models.request import AREA, CITY_CENTRE, DAY_TRIP_KM, LONG_AGO, NO_PLACE
from flaneur.models.units import DAY
from flaneur.models.users import record as h
from flaneur.models.workspace import Workspace

WINDOW = 100
"""How many of the latest visits are read."""
RECENT_PLACES = 32
CLOCK_SLACK = 15 * 60
"""A visit dated more than this after the query has not happened yet."""
FAR_AWAY = 1e3
"""Kilometres east and north of a place that does not exist."""
_AT_ANCHOR_KM = 0.3

SUMMARY = np.dtype(
    [
        ("end", "<i8"),  # where in the record the visits that have happened end,
        ("visits", "<i8"),  # and how many of them the record holds
        ("distinct", "<i8"),  # rows of the tally
        ("recent", "<i8"),  # rows of `Workspace.recent`
        ("distant", "<i8"),  # how many of those are beyond a day's trip
        ("centres", "<i8"),
        ("fine_centres", "<i8"),
        ("last", "<i8"),  # the place at the anchor that the user has come from, or `NO_PLACE`
        ("gap", "<i8"),  # seconds since they came to the anchor
        ("favourite_east", "<f4"),  # their most visited place, in km from the anchor
        ("favourite_north", "<f4"),
    ],
    align=True,
)
RECENT_PLACE = np.dtype(
    [
        ("place", "<i4"),
        ("ago", "<i4"),  # seconds since the latest visit
        ("visits", "<i4"),
        ("east", "<f4"),  # km from the anchor
        ("north", "<f4"),
        ("at_this_hour", "<f4"),  # visits, weighted by `likeness_of_hour`
        ("lately", "<f4"),  # and fading over a day
    ]
)


@inline
def fade(seconds: float, scale: float) -> float:
    """1 at first, a quarter after `scale` seconds."""
    ratio = f32(1) / (f32(1) + abs(f32(seconds)) * f32(1 / scale))
    return ratio * ratio


@inline
def hours_apart(seconds: float) -> float:
    """How far apart two times of day are, from -12 to 12, given the time between them."""
    days = f32(seconds) * f32(1 / DAY)
    return f32(24) * (days - np.floor(days + f32(0.5)))


@inline
def same_hour(seconds: float) -> float:
    """1 at the same time of day, a half two hours off, and 1/37 twelve hours off."""
    hours = hours_apart(seconds)
    return f32(1) / (f32(1) + f32(0.25) * hours * hours)


@inline
def is_weekend(local: int) -> bool:
    return u64(local + 10 * DAY) % u64(7 * DAY) >= u64(5 * DAY)


@inline
def likeness_of_hour(local: int, ago: int) -> float:
    """How like now an earlier moment was, in its hour and in being a weekend or not."""
    same_days = f32(1) if is_weekend(local - ago) == is_weekend(local) else f32(0.4)
    return (same_hour(ago % DAY) - f32(1 / 37)) * same_days


@inline
def visit_back(work: Workspace, record: Array, back: int) -> tuple[int, int]:
    """The place of the latest visit but `back`, and how many seconds ago it was."""
    at = work.user.end - (back + 1) * h.VISIT_WORDS
    return record[at + h.PLACE], work.request.time - h.unsigned(record[at + h.TIME])


@part
def summarise(work: Workspace, record: Array) -> None:
    """Fill in `work.user`, `work.recent` and the buffers: tally, centres and BPR vector."""
    user, request, settings, buffers = work.user, work.request, work.settings, work.buffers
    user.distinct = h.tally_all(buffers, record)
    user.centres, user.fine_centres = h.load_centres(buffers, record, user.distinct, work.places)
    load_vector(
        buffers,
        record,
        user.distinct,
        work.places,
        work.factors,
        settings.training,
        settings.known_places,
    )

    user.end, user.visits, ahead = len(record), record[h.RECENT], 0
    while ahead < user.visits and visit_back(work, record, ahead)[1] < -CLOCK_SLACK:
        ahead += 1
    if ahead < user.visits:  # a query from before them all still gets a personal list
        user.end, user.visits = user.end - ahead * h.VISIT_WORDS, user.visits - ahead
    # Beyond these, what a record holds depends on how its visits were batched.
    user.visits = min(user.visits, h.KEPT - min(ahead, h.KEPT - 1))

    _list_recent(work, record)
    _find_favourite(work)
    user.last, user.gap, latest = request.from_place, request.gap, work.recent[0]
    if user.recent and request.anchor != CITY_CENTRE and request.anchor != AREA:
        is_there = latest.east**2 + latest.north**2 < _AT_ANCHOR_KM**2
        if is_there and (user.last == NO_PLACE or user.last == latest.place):
            user.last, user.gap = latest.place, min(user.gap, latest.ago)


@inline
def _list_recent(work: Workspace, record: Array) -> None:
    user, request, buffers = work.user, work.request, work.buffers
    scale, recent_of = east_scale(request.lat), work.recent_of
    for row in range(user.distinct):
        recent_of[row] = -1
    user.recent = user.distant = 0
    for back in range(min(user.visits, WINDOW)):
        place, ago = visit_back(work, record, back)
        row, about = buffers.row_of[place], work.places[place]
        if recent_of[row] < 0 and user.recent < RECENT_PLACES and about.lat != NOWHERE:
            recent_of[row], new = user.recent, work.recent[user.recent]
            new.place, new.ago = place, min(abs(ago), LONG_AGO)
            new.visits, new.at_this_hour, new.lately = 0, 0, 0
            new.east = east_km(about.lon, request.lon, scale)
            new.north = north_km(about.lat, request.lat)
            user.recent += 1
            user.distant += new.east**2 + new.north**2 > DAY_TRIP_KM**2
        if recent_of[row] >= 0:
            recent: Any = work.recent[recent_of[row]]
            recent.visits += 1
            recent.at_this_hour += likeness_of_hour(request.local, ago)
            recent.lately += fade(ago, DAY)


@inline
def _find_favourite(work: Workspace) -> None:
    user, request, tally = work.user, work.request, work.buffers.tally
    favourite, most = NO_PLACE, 0
    for row in range(user.distinct):
        if tally[row, h.COUNT] >= most and work.places[tally[row, h.PLACE]].lat != NOWHERE:
            favourite, most = tally[row, h.PLACE], tally[row, h.COUNT]
    user.favourite_east = user.favourite_north = FAR_AWAY
    if most:
        about = work.places[favourite]
        user.favourite_east = east_km(about.lon, request.lon, east_scale(request.lat))
        user.favourite_north = north_km(about.lat, request.lat)
