"""How many people try a place, how lately, how often they return and how far they come.

Every count is of credited visits: see `credit`.
"""

from typing import Any

from flaneur.models.compute.fast_math import exp, f32, i64, log
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.recency_lists import find, push
from flaneur.models.compute.simd import LANES, gather, load, smaller, store
from flaneur.models.features.base import FAR, TRUSTED, Family, Reason, Table, Visit
from flaneur.models.features.city_clock import city_time
from flaneur.models.geo.distance import NOWHERE, east_scale, squared_km
from flaneur.models.units import DAY, HOUR
from flaneur.models.workspace import Workspace

BURST, TODAY, TREND, HABIT = HOUR, 16 * HOUR, 7 * DAY, 60 * DAY
"""The time constants over which first visits fade."""
_UNTRIED_FOR = 14 * DAY
"""A place that nobody has tried is taken to have been quiet this long, not for ever."""

FAMILY = Family(
    logged=(
        *("visitors", "loyalty", "burst", "today", "trend", "habit", "age", "idle"),
        *("block_density", "district_density"),
    ),
    plain=("draw", "wait"),
    helpers=("checkins", "idle_seconds", "age_seconds", "momentum"),
    state={
        "popularity": Table(
            "place",
            [
                ("born", "<u4"),  # the first check-in and the latest trusted one
                ("seen", "<u4"),
                ("visitors", "<f4"),
                ("checkins", "<f4"),
                ("burst", "<f4"),  # first visits, faded as of `seen`
                ("today", "<f4"),
                ("trend", "<f4"),
                ("habit", "<f4"),
                ("draw", "<f4"),  # over first visits, Σ ln(squared km from the place before)
                ("wait", "<f4"),  # and Σ ln(time since then / 4 hours)
            ],
        ),
        "just_tried": Table("city", "<u4", (64,)),  # place + 1 of the latest first visits
    },
    reasons=(
        Reason(
            "top {category} by visitors",
            ("visitors", "habit", "standing", "bpr"),
            at_least={"visitors": 11, "standing": 5},
            discreet="popular here",
            held_back="fewer visitors",
            among_picks=1.15,
        ),
        Reason("popular here", ("visitors", "habit"), at_least={"visitors": 6}, last_resort=True),
        Reason(
            "popular lately",
            ("burst", "today", "trend", "idle", "visitors_ago"),
            at_least={"trend": 2.5, "momentum": 2},
            discreet="popular lately",
            held_back="few recent visits",
        ),
        Reason(
            "people keep coming back",
            ("visitors", "loyalty"),
            at_least={"visitors": 6, "loyalty": 2.5},
        ),
        Reason("people travel for it", ("visitors", "draw"), at_least={"visitors": 9, "draw": 2.5}),
    ),
)


@inline
def distance_drawn(places: Array, visit: Visit) -> float:
    """What a visit adds to its place's `draw`."""
    here, origin = places[visit.place], places[visit.previous]
    if not visit.first or visit.previous < 0 or here.lat == NOWHERE or origin.lat == NOWHERE:
        return f32(0)
    hop = squared_km(here.lat, here.lon, origin.lat, origin.lon, east_scale(origin.lat))
    return visit.credit * log(min(hop, f32(FAR)) + f32(0.01))


@inline
def _add_first_visits(counts: Any, time: int, fast: float, slow: float) -> None:
    """One from before `seen` is added already faded. No count goes below zero."""
    late, zero = f32(max(i64(counts.seen) - time, 0)), f32(0)
    counts.burst = max(counts.burst + fast * exp(-late / f32(BURST)), zero)
    counts.today = max(counts.today + fast * exp(-late / f32(TODAY)), zero)
    counts.trend = max(counts.trend + fast * exp(-late / f32(TREND)), zero)
    counts.habit = max(counts.habit + slow * exp(-late / f32(HABIT)), zero)


@inline
def learn(state: Any, places: Array, visit: Visit, drawn: float) -> None:
    counts, city = state.popularity[visit.place], places[visit.place].city
    if not counts.born:
        counts.born = counts.seen = visit.time
    if visit.trust >= TRUSTED:
        # A place's times can be ahead of its city's clock if that went back, or the place moved.
        now = city_time(state.clocks[city], i64(state.clocks[city].newest))
        counts.seen = min(counts.seen, now)
        counts.born, idle = min(counts.born, visit.time), f32(max(visit.time - counts.seen, 0))
        counts.burst *= exp(-idle / f32(BURST))
        counts.today *= exp(-idle / f32(TODAY))
        counts.trend *= exp(-idle / f32(TREND))
        counts.habit *= exp(-idle / f32(HABIT))
        counts.seen = max(counts.seen, visit.time)
    counts.checkins += visit.credit
    if not visit.first:
        return
    _add_first_visits(counts, visit.time, visit.trust, visit.credit)
    counts.visitors += visit.credit
    counts.draw += drawn
    if visit.previous >= 0:
        counts.wait += visit.credit * log(f32(min(visit.gap, 7 * DAY) + 60) / f32(4 * HOUR))
    if visit.trust >= TRUSTED:
        latest = state.just_tried[city]
        push(latest, visit.place + 1, find(latest, visit.place + 1))


@inline
def unlearn(state: Any, visit: Visit, visitors: int, checkins: int) -> None:
    """Take back a visit at the mean credit of the `visitors` and `checkins` that include it."""
    counts = state.popularity[visit.place]
    counts.checkins -= counts.checkins / f32(checkins)
    if visit.first:
        credit = counts.visitors / f32(visitors)
        _add_first_visits(counts, visit.time, -credit, -credit)
        counts.visitors -= credit
        counts.draw -= counts.draw / f32(visitors)
        counts.wait -= counts.wait / f32(visitors)


@inline
def _decay(idle: Any, scale: float) -> Any:
    """exp(−idle / scale), as the 16th power of a short series."""
    x = smaller(idle * (1 / (16 * scale)), 4)
    root = 1.0 / (1.0 + x + 0.5 * x * x)
    for _ in range(4):
        root = root * root
    return root


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    counts, place = work.state.popularity, work.candidates.place[first:]
    for lane in range(LANES):
        now, own = work.candidates.about[first + lane].now, counts[place[lane]]
        tile.age_seconds[lane] = abs(now - own.born) if own.born else _UNTRIED_FOR
        tile.idle_seconds[lane] = abs(now - own.seen) if own.born else _UNTRIED_FOR
        row = work.places[place[lane]]
        tile.block_density[lane] = work.counts.cell_places[row.block] + 1
        tile.district_density[lane] = work.counts.cell_places[row.district] + 1
    store(tile.age, smaller(load(tile.age_seconds) * (1 / DAY), 365) + 1.0)
    idle = load(tile.idle_seconds)
    store(tile.idle, smaller(idle * (1 / HOUR), 180 * 24) + 0.05)

    visitors, checkins = gather(counts.visitors, place), gather(counts.checkins, place)
    store(tile.checkins, checkins)
    store(tile.visitors, visitors + 1.0)
    store(tile.loyalty, (checkins + 1.0) / (visitors + 1.0))
    store(tile.draw, gather(counts.draw, place) / (visitors + 2.0))
    store(tile.wait, gather(counts.wait, place) / (visitors + 2.0))
    store(tile.burst, gather(counts.burst, place) * _decay(idle, BURST) + 0.05)
    store(tile.today, gather(counts.today, place) * _decay(idle, TODAY) + 0.1)
    store(tile.trend, gather(counts.trend, place) * _decay(idle, TREND) + 0.15)
    store(tile.habit, gather(counts.habit, place) * _decay(idle, HABIT) + 0.2)
    store(tile.momentum, load(tile.trend) / load(tile.habit) * (HABIT / TREND))
