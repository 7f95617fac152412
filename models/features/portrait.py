"""What a user's record says about them at the moment of a query."""

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, i64, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.features.state import CALLS, FINDS, REACH, TRIES, Traces
from flaneur.models.features.traces import solar_hour
from flaneur.models.geo.distance import NOWHERE, east_km, east_scale, north_km
from flaneur.models.places.arrays import CATEGORY_ROWS, HOURS, Counts
from flaneur.models.places.slot_counts import busy_slot, hour_of
from flaneur.models.ranking.workspace import GENRE_SIGNALS, GUESSED, SPOTS, Portrait, Request
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers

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
def draw_habits(
    request: Request, record: Array, places: Array, buffers: UserBuffers, portrait: Portrait
) -> None:
    """Fill in the user's latest places and their tastes, from the tally and the recent visits."""
    sizes, spots, genres = portrait.sizes[0], portrait.spots, portrait.genres
    for kind in range(TRIED, JUST_HAD + 1):
        for category_row in range(CATEGORY_ROWS):
            genres[kind, category_row] = 0
    scale, count, sizes.last = east_scale(request.lat), 0, -1
    spot_of = buffers.spots[0]
    for row in range(sizes.distinct):
        spot_of[row] = -1

    visits = min(record[h.RECENT], WINDOW)
    recency, after, weekend = f32(1), -1, is_weekend(request.local)
    for back in range(visits):
        at = len(record) - (back + 1) * h.VISIT_WORDS
        place, ago = record[at + h.PLACE], request.time - h.unsigned(record[at + h.TIME])
        row, hourly = places[place], same_hour(ago)
        hourly *= f32(1) if is_weekend(request.local - ago) == weekend else f32(0.4)
        genres[LATELY, row.category_row] += recency
        genres[HOURLY, row.category_row] += hourly
        genres[JUST_HAD, row.category_row] += fade(ago, 3 * HOUR)
        spot = spot_of[buffers.row_of[place]]
        if spot < 0 and count < SPOTS and row.lat != NOWHERE:
            spot = spot_of[buffers.row_of[place]] = count
            _start_spot(spots, spot, place, places, request, scale)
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
        place = buffers.tally[row, h.PLACE]
        if row >= sizes.distinct - _TRIED_WINDOW:
            genres[TRIED, places[place].category_row] += f32(1)
        if buffers.tally[row, h.COUNT] >= most and places[place].lat != NOWHERE:
            favourite, most = place, buffers.tally[row, h.COUNT]
    _start_spot(spots, SPOTS, favourite, places, request, scale)
    sizes.spots = count
    if (
        count
        and request.anchor != GUESSED
        and spots[0].east ** 2 + spots[0].north ** 2 < f32(0.3**2)
    ):
        sizes.last = spots[0].place


@inline
def _start_spot(
    spots: Array, i: int, place: int, places: Array, request: Request, scale: float
) -> None:
    spot = spots[i]
    spot.place, spot.count, spot.follows, spot.hourly, spot.lately = place, 0, 0, 0, 0
    spot.east = east_km(places[place].lon, request.lon, scale) if place >= 0 else f32(1e3)
    spot.north = north_km(places[place].lat, request.lat) if place >= 0 else f32(1e3)


@part
def draw_genres(
    request: Request, places: Array, counts: Counts, traces: Traces, portrait: Portrait
) -> None:
    """Turn the user's counts by category into signals, most of them ratios that average 1."""
    sizes, genres, hours = portrait.sizes[0], portrait.genres, counts.category_hours
    sizes.slot, sizes.hour = (
        busy_slot(counts, request.city, request.local, request.by_part),
        hour_of(request.local),
    )
    always, now = hours[HOURS], hours[sizes.hour]
    checkins = in_hour = 1
    for category_row in range(CATEGORY_ROWS):
        checkins, in_hour = checkins + always[category_row], in_hour + now[category_row]
    sizes.checkins, sizes.in_hour = checkins, in_hour

    # Where no place has a category, taste must not turn into a count of the user's visits.
    named = f32(counts.first_city_category[request.city] > 0)
    origin, known = (places[sizes.last].category_row, named) if sizes.last >= 0 else (0, f32(0))
    moves, all_moves = traces.moves[0, origin], known * f32(traces.moves_from[0, origin])
    tried, per_hour = named * f32(min(sizes.distinct, _TRIED_WINDOW)), f32(checkins / in_hour)
    for category_row in range(CATEGORY_ROWS):
        share = f32(always[category_row]) / f32(checkins) + f32(0.0005)
        genres[SHARE, category_row] = share
        genres[TIMELY, category_row] = _ratio(
            f32(now[category_row]) * per_hour, f32(always[category_row]), 200
        )
    for category_row in range(CATEGORY_ROWS):
        genres[FOLLOWS, category_row] = _ratio(
            known * f32(moves[category_row]) / genres[SHARE, category_row], all_moves, 100
        )
        genres[TRIED, category_row] = _ratio(
            named * genres[TRIED, category_row] / genres[SHARE, category_row], tried, 30
        )
    for kind, floor in ((LATELY, 0.3), (HOURLY, 0.3), (JUST_HAD, 0.1)):
        for category_row in range(CATEGORY_ROWS):
            genres[kind, category_row] = named * genres[kind, category_row] + f32(floor)
    _draw_tries(traces, solar_hour(request.time, request.lon), i64(origin), known, genres)


@part
def _draw_tries(traces: Traces, hour: int, origin: int, known: float, genres: Array) -> None:
    """How each category fares among first visits, against all categories."""
    tries, moves = traces.tries, traces.moves[1, origin]
    before, now, after = tries[(hour + 23) % 24], tries[hour], tries[(hour + 1) % 24]
    timely = tried = found = calls = reach = 1.0
    for category_row in range(CATEGORY_ROWS):
        timely += before[category_row] + now[category_row] + after[category_row]
        tried, found = tried + tries[TRIES, category_row], found + tries[FINDS, category_row]
        calls, reach = calls + tries[CALLS, category_row], reach + tries[REACH, category_row]
    all_moves = known * f32(traces.moves_from[1, origin])
    pull, loyalty, draw = f32((tried - found + 1) / found), f32(calls / tried), f32(reach / tried)
    for category_row in range(CATEGORY_ROWS):
        own, lately = (
            f32(tries[TRIES, category_row]),
            f32(before[category_row] + now[category_row] + after[category_row]),
        )
        genres[TRY_HOUR, category_row] = _ratio(lately * f32(tried / timely), own, 30)
    for category_row in range(CATEGORY_ROWS):
        share = f32(tries[TRIES, category_row]) / f32(tried) + f32(0.0005)
        genres[TRY_MOVE, category_row] = _ratio(
            known * f32(moves[category_row]) / share, all_moves, 50
        )
    for category_row in range(CATEGORY_ROWS):
        own, places = f32(tries[TRIES, category_row]), f32(tries[FINDS, category_row])
        genres[PULL, category_row] = _ratio((own - places) / pull, places, 5)
    for category_row in range(CATEGORY_ROWS):
        own = f32(tries[TRIES, category_row])
        genres[LOYALTY, category_row] = _ratio(f32(tries[CALLS, category_row]) / loyalty, own, 5)
    for category_row in range(CATEGORY_ROWS):
        own = f32(tries[TRIES, category_row])
        genres[DRAW, category_row] = exp(
            (f32(tries[REACH, category_row]) - own * draw) / (own + f32(5))
        )


@inline
def _ratio(seen: float, expected: float, smoothing: int) -> float:
    return (seen + f32(smoothing)) / (expected + f32(smoothing))
