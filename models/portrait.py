"""What a user's record says about them at the moment of a query."""

import math

import numpy as np

from flaneur.models import history as h
from flaneur.models.counts import hour_of
from flaneur.models.geo import NOWHERE, east_km, east_scale, north_km, squared_km
from flaneur.models.history import Desk
from flaneur.models.jit import Array, inline, part
from flaneur.models.numerics import exp, f32, log
from flaneur.models.signal_names import Context
from flaneur.models.slate import GIVEN, GUESSED, SPOTS, Ask, Portrait
from flaneur.models.state import DAY, HOUR, Counts, Traces
from flaneur.models.traces import ONWARD

TRIED, LATELY, HOURLY, JUST_HAD = range(4)
"""The columns of `Portrait.tastes`."""
WINDOW = 100
"""How many of the latest visits are read."""
FAR = 2500.0
"""Squared kilometres past which one distance is as good as another."""
ON_THE_SPOT = 20 * 60
"""A position given in a query counts as a check-in this many seconds old."""
LONG_AGO = 60 * DAY


@inline
def fade(seconds: float, scale: float) -> float:
    """1 at first, a quarter after `scale` seconds."""
    ratio = f32(1) / (f32(1) + abs(f32(seconds)) * f32(1 / scale))
    return ratio * ratio


@inline
def _same_hour(seconds: int) -> float:
    """How alike two times of day are, given the time between them."""
    days = f32(seconds) * f32(1 / DAY)
    hours = f32(24) * (days - np.floor(days + f32(0.5)))
    return f32(1) / (f32(1) + f32(0.25) * hours * hours) - f32(1 / 37)


@part
def draw_habits(ask: Ask, record: Array, places: Array, desk: Desk, portrait: Portrait) -> None:
    """Fill in the user's latest places and their tastes, from the tally and the recent visits."""
    sizes, spots, tastes = portrait.sizes[0], portrait.spots, portrait.tastes.reshape(-1)
    for i in range(len(tastes)):
        tastes[i] = 0
    scale, count, sizes.last = east_scale(ask.lat), 0, -1
    spot_of = desk.spots[0]
    for row in range(sizes.distinct):
        spot_of[row] = -1

    visits = min(record[h.RECENT], WINDOW)
    recency, after = f32(1), -1
    for back in range(visits):
        at = len(record) - (back + 1) * h.VISIT_WORDS
        place, ago = record[at + h.PLACE], ask.time - h.unsigned(record[at + h.TIME])
        row, hourly = places[place], _same_hour(ago)
        portrait.tastes[row.genre, LATELY] += recency
        portrait.tastes[row.genre, HOURLY] += hourly
        portrait.tastes[row.genre, JUST_HAD] += fade(ago, 3 * HOUR)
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
        if row >= sizes.distinct - 256:
            portrait.tastes[places[place].genre, TRIED] += f32(1)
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


@inline
def _span(seconds: int) -> float:
    """A length of time on a scale from about -2 to 2."""
    return f32(0.3) * log(f32(min(abs(seconds), LONG_AGO) + 60) * f32(1 / (4 * HOUR)))


@inline
def _reach(squared: float) -> float:
    """A distance on a scale from about -1.5 to 2."""
    return f32(0.25) * log(min(squared, f32(FAR)) + f32(0.0025))


@part
def draw_context(
    ask: Ask,
    record: Array,
    places: Array,
    counts: Counts,
    traces: Traces,
    desk: Desk,
    portrait: Portrait,
) -> None:
    """Fill in the context. Whatever is unknown is left at zero."""
    context, sizes, spots = portrait.context, portrait.sizes[0], portrait.spots
    for i in range(len(context)):
        context[i] = 0
    gap = spots[0].time if sizes.spots and ask.anchor != GUESSED else LONG_AGO
    gap = min(gap, ON_THE_SPOT) if ask.anchor == GIVEN else gap
    angle = 2 * math.pi / DAY * (ask.local % DAY)
    context[Context.ONE] = 1
    context[Context.ANCHORED] = ask.anchor != GUESSED
    context[Context.GAP] = _span(gap)
    context[Context.MINUTES] = exp(f32(-gap / (10 * 60)))
    context[Context.HOURS] = exp(f32(-gap / (2 * HOUR)))
    context[Context.DAY] = exp(f32(-gap / DAY))
    context[Context.HOUR_SINE], context[Context.HOUR_COSINE] = math.sin(angle), math.cos(angle)
    context[Context.WEEKEND] = hour_of(ask.local) >= 24
    context[Context.HISTORY] = f32(0.4) * log(f32(1 + sizes.distinct))
    context[Context.HAS_GENRES] = counts.first_shelf[ask.city] > 0
    if not sizes.spots:
        return

    if record[h.RECENT] > 1:
        at = len(record) - h.VISIT_WORDS + h.TIME
        earlier = h.unsigned(record[at]) - h.unsigned(record[at - h.VISIT_WORDS])
        context[Context.EARLIER_GAP] = _span(earlier)
    visits, hops, visitors = f32(0), f32(0), f32(0)
    for i in range(sizes.spots):
        visits += f32(spots[i].count)
        visitors += log(f32(1 + places[spots[i].place].visitors))
        if i:
            east, north = spots[i].east - spots[i - 1].east, spots[i].north - spots[i - 1].north
            hops += _reach(east * east + north * north)
        if i == 1:
            context[Context.LAST_HOP] = hops
    context[Context.NOVELTY] = f32(sizes.spots) / visits
    context[Context.USUAL_HOP] = f32(2) * hops / f32(sizes.spots + 1)
    context[Context.MAINSTREAM] = f32(0.5) * visitors / f32(sizes.spots)
    context[Context.FROM_FAVOURITE] = _reach(spots[SPOTS].east ** 2 + spots[SPOTS].north ** 2)
    if sizes.last < 0:
        return

    last, scale = places[sizes.last], east_scale(ask.lat)
    context[Context.LAST_VISITORS] = f32(0.4) * log(f32(1 + last.visitors))
    context[Context.LAST_DISTRICT] = f32(0.3) * log(f32(1 + counts.crowds[last.district]))
    context[Context.LAST_VISITS] = f32(0.5) * log(f32(desk.tally[desk.row_of[sizes.last], h.COUNT]))
    moves, reach = f32(2), f32(0)
    for link in traces.links[sizes.last, ONWARD]:
        to = places[link - 1]
        if link and to.lat != NOWHERE:
            moves += f32(1)
            reach += _reach(squared_km(to.lat, to.lon, last.lat, last.lon, scale))
    context[Context.LAST_ONWARD] = f32(2) * reach / moves
