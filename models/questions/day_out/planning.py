"""From a request for a day out to its reply.

The ordinary query is asked at several times of the day. Its best places at each make a pool, each
with a value for every time of arrival, and `orienteering` finds the route.
"""

from typing import Any

import numpy as np

from flaneur.models.algorithms.orienteering import Problem, Route, best_route
from flaneur.models.compute.jit import Array
from flaneur.models.messages.construct import trusted
from flaneur.models.messages.queries import PlanQuery
from flaneur.models.messages.replies import Plan, QueryError, Stop
from flaneur.models.questions.day_out.pool import at_minute, near_the_start, pool_for
from flaneur.models.questions.day_out.problem import problems
from flaneur.models.questions.items import EARLIEST, LATEST, heading, item_fields, local_time
from flaneur.models.questions.question import Question, Records, settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.list_metrics import list_metrics
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.request import POSITION
from flaneur.models.units import DAY


def plan(pipeline: Pipeline, query: PlanQuery, records: Records, now: float) -> Plan:
    question = question_for(pipeline, query, records, now)
    pool, solved = pool_for(pipeline, question, query), []
    for problem in problems(pipeline, question, query, pool):
        solved.append((problem, route := best_route(problem)))
        if len(route.places) == query.stops:
            break
    problem, route = max(solved, key=lambda each: len(each[1].places))
    if len(route.places) < query.stops:
        question.warnings.append(
            f"only {len(route.places)} of {query.stops} stops fit: each must be of another "
            "category, open, and within hours and max_km"
        )
    stops = _stops(pipeline, question, pool, problem, route)
    values = heading(question, pipeline.shared)
    values["coverage"], values["diversity"] = list_metrics(
        pipeline, question.request, pool[route.places]
    )
    return trusted(Plan, values | {"score": route.value, "walk_km": route.km, "stops": stops})


def question_for(pipeline: Pipeline, query: PlanQuery, records: Records, now: float) -> Question:
    """What the stops are ranked by, at the start of the day."""
    question = settle(pipeline.shared, query.as_query(), records, now)
    if not EARLIEST <= question.request.time <= LATEST - DAY:
        raise QueryError("invalid_query", "start: the day must lie within the years 1 to 9999")
    question.is_plan = True
    return near_the_start(pipeline, question, query)


def _stops(
    pipeline: Pipeline, question: Question, pool: Array, problem: Problem, route: Route
) -> list[Stop]:
    stops: list[Stop] = []
    origin, places, covered = len(pool), pool[route.places], 0.0
    for n, index in enumerate(route.places.tolist()):
        ranked = RankedList(pipeline, at_minute(question, route.arrivals[n]))
        arrive, place = ranked.question.request.time, int(pool[index])
        fields = _describe(ranked, pool, place)
        coverage = list_metrics(pipeline, question.request, places[: n + 1])[0]
        fields["coverage_gain"], covered = coverage - covered, coverage
        fields["arrive"] = local_time(ranked, place, arrive)
        fields["leave"] = local_time(ranked, place, arrive + 60 * int(problem.stay[index]))
        is_walked = n or question.request.anchor == POSITION
        fields["walk_km"] = float(problem.km[origin, index]) if is_walked else None
        stops.append(trusted(Stop, fields))
        origin = index
    return stops


def _describe(ranked: RankedList, pool: Array, place: int) -> dict[str, Any]:
    """A stop as an item, with the reasons that set it apart from the pool when it is reached."""
    pipeline, selection = ranked.pipeline, ranked.pipeline.work.selection
    ranked.offer(pool)
    selection.chosen[0], selection.gains[0] = (pipeline.places == place).argmax(), 0
    picks, _ = pipeline.describe(1)
    picks["relevance"] = np.exp(pipeline.scores[selection.chosen[0]] - pipeline.scores.max())
    fields = item_fields(ranked, picks)[0]
    # How far it is from the start would read as the way from the stop before.
    fields["reasons"] = [
        words for words in fields["reasons"] if words != "close by" and not words.endswith("m away")
    ]
    return fields
