"""What a query's moment is like. The same for every candidate, it sets the ranker's weights."""

import math
from typing import Any

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, log
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.simd import LANES, load, total
from flaneur.models.features.base import FAR, Family
from flaneur.models.features.transitions import ONWARD
from flaneur.models.geo.distance import NOWHERE, east_scale, squared_km
from flaneur.models.request import AREA, CITY_CENTRE, LONG_AGO, NO_PLACE
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.summary import is_weekend, visit_back
from flaneur.models.workspace import Workspace

FAMILY = Family(
    helpers=("is_real",),
    context=(
        *("one", "anchored", "checking_in", "from_place", "has_categories"),
        *("gap", "within_minutes", "within_hours", "within_day", "earlier_gap"),
        *("hour_sine", "hour_cosine", "weekend"),
        # The user's habits.
        *("history", "tenure", "novelty", "last_hop", "usual_hop", "from_favourite"),
        *("mainstream", "usual_draw", "usual_freshness"),
        # The place that they have come from.
        *(
            "last_visitors",
            "last_district",
            "last_visits",
            "last_onward",
            "last_wait",
            "last_today",
        ),
        # How much there is to choose from, by each of these signals.
        *("near_mass", "area_mass", "usual_mass", "peers_mass", "onward_mass"),
    ),
    scratch={"masses": lambda _: np.zeros(5, np.float32)},
)


@inline
def _span(seconds: int) -> float:
    """A length of time on a scale from about -2 to 2."""
    return f32(0.3) * log(f32(min(abs(seconds), LONG_AGO) + 60) * f32(1 / (4 * HOUR)))


@inline
def _reach(squared: float) -> float:
    """A distance on a scale from about -1.5 to 2."""
    return f32(0.25) * log(min(squared, f32(FAR)) + f32(0.0025))


@part
def prepare(work: Workspace, record: Array) -> None:
    """Whatever is unknown is left at zero."""
    context, request, gap = work.context, work.request, work.user.gap
    for values in (work.context_values, work.scratch.masses):
        for i in range(len(values)):
            values[i] = 0
    context.one = 1
    context.anchored = request.anchor != CITY_CENTRE and request.anchor != AREA
    context.checking_in, context.from_place = request.checking_in, request.from_place != NO_PLACE
    context.has_categories = request.city > 0 and work.counts.first_city_category[request.city] > 0
    context.gap = _span(gap)
    context.within_minutes = exp(f32(-gap / (10 * 60)))
    context.within_hours = exp(f32(-gap / (2 * HOUR)))
    context.within_day = exp(f32(-gap / DAY))
    angle = 2 * math.pi / DAY * (request.local % DAY)
    context.hour_sine, context.hour_cosine = math.sin(angle), math.cos(angle)
    context.weekend = is_weekend(request.local)
    context.history = f32(0.4) * log(f32(1 + work.user.distinct))
    if work.user.recent:
        _describe_habits(work, record)
    if work.user.last != NO_PLACE:
        _describe_last_place(work)


@inline
def _describe_habits(work: Workspace, record: Array) -> None:
    context, user, recent = work.context, work.user, work.recent
    if user.visits > 1:
        context.earlier_gap = _span(visit_back(work, record, 1)[1] - visit_back(work, record, 0)[1])
    tenure = min(abs(work.request.time - h.unsigned(record[h.OLDEST])), 365 * DAY)
    context.tenure = f32(0.3) * log(f32(1 + tenure / DAY))
    visits = hops = visitors = draw = freshness = f32(0)
    for i in range(user.recent):
        counts = work.state.popularity[recent[i].place]
        visits += f32(recent[i].visits)
        visitors += log(f32(1) + counts.visitors)
        draw += counts.draw / (f32(2) + counts.visitors)
        freshness += counts.habit / (f32(1) + counts.visitors)
        if i:
            east, north = recent[i].east - recent[i - 1].east, recent[i].north - recent[i - 1].north
            hops += _reach(east * east + north * north)
        if i == 1:
            context.last_hop = hops
    context.novelty = f32(user.recent) / visits
    context.usual_hop = f32(2) * hops / f32(user.recent + 1)
    context.mainstream = f32(0.5) * visitors / f32(user.recent)
    context.usual_draw = draw / f32(2 + user.recent)
    context.usual_freshness = f32(2) * freshness / f32(user.recent)
    context.from_favourite = _reach(user.favourite_east**2 + user.favourite_north**2)


@inline
def _describe_last_place(work: Workspace) -> None:
    context, place = work.context, work.user.last
    last, counts = work.places[place], work.state.popularity[place]
    context.last_visitors = f32(0.4) * log(f32(1) + counts.visitors)
    context.last_district = f32(0.3) * log(f32(1 + work.counts.cell_places[last.district]))
    row = h.row_in_tally(work.buffers, work.user.distinct, place)
    if row >= 0:
        context.last_visits = f32(0.5) * log(f32(work.buffers.tally[row, h.COUNT]))
    context.last_wait = counts.wait / (f32(2) + counts.visitors)
    context.last_today = log(f32(1) + counts.today)
    moves, reach, scale = f32(2), f32(0), east_scale(last.lat)
    for other in work.state.transitions[place, ONWARD]:
        to = work.places[max(other - 1, 0)]
        if other and to.lat != NOWHERE:
            moves += f32(1)
            reach += _reach(squared_km(to.lat, to.lon, last.lat, last.lon, scale))
    context.last_onward = f32(2) * reach / moves


@inline
def _add_mass(work: Workspace, which: int, tile: Any, amounts: Any) -> float:
    work.scratch.masses[which] += total(amounts * load(tile.is_real))
    return f32(0.3) * log(work.scratch.masses[which] + f32(0.1))


@part
def add_masses(work: Workspace, first: int, tile: Any) -> None:
    """Sum what the candidates offer. How likely a near place is depends on how many there are."""
    for lane in range(LANES):
        tile.is_real[lane] = first + lane < work.progress.retrieved
    context, habit, area = work.context, load(tile.habit), load(tile.from_anchor_area)
    context.near_mass = _add_mass(work, 0, tile, habit * 0.01 / (load(tile.from_anchor) + 0.005))
    context.area_mass = _add_mass(work, 1, tile, habit * 0.1 / (area * area))
    context.usual_mass = _add_mass(work, 2, tile, habit * 0.001 * load(tile.near_usual))
    context.peers_mass = _add_mass(work, 3, tile, load(tile.peers_now) - 0.01)
    context.onward_mass = _add_mass(work, 4, tile, load(tile.onward) - 0.5)
