"""The walk that collects most value within a time and a distance: orienteering with time windows.

A beam search extends the best routes of each length by one stop. Times are minutes from the start.
"""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, inline, kernel

STEP = 5
"""Arrivals fall on multiples of this many minutes."""
WALKING_MINUTES_PER_KM = 15.0
"""As the crow flies, so it allows for corners."""
BEAM = 160


class Problem(NamedTuple):
    """Arrays by place. The last row of `km` is from the starting point."""

    value: Array  # [place, step]: of arriving then; 0 where that is not allowed
    stay: Array
    km: Array  # [from, to]
    after: Array  # [earlier, later]: what the later stop's value is multiplied by; 0 forbids it
    is_meal: Array
    stops: int
    minutes: int
    max_km: float
    pace: int
    """The n-th stop, from 0, starts no sooner than n times this, so that stops fill the day."""
    most_wait: int
    """How long a walker will wait for a place to open or to suit the hour."""
    cost_per_km: float


class Route(NamedTuple):
    places: Array
    arrivals: Array
    km: float
    value: float


MEALS_APART = 240
"""A meal sooner than this after another is worth little."""
_TOO_SOON = 0.1


@inline
def visit(
    problem: Problem, places: Array, arrivals: Array, km: float, new: int
) -> tuple[int, float, float]:
    """When a route would reach one more place, or -1; its length then; and what that adds."""
    count = len(places)
    leg = problem.km[places[count - 1] if count else len(problem.km) - 1, new]
    free = arrivals[count - 1] + problem.stay[places[count - 1]] if count else 0
    earliest = max(free + leg * WALKING_MINUTES_PER_KM, count * problem.pace)
    arrival = int(np.ceil(earliest / STEP)) * STEP
    latest = min(arrival + problem.most_wait, problem.minutes - problem.stay[new])
    while arrival <= latest and problem.value[new, arrival // STEP] <= 0:
        arrival += STEP
    if arrival > latest or km + leg > problem.max_km:
        return -1, 0.0, 0.0
    value = float(problem.value[new, arrival // STEP])
    for i in range(count):
        value *= problem.after[places[i], new]
        if (
            problem.is_meal[new]
            and problem.is_meal[places[i]]
            and arrival - arrivals[i] < MEALS_APART
        ):
            value *= _TOO_SOON
    return arrival if value > 0 else -1, km + leg, value - problem.cost_per_km * leg


@kernel
def extend(
    problem: Problem, places: Array, arrivals: Array, km: Array
) -> tuple[Array, Array, Array]:
    """`visit` for every route and every place."""
    shape = len(places), len(problem.stay)
    arrival, length, gain = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
    for route in range(len(places)):
        for new in range(shape[1]):
            arrival[route, new], length[route, new], gain[route, new] = visit(
                problem, places[route], arrivals[route], km[route], new
            )
    return arrival, length, gain


def best_route(problem: Problem, beam: int = BEAM) -> Route:
    """The most valuable of the longest routes found."""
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
            used = (arrival[route, new] + problem.stay[new]) / problem.minutes
            excess = (length[route, new] / problem.max_km - share).clip(0) + (used - share).clip(0)
            kept = np.argpartition(2 * excess - total, beam)[:beam]
            route, new, total = route[kept], new[kept], total[kept]
        places = np.column_stack((places[route], new))
        arrivals = np.column_stack((arrivals[route], arrival[route, new]))
        km, value = length[route, new], total
    best = int(value.argmax())
    return Route(places[best], arrivals[best], float(km[best]), float(value[best]))
