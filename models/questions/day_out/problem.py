"""A pool of places as an orienteering problem: their values by time of arrival and by order."""

from collections.abc import Iterator

import numpy as np

from flaneur.models.algorithms.orienteering import STEP, Problem
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo import timezones
from flaneur.models.messages.queries import PlanQuery
from flaneur.models.places.hours import HoursTable, open_until
from flaneur.models.questions.day_out import suitability as groups
from flaneur.models.questions.day_out.pool import at_minute, km_between, sample_minutes, worth
from flaneur.models.questions.question import Question
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.list_metrics import standalone_coverage
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.ranking.selection import are_twins
from flaneur.models.request import POSITION
from flaneur.models.taxonomy.tree import ROOT_OF, STAY_MINUTES
from flaneur.models.units import DAY

LEAST_APT, BARELY_APT = 0.3, 0.1
"""A place with no hours of its own is visited only when its group's `APTNESS` reaches these."""
CHORE = 0.1
"""A place whose group is worth less as a stop is a last resort, unless it stands out even so."""
SHORTEST_STAY = 15
MEAL = 0.7
"""What lunch or dinner adds at its time. The most relevant place is worth about 1."""
WALKING_COST, DETOUR_COST = 0.2, 1.1
"""What it costs to walk the whole of `max_km`, and to go that far out of the way."""
AFTER_NIGHTLIFE = 0.1
"""What is left of a stop's value if it follows a bar and is not nightlife itself."""


def problems(
    pipeline: Pipeline, question: Question, query: PlanQuery, pool: Array
) -> Iterator[Problem]:
    """A leisurely day, and then tighter ones for when that has no room for all the stops."""
    rows, minutes = pipeline.shared.places.rows[pool], int(query.hours * 60)
    group, steps = pipeline.work.traits["group"][rows["category"]], np.arange(0, minutes + 1, STEP)
    times = question.request.time + 60 * steps
    clock = timezones.local_seconds(np.full(len(times), question.zone), times) % DAY // 60
    value = _values(pipeline, question, query, pool, group, steps)
    is_meal, apt = groups.IS_MEAL[group], groups.APTNESS[group][:, clock // 60]
    mealtime = is_meal[:, None] & groups.MEALTIME[clock]
    value = value * apt * (1 + mealtime) + MEAL * mealtime * apt * (value > 0)
    mistimed = (is_meal & ~groups.IS_BREAKFAST[group])[:, None] & ~mealtime
    is_guess = (rows["hours"] == 0)[:, None]
    km = km_between(rows, question.request.lat, question.request.lon)
    km[-1] *= question.request.anchor == POSITION
    after = _compatibility(pipeline, question, rows, group)
    hours = pipeline.shared.places.hours.table_at(question.request.time)
    schedules = np.ascontiguousarray(rows["hours"]) * (query.open != "any")

    def problem(allowed: Array, stay: Array, pace: float = 0, second_meal: float = 0.0) -> Problem:
        stay = (stay // STEP * STEP).astype(np.int64).clip(STEP)
        return Problem(
            value=value * (allowed & open_throughout(hours, schedules, 60 * stay, times)),
            stay=stay,
            km=km,
            after=after,
            is_meal=is_meal,
            second_meal=second_meal,
            stops=query.stops,
            minutes=minutes,
            max_km=query.max_km,
            pace=int(pace),
            cost_per_km=WALKING_COST / query.max_km,
            cost_per_detour=DETOUR_COST / query.max_km,
        )

    share, usual = minutes / query.stops, STAY_MINUTES[group]
    timely = ~(is_guess & (apt < LEAST_APT)) & ~mistimed
    timely &= ((worth(question, group) >= CHORE) | (value.max(axis=1) >= 3 * CHORE))[:, None]
    stay = np.clip(0.85 * share, groups.LEAST_STAY[group], usual)
    yield problem(timely, stay, pace=0.9 * share)
    short = np.minimum(usual, max(0.7 * share, SHORTEST_STAY))
    yield problem(timely, short)
    yield problem(~(is_guess & (apt < BARELY_APT)), short, second_meal=0.1)


def _values(
    pipeline: Pipeline,
    question: Question,
    query: PlanQuery,
    pool: Array,
    group: Array,
    steps: Array,
) -> Array:
    """[place, step]: relevance and coverage, ranked at a few times and interpolated between."""
    samples, as_stop = sample_minutes(query), worth(question, group)
    relevance, covers = np.zeros((2, len(pool), len(samples)))
    for n, minute in enumerate(samples):
        RankedList(pipeline, at_minute(question, minute)).offer(pool)
        scores = pipeline.scores.astype(np.float64)
        relevance[pool.searchsorted(pipeline.places), n] = np.exp(scores - scores.max(initial=-1e9))
        covers[:, n] = standalone_coverage(pipeline, pool)
    relevance *= as_stop[:, None]
    relevance /= relevance.max(axis=0, initial=1e-300)
    beta = question.request.beta
    value = (1 - beta) * relevance + as_stop[:, None] * (beta * covers + 0.02)
    between = np.array([np.interp(steps, samples, weights) for weights in np.eye(len(samples))])
    return value * relevance.any(axis=1, keepdims=True) @ between


@kernel
def open_throughout(table: HoursTable, hours: Array, seconds: Array, times: Array) -> Array:
    """[place, time]: whether it is open from then for its `seconds`."""
    is_open = np.empty((len(hours), len(times)), np.bool_)
    for i in range(len(hours)):
        for step, time in enumerate(times):
            is_open[i, step] = open_until(table, hours[i], time) >= time + seconds[i]
    return is_open


def _compatibility(pipeline: Pipeline, question: Question, rows: Array, group: Array) -> Array:
    """[earlier, later]: no category twice, less of one group or root, and the bar last."""

    def same(values: Array) -> Array:
        return (values[:, None] == values) & (values > 0)

    variety, is_nightlife = question.request.variety, groups.IS_NIGHTLIFE[group]
    after = (1 - variety * same(group)) ** 2 * (1 - variety * same(ROOT_OF[group]))
    after[is_nightlife[:, None] & ~is_nightlife] *= AFTER_NIGHTLIFE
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
