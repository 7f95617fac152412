"""What a user's record says about them at the moment of a query."""

import numpy as np

from flaneur.models import history as h
from flaneur.models.counts import busy_slot, hour_of
from flaneur.models.geo import NOWHERE, east_km, east_scale, north_km
from flaneur.models.history import Desk
from flaneur.models.jit import Array, inline, part
from flaneur.models.numerics import exp, f32, i64, u64
from flaneur.models.slate import GENRE_SIGNALS, GUESSED, SPOTS, Ask, Portrait
from flaneur.models.state import (
    CALLS,
    DAY,
    FINDS,
    GENRES,
    HOUR,
    HOURS,
    REACH,
    TRIES,
    Counts,
    Traces,
)
from flaneur.models.traces import solar_hour

TIMELY, SHARE, FOLLOWS, TRIED, LATELY, HOURLY, JUST_HAD = range(7)
TRY_HOUR, TRY_MOVE, PULL, LOYALTY, DRAW = range(7, GENRE_SIGNALS)
"""The rows of `Portrait.genres`, in the order of their signals."""
WINDOW = 100
"""How many of the latest visits are read."""
_TRIED_WINDOW = 256
DAY_TRIP_KM = 100.0
"""Places farther from the anchor than this come after those within it."""
FAR = 2500.0
"""Squared kilometres past which one distance is as good as another."""
LONG_AGO = 60 * DAY


@inline
def fade(seconds: float, scale: float) -> float:
    """1 at first, a quarter after `scale` seconds."""
    ratio = f32(1) / (f32(1) + abs(f32(seconds)) * f32(1 / scale))
    return ratio * ratio


@inline
def same_hour(seconds: int) -> float:
    """How alike two times of day are, given the time between them."""
    days = f32(seconds) * f32(1 / DAY)
    hours = f32(24) * (days - np.floor(days + f32(0.5)))
    return f32(1) / (f32(1) + f32(0.25) * hours * hours) - f32(1 / 37)


@inline
def is_weekend(local: int) -> bool:
    return u64(local + 10 * DAY) % u64(7 * DAY) >= u64(5 * DAY)


@part
def draw_habits(ask: Ask, record: Array, places: Array, desk: Desk, portrait: Portrait) -> None:
    """Fill in the user's latest places and their tastes, from the tally and the recent visits."""
    sizes, spots, genres = portrait.sizes[0], portrait.spots, portrait.genres
    for kind in range(TRIED, JUST_HAD + 1):
        for genre in range(GENRES):
            genres[kind, genre] = 0
    scale, count, sizes.last = east_scale(ask.lat), 0, -1
    spot_of = desk.spots[0]
    for row in range(sizes.distinct):
        spot_of[row] = -1

    visits = min(record[h.RECENT], WINDOW)
    recency, after, weekend = f32(1), -1, is_weekend(ask.local)
    for back in range(visits):
        at = len(record) - (back + 1) * h.VISIT_WORDS
        place, ago = record[at + h.PLACE], ask.time - h.unsigned(record[at + h.TIME])
        row, hourly = places[place], same_hour(ago)
        hourly *= f32(1) if is_weekend(ask.local - ago) == weekend else f32(0.4)
        genres[LATELY, row.genre] += recency
        genres[HOURLY, row.genre] += hourly
        genres[JUST_HAD, row.genre] += fade(ago, 3 * HOUR)
        spot = spot_of[desk.row_of[place]]
        if spot < 0 and count < SPOTS and row.lat != NOWHERE:
            spot = spot_of[desk.row_of[place]] = count
            _start_spot(spots, spot, place, places, ask, scale)
            spots[spot].time = min(abs(ago), LONG_AGO)
            count += 1
        if spot >= 0:
            spots[spot].count += 1
            spots[spot].hourly += hourly
            spots[spot].lately += fade(ago, DAY)
        if spot == 0 and after >= 0:
            spots[after].follows += 1
        recency, after = recency * f32(0.93), spot
    for spot in range(count):
        spots[spot].usual = np.sqrt(f32(spots[spot].count))

    favourite, most = -1, 0
    for row in range(sizes.distinct):
        place = desk.tally[row, h.PLACE]
        if row >= sizes.distinct - _TRIED_WINDOW:
            genres[TRIED, places[place].genre] += f32(1)
        if desk.tally[row, h.COUNT] >= most and places[place].lat != NOWHERE:
            favourite, most = place, desk.tally[row, h.COUNT]
    _start_spot(spots, SPOTS, favourite, places, ask, scale)
    sizes.spots = count
    if count and ask.anchor != GUESSED and spots[0].east ** 2 + spots[0].north ** 2 < f32(0.3**2):
        sizes.last = spots[0].place


@inline
def _start_spot(spots: Array, i: int, place: int, places: Array, ask: Ask, scale: float) -> None:
    spot = spots[i]
    spot.place, spot.count, spot.follows, spot.hourly, spot.lately = place, 0, 0, 0, 0
    spot.east = east_km(places[place].lon, ask.lon, scale) if place >= 0 else f32(1e3)
    spot.north = north_km(places[place].lat, ask.lat) if place >= 0 else f32(1e3)


@part
def draw_genres(
    ask: Ask, places: Array, counts: Counts, traces: Traces, portrait: Portrait
) -> None:
    """Turn the user's counts by category into signals, most of them ratios that average 1."""
    sizes, genres, hours = portrait.sizes[0], portrait.genres, counts.genre_hours
    sizes.slot, sizes.hour = busy_slot(counts, ask.city, ask.local, ask.by_part), hour_of(ask.local)
    always, now = hours[HOURS], hours[sizes.hour]
    checkins = in_hour = 1
    for genre in range(GENRES):
        checkins, in_hour = checkins + always[genre], in_hour + now[genre]
    sizes.checkins, sizes.in_hour = checkins, in_hour

    # Where no place has a category, taste must not turn into a count of the user's visits.
    named = f32(counts.first_shelf[ask.city] > 0)
    origin, known = (places[sizes.last].genre, named) if sizes.last >= 0 else (0, f32(0))
    moves, all_moves = traces.moves[0, origin], known * f32(traces.moves_from[0, origin])
    tried, per_hour = named * f32(min(sizes.distinct, _TRIED_WINDOW)), f32(checkins / in_hour)
    for genre in range(GENRES):
        share = f32(always[genre]) / f32(checkins) + f32(0.0005)
        genres[SHARE, genre] = share
        genres[TIMELY, genre] = _ratio(f32(now[genre]) * per_hour, f32(always[genre]), 200)
    for genre in range(GENRES):
        genres[FOLLOWS, genre] = _ratio(
            known * f32(moves[genre]) / genres[SHARE, genre], all_moves, 100
        )
        genres[TRIED, genre] = _ratio(
            named * genres[TRIED, genre] / genres[SHARE, genre], tried, 30
        )
    for kind, floor in ((LATELY, 0.3), (HOURLY, 0.3), (JUST_HAD, 0.1)):
        for genre in range(GENRES):
            genres[kind, genre] = named * genres[kind, genre] + f32(floor)
    _draw_tries(traces, solar_hour(ask.time, ask.lon), i64(origin), known, genres)


@part
def _draw_tries(traces: Traces, hour: int, origin: int, known: float, genres: Array) -> None:
    """How each category fares among first visits, against all categories."""
    tries, moves = traces.tries, traces.moves[1, origin]
    before, now, after = tries[(hour + 23) % 24], tries[hour], tries[(hour + 1) % 24]
    timely = tried = found = calls = reach = 1.0
    for genre in range(GENRES):
        timely += before[genre] + now[genre] + after[genre]
        tried, found = tried + tries[TRIES, genre], found + tries[FINDS, genre]
        calls, reach = calls + tries[CALLS, genre], reach + tries[REACH, genre]
    all_moves = known * f32(traces.moves_from[1, origin])
    pull, loyalty, draw = f32((tried - found + 1) / found), f32(calls / tried), f32(reach / tried)
    for genre in range(GENRES):
        own, lately = f32(tries[TRIES, genre]), f32(before[genre] + now[genre] + after[genre])
        genres[TRY_HOUR, genre] = _ratio(lately * f32(tried / timely), own, 30)
    for genre in range(GENRES):
        share = f32(tries[TRIES, genre]) / f32(tried) + f32(0.0005)
        genres[TRY_MOVE, genre] = _ratio(known * f32(moves[genre]) / share, all_moves, 50)
    for genre in range(GENRES):
        own, places = f32(tries[TRIES, genre]), f32(tries[FINDS, genre])
        genres[PULL, genre] = _ratio((own - places) / pull, places, 5)
    for genre in range(GENRES):
        own = f32(tries[TRIES, genre])
        genres[LOYALTY, genre] = _ratio(f32(tries[CALLS, genre]) / loyalty, own, 5)
    for genre in range(GENRES):
        own = f32(tries[TRIES, genre])
        genres[DRAW, genre] = exp((f32(tries[REACH, genre]) - own * draw) / (own + f32(5)))


@inline
def _ratio(seen: float, expected: float, smoothing: int) -> float:
    return (seen + f32(smoothing)) / (expected + f32(smoothing))
