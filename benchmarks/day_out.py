"""How good days out are on a file of check-ins: against the optimum, and against a plain list.

    python -m benchmarks.day_out FILE [--plans N]

Each plan has the default budgets, and starts at a random check-in's place between 9:00 and 17:00 in
the week after the file ends. A route's value is the planner's own objective.

- The optimum tries every order of every choice of stops among a few of the pool's places. In every
  route, a stop is reached as early as it may be.
- The list is the top five for the same user, position and time, walked in nearest order. It skips a
  place that cannot be a stop: a second of its category, shut, or beyond the budgets.
"""

import random
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from flaneur import PlanQuery, Recommender, read_checkins
from flaneur.models.algorithms.orienteering import Problem, best_route, extend
from flaneur.models.compute.jit import Array
from flaneur.models.questions.day_out.planning import question_for
from flaneur.models.questions.day_out.pool import pool_for
from flaneur.models.questions.day_out.problem import problems

SMALL = 16


class Result(NamedTuple):
    found: float
    optimum: float
    """These two are values on the small case, and the next two on the whole pool."""
    planned: float
    listed: float
    planned_stops: int
    listed_stops: int
    planned_km: float
    listed_km: float
    """Through all of the list, with nothing skipped."""


def compare(recommender: Recommender, query: PlanQuery, small: int = SMALL) -> Result:
    where = {"lat": query.lat, "lon": query.lon, "radius_km": query.max_km}
    reply = recommender.recommend(
        user_id=query.user_id, timestamp=query.start, k=query.stops, explore=0, **where
    )
    pipeline, fields = recommender.engine.answerer.pipeline, recommender.engine.shared.places.fields
    listed = fields.find([item.poi_id for item in reply.items])
    question = question_for(pipeline, query, recommender.records, 0)
    pool = np.union1d(pool_for(pipeline, question, query), listed).astype(np.int32)
    whole = next(problems(pipeline, question, query, pool))
    route, order = best_route(whole), nearest_order(whole, pool.searchsorted(listed).tolist())
    value, stops = walk(whole, order)

    few = np.sort(pool[np.argsort(-whole.value.max(axis=1))[:small]])
    case = next(problems(pipeline, question, query, few))
    found, optimum = best_route(case), best_route(case, beam=small**query.stops)
    return Result(
        found=found.value if len(found.places) == len(optimum.places) else 0.0,
        optimum=optimum.value,
        planned=route.value,
        listed=value,
        planned_stops=len(route.places),
        listed_stops=stops,
        planned_km=route.km,
        listed_km=sum(whole.km[leg] for leg in pairwise([-1, *order])),
    )


def nearest_order(problem: Problem, places: list[int]) -> list[int]:
    order = [-1]
    while left := [place for place in places if place not in order]:
        order.append(min(left, key=problem.km[order[-1]].__getitem__))
    return order[1:]


def walk(problem: Problem, order: list[int]) -> tuple[float, int]:
    """The value of visiting these places in turn, and how many of them can be."""
    places: Array = np.zeros((1, 0), np.int64)
    arrivals, km, value = places, np.zeros(1), 0.0
    for place in order:
        arrival, length, gain = (each[:, place] for each in extend(problem, places, arrivals, km))
        if arrival[0] >= 0:
            places, arrivals = np.c_[places, [place]], np.c_[arrivals, arrival]
            km, value = length.copy(), value + gain[0]
    return value, places.size


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--plans", default=200, show_default=True)
def main(file: Path, plans: int) -> None:
    checkins, recommender, rng = list(read_checkins(file)), Recommender(), random.Random(0)
    recommender.learn(checkins)
    end = max(checkin.timestamp for checkin in checkins).replace(tzinfo=None, minute=0, second=0)
    results = []
    for each in rng.sample([checkin for checkin in checkins if checkin.lat is not None], plans):
        start = end.replace(hour=rng.randint(9, 17)) + timedelta(days=rng.randint(1, 7))
        query = PlanQuery(user_id=each.user_id, lat=each.lat, lon=each.lon, start=start)
        results.append(compare(recommender, query))
    table = Result(*np.array(results).T)
    shares = table.found[table.optimum > 0] / table.optimum[table.optimum > 0]
    click.echo(
        f"Of the optimum among {SMALL} places: mean {shares.mean():.1%}, least {shares.min():.1%}, "
        f"95% or more in {np.mean(shares >= 0.95):.1%} of {len(shares)} cases\n"
        f"Plan: value {table.planned.mean():.2f}, {table.planned_stops.mean():.1f} stops, "
        f"{table.planned_km.mean():.1f} km\n"
        f"List: value {table.listed.mean():.2f}, {table.listed_stops.mean():.1f} stops, "
        f"{table.listed_km.mean():.1f} km\n"
        f"The plan is better in {np.mean(table.planned > table.listed):.1%} of cases"
    )


if __name__ == "__main__":
    main()
