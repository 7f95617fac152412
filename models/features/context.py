"""What a query's moment is like. The same for every candidate, it sets the blend's weights."""

import math

from flaneur.models.compute.fast_math import exp, f32, log
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.features.portrait import FAR, LONG_AGO, is_weekend
from flaneur.models.features.signal_names import Context
from flaneur.models.features.state import Traces
from flaneur.models.features.traces import ONWARD
from flaneur.models.geo.distance import NOWHERE, east_scale, squared_km
from flaneur.models.places.arrays import Counts
from flaneur.models.ranking.workspace import GIVEN, GUESSED, SPOTS, Portrait, Request
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers

ON_THE_SPOT = 20 * 60
"""A position given in a query counts as a check-in this many seconds old."""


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
    request: Request,
    record: Array,
    places: Array,
    counts: Counts,
    traces: Traces,
    buffers: UserBuffers,
    portrait: Portrait,
) -> None:
    """Fill in the context. Whatever is unknown is left at zero."""
    context, sizes, spots = portrait.context, portrait.sizes[0], portrait.spots
    for i in range(len(context)):
        context[i] = 0
    gap = spots[0].time if sizes.spots and request.anchor != GUESSED else LONG_AGO
    gap = min(gap, ON_THE_SPOT) if request.anchor == GIVEN else gap
    angle = 2 * math.pi / DAY * (request.local % DAY)
    context[Context.ONE] = 1
    context[Context.ANCHORED] = request.anchor != GUESSED
    context[Context.GAP] = _span(gap)
    context[Context.MINUTES] = exp(f32(-gap / (10 * 60)))
    context[Context.HOURS] = exp(f32(-gap / (2 * HOUR)))
    context[Context.DAY] = exp(f32(-gap / DAY))
    context[Context.HOUR_SINE], context[Context.HOUR_COSINE] = math.sin(angle), math.cos(angle)
    context[Context.WEEKEND] = is_weekend(request.local)
    context[Context.HISTORY] = f32(0.4) * log(f32(1 + sizes.distinct))
    context[Context.HAS_GENRES] = counts.first_city_category[request.city] > 0
    if not sizes.spots:
        return

    if record[h.RECENT] > 1:
        at = len(record) - h.VISIT_WORDS + h.TIME
        earlier = h.unsigned(record[at]) - h.unsigned(record[at - h.VISIT_WORDS])
        context[Context.EARLIER_GAP] = _span(earlier)
    context[Context.TENURE] = f32(0.3) * log(
        f32(1) + f32(min(abs(request.time - h.unsigned(record[h.OLDEST])), 365 * DAY) / DAY)
    )
    visits = hops = visitors = draw = age = f32(0)
    for i in range(sizes.spots):
        visits += f32(spots[i].count)
        row = places[spots[i].place]
        visitors += log(f32(1 + row.visitors))
        draw += row.draw / f32(2 + row.visitors)
        age += row.habit / f32(1 + row.visitors)
        if i:
            east, north = spots[i].east - spots[i - 1].east, spots[i].north - spots[i - 1].north
            hops += _reach(east * east + north * north)
        if i == 1:
            context[Context.LAST_HOP] = hops
    context[Context.NOVELTY] = f32(sizes.spots) / visits
    context[Context.USUAL_HOP] = f32(2) * hops / f32(sizes.spots + 1)
    context[Context.MAINSTREAM] = f32(0.5) * visitors / f32(sizes.spots)
    context[Context.USUAL_DRAW] = draw / f32(2 + sizes.spots)
    context[Context.USUAL_AGE] = f32(2) * age / f32(sizes.spots)
    context[Context.FROM_FAVOURITE] = _reach(spots[SPOTS].east ** 2 + spots[SPOTS].north ** 2)
    if sizes.last < 0:
        return

    last, scale = places[sizes.last], east_scale(request.lat)
    context[Context.LAST_VISITORS] = f32(0.4) * log(f32(1 + last.visitors))
    context[Context.LAST_DISTRICT] = f32(0.3) * log(f32(1 + counts.cell_places[last.district]))
    context[Context.LAST_VISITS] = f32(0.5) * log(
        f32(buffers.tally[buffers.row_of[sizes.last], h.COUNT])
    )
    context[Context.LAST_WAIT] = last.wait / f32(2 + last.visitors)
    context[Context.LAST_BURST] = log(f32(1) + last.today)
    moves, reach = f32(2), f32(0)
    for link in traces.links[sizes.last, ONWARD]:
        to = places[link - 1]
        if link and to.lat != NOWHERE:
            moves += f32(1)
            reach += _reach(squared_km(to.lat, to.lon, last.lat, last.lon, scale))
    context[Context.LAST_ONWARD] = f32(2) * reach / moves
