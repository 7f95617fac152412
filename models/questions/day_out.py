"""A day out: an ordered walk that maximises relevance and coverage within a time and a distance.

The ordinary query is asked at several times of the day. Its best places at each make a pool, each
with a value for every time of arrival, and `orienteering` finds the route.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from flaneur.models import request as r
from flaneur.models.algorithms import orienteering
from flaneur.models.algorithms.orienteering import STEP, Problem, Route
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import great_circle_km
from flaneur.models.messages.construct import trusted
from flaneur.models.messages.queries import PlanQuery
from flaneur.models.messages.replies import Plan, Stop
from flaneur.models.places.hours import HoursTable, open_until
from flaneur.models.questions.items import heading, item_fields, local_time
from flaneur.models.questions.question import Question, Records, box_around, settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.list_metrics import list_metrics, standalone_coverage
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.ranking.selection import are_twins
from flaneur.models.taxonomy.tree import RHYTHM, ROOT_OF, ROOTS, STAY_MINUTES
from flaneur.models.units import DAY, HOUR

MOST_TIMES = 6
POOL_PER_TIME, POOL_PER_GROUP = 24, 3
LEAST_APT = 0.3
"""Of its group's busiest hour. A place with no hours of its own is not visited when it is less."""
SHORTEST_STAY, SHORTEST_MEAL = 15, 45
WALKING_COST = 0.6
"""What walking the whole of `max_km` costs, in units of one stop's relevance."""
AFTER_NIGHTLIFE = 0.3
"""What is left of a stop's value if it follows a bar and is not nightlife itself."""
_STROLL = 3 * HOUR
"""Distance from the start counts as it does this long after a check-in."""
_FOOD, _NIGHTLIFE = ([root.name for root in ROOTS].index(name) for name in ("Food", "Nightlife"))


def plan(pipeline: Pipeline, query: PlanQuery, records: Records, now: float) -> Plan:
    question, pool, problem = pose(pipeline, query, records, now)
    return _reply(pipeline, question, query, pool, problem, orienteering.best_route(problem))


def pose(
    pipeline: Pipeline, query: PlanQuery, records: Records, now: float
) -> tuple[Question, Array, Problem]:
    """The question that stops are ranked by, the places worth considering, and the problem."""
    question = _near_the_start(
        pipeline, settle(pipeline.shared, query.as_query(), records, now), query
    )
    minutes, start = int(query.hours * 60), question.request.time
    samples = np.linspace(0, max(minutes - 45, 0), min(1 + minutes // 75, MOST_TIMES))
    times = (start + 60 * samples).astype(np.int64).tolist()
    pool = np.unique(np.concatenate([_best_at(pipeline, question, query, time) for time in times]))
    relevance = np.array([_relevance_at(pipeline, question, time, pool) for time in times])

    rows, traits = pipeline.shared.places.rows[pool], pipeline.work.traits
    group = traits["group"][rows["category"]]
    stay = np.minimum(STAY_MINUTES[group], max(0.85 * minutes / query.stops, SHORTEST_STAY))
    stay = (stay // STEP * STEP).astype(np.int64).clip(STEP)
    steps = np.arange(0, minutes + 1, STEP)
    between = np.array([np.interp(steps, samples, weights) for weights in np.eye(len(samples))])
    apt = _aptness(pipeline, question, query, rows, stay, start + 60 * steps)
    covers = standalone_coverage(pipeline, pool)[:, None]
    beta = question.request.beta
    value = ((1 - beta) * (relevance.T @ between) + beta * covers + 1e-6) * apt
    problem = Problem(
        value=value * (relevance.max(axis=0, initial=0) > 0)[:, None],
        stay=stay,
        km=_distances(question, rows),
        after=_compatibility(pipeline, question, rows, ROOT_OF[group]),
        is_meal=(ROOT_OF[group] == _FOOD) & (STAY_MINUTES[group] >= SHORTEST_MEAL),
        stops=query.stops,
        minutes=minutes,
        max_km=query.max_km,
        pace=int(0.9 * minutes / query.stops),
        most_wait=minutes,
        cost_per_km=WALKING_COST / query.max_km,
    )
    return question, pool, problem


def _at(question: Question, time: int) -> Question:
    local = time + timezones.offset_at(question.zone, time)
    return replace(question, request=question.request._replace(time=time, local=local))


def _near_the_start(pipeline: Pipeline, question: Question, query: PlanQuery) -> Question:
    """Keep to what can be walked to. With no position, start where good places are thickest."""
    request = question.request
    if request.anchor != r.POSITION:
        RankedList(pipeline, question).retrieve()
        best = np.argsort(-pipeline.scores)[:60]
        if not len(best):
            return question
        rows = pipeline.shared.places.rows[pipeline.places[best]]
        near = _distances(question, rows)[:-1] <= query.max_km / 4
        middle = rows[(near @ np.exp(pipeline.scores[best] - pipeline.scores[best[0]])).argmax()]
        request = request._replace(anchor=r.PLACE, lat=int(middle["lat"]), lon=int(middle["lon"]))
    radius_km = min(request.radius_km or query.max_km, query.max_km)
    request = request._replace(gap=_STROLL if query.max_km > 2 else HOUR, radius_km=radius_km)
    if not query.bbox:
        south, north, west, width = box_around(request.lat, request.lon, radius_km)
        request = request._replace(south=south, north=north, west=west, width=width)
    return replace(question, request=request)


def _best_at(pipeline: Pipeline, question: Question, query: PlanQuery, time: int) -> Array:
    """The most relevant places that are open and apt at a time, and only a few of each kind."""
    timed = _at(question, time)
    timed.query = question.query.model_copy(update={"open": query.open})
    RankedList(pipeline, timed).retrieve()
    about = pipeline.work.candidates.about[: pipeline.scored]
    scores = pipeline.scores + np.log(RHYTHM[about["group"], timed.request.local % DAY // HOUR])
    order = np.lexsort((-scores, about["category"]))
    category = about["category"][order]
    nth = np.arange(len(order)) - np.searchsorted(category, category)
    order = order[(nth < POOL_PER_GROUP) | (category == 0)]
    best = order[np.argsort(-scores[order])[: POOL_PER_TIME + query.stops]]
    return pipeline.places[best].astype(np.int32)


def _relevance_at(pipeline: Pipeline, question: Question, time: int, pool: Array) -> Array:
    RankedList(pipeline, _at(question, time)).offer(pool)
    relevance, scores = np.zeros(len(pool)), pipeline.scores
    relevance[np.searchsorted(pool, pipeline.places)] = np.exp(scores - scores.max(initial=-np.inf))
    return relevance


def _aptness(
    pipeline: Pipeline, question: Question, query: PlanQuery, rows: Array, stay: Array, times: Array
) -> Array:
    """[place, step]: how well an arrival suits the hour, or 0 unless it is open for the stay."""
    group = pipeline.work.traits["group"][rows["category"]]
    local = timezones.local_seconds(np.full(len(times), question.zone), times)
    apt = (RHYTHM / RHYTHM.max(axis=1, keepdims=True))[group][:, local % DAY // HOUR]
    is_guess = (rows["hours"] == 0)[:, None]
    apt = apt * ~(is_guess & (apt < LEAST_APT))
    if query.open != "any":
        hours = pipeline.shared.places.hours.table_at(int(times[0]))
        apt *= open_throughout(hours, np.ascontiguousarray(rows["hours"]), 60 * stay, times)
    return apt


@kernel
def open_throughout(table: HoursTable, hours: Array, seconds: Array, times: Array) -> Array:
    is_open = np.empty((len(hours), len(times)), np.bool_)
    for i in range(len(hours)):
        for step, time in enumerate(times):
            is_open[i, step] = open_until(table, hours[i], time) >= time + seconds[i]
    return is_open


def _distances(question: Question, rows: Array) -> Array:
    request = question.request
    km = km_between(rows, request.lat, request.lon)
    km[-1] *= request.anchor == r.POSITION
    return km


@kernel
def km_between(rows: Array, lat: int, lon: int) -> Array:
    """[from, to], and then a row from one more position."""
    km = np.zeros((len(rows) + 1, len(rows)))
    for i in range(len(rows)):
        km[-1, i] = great_circle_km(rows[i].lat, rows[i].lon, lat, lon)
        for j in range(i):
            km[i, j] = km[j, i] = great_circle_km(
                rows[i].lat, rows[i].lon, rows[j].lat, rows[j].lon
            )
    return km


def _compatibility(pipeline: Pipeline, question: Question, rows: Array, root: Array) -> Array:
    """[earlier, later]: no category twice, less of one group or root, and the bar last."""

    def same(values: Array) -> Array:
        return (values[:, None] == values) & (values > 0)

    variety, group = question.request.variety, pipeline.work.traits["group"][rows["category"]]
    after = (1 - variety * same(group)) * (1 - variety * same(root))
    after[np.ix_(root == _NIGHTLIFE, root != _NIGHTLIFE)] *= AFTER_NIGHTLIFE
    after = after.clip(1e-3)
    after[same(rows["category"]) | twins_among(rows)] = 0
    if (one_per := question.query.one_per) is not None:
        after[same(pipeline.shared.places.attributes.values_of(one_per)[rows["attributes"]])] = 0
    return after


@kernel
def twins_among(rows: Array) -> Array:
    twins = np.empty((len(rows), len(rows)), np.bool_)
    for i in range(len(rows)):
        for j in range(len(rows)):
            twins[i, j] = i == j or are_twins(rows[i], rows[j])
    return twins


def _reply(
    pipeline: Pipeline,
    question: Question,
    query: PlanQuery,
    pool: Array,
    problem: Problem,
    route: Route,
) -> Plan:
    stops: list[Stop] = []
    origin, places = len(pool), pool[route.places]
    for n, (index, minute) in enumerate(
        zip(route.places.tolist(), route.arrivals.tolist(), strict=True)
    ):
        arrive, place = question.request.time + 60 * minute, int(pool[index])
        ranked = RankedList(pipeline, _at(question, arrive))
        fields = _describe(ranked, pool, place)
        gain = list_metrics(pipeline, question.request, places[: n + 1])[0]
        fields["coverage_gain"] = gain - sum(stop.coverage_gain for stop in stops)
        fields["arrive"] = local_time(ranked, place, arrive)
        fields["leave"] = local_time(ranked, place, arrive + 60 * int(problem.stay[index]))
        is_walked = n or question.request.anchor == r.POSITION
        fields["walk_km"] = float(problem.km[origin, index]) if is_walked else None
        stops.append(trusted(Stop, fields))
        origin = index
    if len(stops) < query.stops:
        question.warnings.append(f"only {len(stops)} of {query.stops} stops fit")
    values = heading(RankedList(pipeline, question))
    values["coverage"], values["diversity"] = list_metrics(pipeline, question.request, places)
    return trusted(Plan, values | {"score": route.value, "walk_km": route.km, "stops": stops})


def _describe(ranked: RankedList, pool: Array, place: int) -> dict[str, Any]:
    """A stop as an item, with the reasons that set it apart from the pool when it is reached."""
    pipeline, selection = ranked.pipeline, ranked.pipeline.work.selection
    ranked.offer(pool)
    selection.chosen[0], selection.gains[0] = (pipeline.places == place).argmax(), 0
    picks, _ = pipeline.describe(1)
    picks["relevance"] = np.exp(pipeline.scores[selection.chosen[0]] - pipeline.scores.max())
    fields = item_fields(ranked, picks)[0]
    if ranked.question.request.anchor != r.POSITION:
        fields["reasons"] = [words for words in fields["reasons"] if words != "close by"]
    return fields
