"""All the feature families: their layout, and the kernels that call each in turn.

A family reads the signals of those called before it by name, as they are before any logarithm.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from flaneur.models.algorithms import bpr
from flaneur.models.compute.fast_math import f32, i64, log, u64
from flaneur.models.compute.jit import Array, inline, lean
from flaneur.models.compute.simd import LANES, prefetch
from flaneur.models.features import (
    categories,
    city_clock,
    co_visits,
    context,
    credit,
    distance,
    popularity,
    revisits,
    taste,
    time_of_day,
    transitions,
)
from flaneur.models.features.base import TRUSTED, Family, Sizes, Visit, tag_of
from flaneur.models.features.city_clock import city_time
from flaneur.models.places.slot_counts import busy_slot, hour_of
from flaneur.models.request import LONG_AGO, NO_PLACE
from flaneur.models.users.summary import summarise
from flaneur.models.workspace import Workspace

_FOR_ANY_PLACE = (
    *(city_clock.FAMILY, credit.FAMILY, distance.FAMILY, popularity.FAMILY, categories.FAMILY),
    *(time_of_day.FAMILY, taste.FAMILY, co_visits.FAMILY, transitions.FAMILY, context.FAMILY),
)
FAMILIES = (*_FOR_ANY_PLACE, revisits.FAMILY)


def _signals_of(families: tuple[Family, ...]) -> tuple[str, ...]:
    return tuple(name for family in families for name in (*family.logged, *family.plain))


DISCOVERY_SIGNALS, SIGNALS = _signals_of(_FOR_ANY_PLACE), _signals_of(FAMILIES)
"""What the two rankers read. Each reads a tile's rows from the first."""
ROWS = (*SIGNALS, *(name for family in FAMILIES for name in family.helpers))
TILE = np.dtype([(name, "<f4", LANES) for name in ROWS])
LOGGED = np.isin(ROWS, [name for family in FAMILIES for name in family.logged])
CONTEXT = np.dtype([(name, "<f4") for family in FAMILIES for name in family.context])
CONTEXT_NAMES = tuple(CONTEXT.names or ())
REASONS = tuple(reason for family in FAMILIES for reason in family.reasons)
TABLES = {name: table for family in FAMILIES for name, table in family.state.items()}
_SCRATCH = {name: make for family in FAMILIES for name, make in family.scratch.items()}
_DISCOVERY_COUNT, _COUNT = len(DISCOVERY_SIGNALS), len(SIGNALS)

State = namedtuple("State", TABLES)  # type: ignore[misc]
Scratch = namedtuple("Scratch", _SCRATCH)  # type: ignore[misc]


def new_scratch(sizes: Sizes) -> Any:
    return Scratch._make(make(sizes) for make in _SCRATCH.values())


@lean
def learn(
    state: Any,
    places: Array,
    hours: Array,
    traits: Array,
    visits: Array,
    local: Array,
    previous: Array,
    history: Array,
    received: int,
) -> None:
    """`previous` holds each user's place and time before. No visit counts as after `received`."""
    for i in range(len(visits)):
        place, time = i64(visits[i].place), min(i64(visits[i].time), received)
        before, gap = previous[i, 0], i64(visits[i].time) - previous[i, 1]
        first, clock = history[i].repeats == 0, state.clocks[places[place].city]
        since_here = gap if before == place else LONG_AGO
        trust = credit.trust_in(state, places[place].city, history[i], time, since_here)
        if trust >= TRUSTED:
            is_young = state.city_trust[places[place].city].first_visits < credit.YOUNG_CITY
            city_clock.advance(clock, time, is_young)
        time = city_time(clock, time)
        visit = Visit(
            place=place,
            time=time,
            hour=hour_of(local[i]),
            tag=i64(tag_of(visits[i].person)),
            first=first,
            previous=before if before != place else NO_PLACE,
            gap=gap,
            trust=trust,
            credit=credit.credit_for(state, place, time, trust) if first else trust,
        )
        drawn = popularity.distance_drawn(places, visit)
        categories.follow_category(state, places, hours, traits, place)
        categories.learn(state, visit, drawn)
        popularity.learn(state, places, visit, drawn)
        co_visits.learn(state, visit)
        transitions.learn(state, places, visit)


@lean
def unlearn(
    state: Any, places: Array, visits: Array, local: Array, last: Array, had: Array
) -> None:
    """Take back visits, which come by user and then by time.

    `last` marks one for each visitor who is gone, and `had` holds the visitors and check-ins of
    each visit's place, counting that visit and those after it.
    """
    for i in range(len(visits)):
        place, follows = i64(visits[i].place), i > 0 and visits[i - 1].person == visits[i].person
        visit = Visit(
            place=place,
            time=city_time(state.clocks[places[place].city], i64(visits[i].time)),
            hour=hour_of(local[i]),
            tag=i64(tag_of(visits[i].person)),
            first=last[i],
            previous=i64(visits[i - 1].place) if follows else NO_PLACE,
            gap=i64(0),
            trust=f32(1),
            credit=state.popularity[place].checkins / f32(had[i, 1]),
        )
        row = state.counted_as[place].row
        categories.count_hour(state.category_hours, visit.hour, row, -visit.credit)
        categories.add_place(state, place, i64(-1))
        popularity.unlearn(state, visit, had[i, 0], had[i, 1])
        if had[i, 1] > 1:
            categories.add_place(state, place, i64(1))
        co_visits.unlearn(state, visit)
        transitions.unlearn(state, visit)


@lean
def refresh(state: Any, places: Array, hours: Array, traits: Array, changed: Array) -> None:
    """Follow edits to places."""
    for place in changed:
        categories.follow_category(state, places, hours, traits, i64(place))
        if state.popularity[place].born:
            city_clock.follow_place(state.clocks, places[place].city)


@lean
def prepare(work: Workspace, record: Array) -> None:
    """Work out what is the same for all of a query's candidates."""
    request, progress = work.request, work.progress
    progress.hour = hour_of(request.local)
    progress.slot = busy_slot(work.counts, request.city, request.local, work.settings.by_part)
    summarise(work, record)
    context.prepare(work, record)
    taste.prepare(work, record)
    co_visits.prepare(work, record)
    transitions.prepare(work)
    if request.include_visited:
        revisits.prepare(work, record)


@lean
def compute(work: Workspace) -> None:
    """Fill the tiles of the candidates that are not yet scored. The last is padded with repeats."""
    candidates, progress = work.candidates, work.progress
    start, stop = progress.scored // LANES * LANES, -(-progress.retrieved // LANES) * LANES
    for i in range(progress.retrieved, stop):
        candidates.place[i] = candidates.place[i - 1]
    for i in range(u64(start), u64(stop)):
        row, about = work.places[candidates.place[i]], candidates.about[i]
        candidates.lat[i], candidates.lon[i] = row.lat, row.lon
        about.category, about.category_row = row.category, row.category_row
        about.group = work.traits[row.category].group
        about.now = city_time(work.state.clocks[row.city], work.request.time)
        prefetch(work.state.popularity, work.state.popularity.itemsize * i64(candidates.place[i]))
    distance.compute_all(work, start, stop)

    for first in range(start, stop, LANES):
        tile, values = work.tiles[first // LANES], work.signals[first // LANES]
        # Asked for in one burst, most of these cache lines would be dropped.
        _fetch_counts(work, first)
        distance.compute(work, first, tile)
        _fetch_people(work, first)
        popularity.compute(work, first, tile)
        categories.compute(work, first, tile)
        time_of_day.compute(work, first, tile)
        taste.compute(work, first, tile)
        co_visits.compute(work, first, tile)
        transitions.compute(work, first, tile)
        if work.request.include_visited:
            revisits.compute(work, first, tile)
        if not progress.scored:
            context.add_masses(work, first, tile)
        for row in range(_COUNT if work.request.include_visited else _DISCOVERY_COUNT):
            if LOGGED[row]:
                signal = values[row * LANES :]
                for lane in range(LANES):
                    signal[lane] = log(signal[lane])


@inline
def _fetch_counts(work: Workspace, first: int) -> None:
    for place in work.candidates.place[first : first + LANES]:
        time_of_day.fetch(work, place)
        bpr.fetch(work.factors.vectors, work.factors.bias, place)


@inline
def _fetch_people(work: Workspace, first: int) -> None:
    for place in work.candidates.place[first : first + LANES]:
        co_visits.fetch(work, place)
        transitions.fetch(work, place)
