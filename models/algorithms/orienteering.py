"""The walk that collects most value within a time and a distance: orienteering with time windows.

A beam search extends the best routes of each length by one stop, and a local search then improves
the best few. Times are minutes from the start.
"""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, inline, lean

STEP = 5
"""Arrivals fall on multiples of this many minutes."""
WALKING_MINUTES_PER_KM = 15.0
"""As the crow flies, so it allows for corners."""
BEAM, IMPROVED = 256, 8


class Problem(NamedTuple):
    """Arrays by place. The last row of `km` is from the starting point, or zeros for none."""

    value: Array  # [place, step]: of arriving then; 0 where that is not allowed
    stay: Array
    km: Array  # [from, to]
    after: Array  # [earlier, later]: what the later stop's value is multiplied by; 0 forbids it
    is_meal: Array
    second_meal: float
    """What a meal's value is multiplied by within `MEALS_APART` of another."""
    stops: int
    minutes: int
    max_km: float
    pace: int
    """The n-th stop, from 0, starts no sooner than n times this, so that stops fill the day."""
    cost_per_km: float
    cost_per_detour: float
    """For each km by which a stop lengthens the way between the stops on either side of it."""


class Route(NamedTuple):
    places: Array
    arrivals: Array
    km: float
    value: float


MEALS_APART = 180
_BROKEN, _LEAST_GAIN = -1e9, 1e-6
COST_PER_WAIT = 0.3 / 60
"""For each minute spent waiting for a place to open or to suit the hour."""


@inline
def visit(
    problem: Problem, places: Array, arrivals: Array, km: float, new: int
) -> tuple[int, float, float]:
    """When a route would reach one more place, or -1; its length then; and what that adds."""
    count = len(places)
    leg = problem.km[places[count - 1] if count else len(problem.km) - 1, new]
    free = arrivals[count - 1] + problem.stay[places[count - 1]] if count else 0
    earliest = max(free + leg * WALKING_MINUTES_PER_KM, count * problem.pace)
    arrival = ready = int(np.ceil(earliest / STEP)) * STEP
    latest = problem.minutes - problem.stay[new]
    while arrival <= latest and problem.value[new, arrival // STEP] <= 0:
        arrival += STEP
    if arrival > latest or km + leg > problem.max_km:
        return -1, 0.0, 0.0
    value = float(problem.value[new, arrival // STEP])
    for i in range(count):
        value *= problem.after[places[i], new]
        both_meals = problem.is_meal[new] and problem.is_meal[places[i]]
        if both_meals and arrival - arrivals[i] < MEALS_APART:
            value *= problem.second_meal
    cost = problem.cost_per_km * leg + COST_PER_WAIT * (arrival - ready)
    if count:
        before = problem.km[places[count - 2] if count > 1 else len(problem.km) - 1]
        if before[places[count - 1]] or before[new]:
            cost += problem.cost_per_detour * (before[places[count - 1]] + leg - before[new])
    return arrival if value > 0 else -1, km + leg, value - cost


def extend(
    problem: Problem, places: Array, arrivals: Array, km: Array
) -> tuple[Array, Array, Array]:
    """[route, place]: `visit` for every route and every place."""
    shape = len(places), len(problem.stay)
    results = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
    _extend(problem, places, arrivals, km, *results)
    return results


@lean
def _extend(
    problem: Problem,
    places: Array,
    arrivals: Array,
    km: Array,
    arrival: Array,
    length: Array,
    gain: Array,
) -> None:
    for route in range(len(places)):
        for new in range(len(problem.stay)):
            arrival[route, new], length[route, new], gain[route, new] = visit(
                problem, places[route], arrivals[route], km[route], new
            )


def best_route(problem: Problem, beam: int = BEAM) -> Route:
    """The most valuable of the longest routes found. If it is short, sparing ones are tried too."""
    route = _search(problem, beam, thrift=0)
    if len(route.places) < problem.stops:
        return max(route, _search(problem, 2 * beam, thrift=20), key=_merit)
    return route


def _merit(route: Route) -> tuple[int, float]:
    return len(route.places), route.value


def _search(problem: Problem, beam: int, thrift: float) -> Route:
    """`thrift` is what the whole of either budget is worth while a route is unfinished."""
    places = arrivals = np.zeros((1, 0), np.int64)
    km = value = np.zeros(1)
    for count in range(1, problem.stops + 1):
        arrival, length, gain = extend(problem, places, arrivals, km)
        route, new = np.nonzero(arrival >= 0)
        if not len(route):
            break
        total = value[route] + gain[route, new]
        if len(route) > beam:
            # A route that has used more than its share of the budgets is unlikely to finish.
            share = count / problem.stops
            spent = (arrival[route, new] + problem.stay[new]) / problem.minutes
            walked = length[route, new] / problem.max_km
            excess = (walked - share).clip(0) + (spent - share).clip(0)
            kept = np.argpartition(2 * excess + thrift * (spent + walked) - total, beam)[:beam]
            route, new, total = route[kept], new[kept], total[kept]
        places = np.column_stack((places[route], new))
        arrivals = np.column_stack((arrivals[route], arrival[route, new]))
        km, value = length[route, new], total
    # Routes that begin and end alike mostly lead to the same improvement.
    order = np.argsort(-value)
    ends = places[order, :1].sum(axis=1) * len(problem.stay) + places[order, -1:].sum(axis=1)
    starts = order[np.sort(np.unique(ends, return_index=True)[1])[:IMPROVED]]
    peaks = problem.value.max(axis=1)
    routes = (_improved(problem, peaks, places[start]) for start in starts)
    return max(routes, key=_merit)


def _improved(problem: Problem, peaks: Array, start: Array) -> Route:
    best, route, trial, arrivals = np.zeros((4, problem.stops), np.int64)
    best[: len(start)] = start
    count, km, value = _improve(problem, peaks, len(start), best, route, trial, arrivals)
    return Route(best[:count], arrivals[:count], km, value)


@lean
def _improve(
    problem: Problem,
    peaks: Array,
    count: int,
    best: Array,
    route: Array,
    trial: Array,
    arrivals: Array,
) -> tuple[int, float, float]:
    """Add a stop to `best`, or swap one for any place at any point, for as long as that gains.

    `peaks` holds each place's highest value. Returns the count of stops, the length and the value.
    """
    value, is_better = _follow(problem, best[:count], arrivals, 0, 0.0, 0.0)[1], True
    while is_better:
        stops, is_better = count, False
        _copy(best, route)
        # Leaving out the stop after the last leaves out none, and so lengthens the route.
        for out in range(min(stops + 1, problem.stops)):
            size = max(stops, out + 1)
            for at in range(size):
                at_most = 0.0
                for n in range(size - 1):
                    trial[n + (n >= at)] = route[n + (n >= out)]
                    at_most += peaks[route[n + (n >= out)]] * (n >= at)
                km, so_far = _follow(problem, trial[:at], arrivals, 0, 0.0, 0.0)
                for place in range(len(peaks) if so_far > _BROKEN else 0):
                    needed = value + _LEAST_GAIN if size == count else _BROKEN
                    if so_far + peaks[place] + at_most <= needed:
                        continue
                    trial[at] = place
                    found = _follow(problem, trial[:size], arrivals, at, km, so_far)[1]
                    if found > needed:
                        count, value, is_better = size, found, True
                        _copy(trial, best)
    km, value = _follow(problem, best[:count], arrivals, 0, 0.0, 0.0)
    return count, km, value


@inline
def _follow(
    problem: Problem, places: Array, arrivals: Array, first: int, km: float, value: float
) -> tuple[float, float]:
    """Go on from some stops, filling in arrivals. Returns the km, and the value or `_BROKEN`."""
    for n in range(first, len(places)):
        arrivals[n], km, gain = visit(problem, places[:n], arrivals, km, places[n])
        if arrivals[n] < 0:
            return km, _BROKEN
        value += gain
    return km, value


@inline
def _copy(source: Array, target: Array) -> None:
    for n, place in enumerate(source):
        target[n] = place
