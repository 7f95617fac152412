"""Where a day out begins, and the places worth considering for it."""

from dataclasses import replace

import numpy as np

from flaneur.models import request as r
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import great_circle_km
from flaneur.models.messages.queries import PlanQuery
from flaneur.models.questions.day_out.suitability import APTNESS, OUTING
from flaneur.models.questions.question import Question, box_around
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.retrieval.quadtree import FIRST_CATEGORY
from flaneur.models.units import DAY, HOUR

MOST_TIMES = 4
PER_TIME, PER_CATEGORY = 20, 3
_STROLL = 3 * HOUR
"""Distance from the start counts as it does this long after a check-in."""
_BEST_AROUND, _OF_OTHER_KINDS = 60, 60


def sample_minutes(query: PlanQuery) -> Array:
    """The times, from the start, at which places are ranked."""
    minutes = int(query.hours * 60)
    count = min(1 + minutes // 100, MOST_TIMES)
    return np.arange(count) * max(minutes - 45, 0) // max(count - 1, 1)


def at_minute(question: Question, minute: int) -> Question:
    """The same question, some minutes later."""
    time = question.request.time + 60 * int(minute)
    local = time + timezones.offset_at(question.zone, time)
    return replace(question, request=question.request._replace(time=time, local=local))


def worth(question: Question, groups: Array) -> Array:
    """What places of these groups are worth as stops, from 0 to 1."""
    return np.ones(len(groups)) if question.query.categories else OUTING[groups]


def near_the_start(pipeline: Pipeline, question: Question, query: PlanQuery) -> Question:
    """Keep to what can be walked to. With no position, start where good places are thickest."""
    request = question.request
    if request.anchor != r.POSITION:
        if (middle := _thickest(pipeline, question, query)) is None:
            return question
        request = request._replace(anchor=r.PLACE, lat=middle[0], lon=middle[1])
    radius_km = min(request.radius_km or query.max_km, query.max_km)
    request = request._replace(gap=_STROLL if query.max_km > 2 else HOUR, radius_km=radius_km)
    if not query.bbox:
        south, north, west, width = box_around(request.lat, request.lon, radius_km)
        request = request._replace(south=south, north=north, west=west, width=width)
    return replace(question, request=request)


def pool_for(pipeline: Pipeline, question: Question, query: PlanQuery) -> Array:
    """In order of number: at each time, the best places that are open, and a few of each kind."""
    question, found = _while_open(question, query), []
    for minute in sample_minutes(query):
        scores = _scores(pipeline, at_minute(question, minute), 2 * query.stops)
        category = pipeline.work.candidates.about["category"][: len(scores)]
        order = np.lexsort((-scores, category))
        category = category[order]
        nth = np.arange(len(order)) - category.searchsorted(category)
        # Each kind's best place has a head start, since a route takes only one of a kind.
        nth[category == 0] = 0
        merit = np.where(nth < PER_CATEGORY, scores[order] - nth, -np.inf)
        best = np.argsort(-merit)[: PER_TIME + query.stops]
        found.append(pipeline.places[order[best[merit[best] > -np.inf]]])
    return np.unique(np.concatenate(found)).astype(np.int32)


def _while_open(question: Question, query: PlanQuery) -> Question:
    return replace(question, query=question.query.model_copy(update={"open": query.open}))


def _scores(pipeline: Pipeline, question: Question, kinds: int) -> Array:
    """Retrieve candidates, of this many main categories if there are, and score them as stops."""
    ranked, about = RankedList(pipeline, question), pipeline.work.candidates.about
    ranked.retrieve()
    for _ in range(kinds):
        seen = np.bincount(about["category"][: pipeline.scored], minlength=1).nonzero()[0]
        if len(seen) >= kinds:
            break
        unseen = pipeline.work.index.sizes[FIRST_CATEGORY:] > 0
        unseen[seen] = False
        wanted = unseen.nonzero()[0] if ranked.scope.wanted is None else ranked.scope.wanted
        if not pipeline.search_categories(wanted[unseen[wanted]], _OF_OTHER_KINDS):
            break
        ranked.score()
    groups, hour = about["group"][: pipeline.scored], question.request.local % DAY // HOUR
    return pipeline.scores + np.log(APTNESS[groups, hour] * worth(question, groups))


def _thickest(pipeline: Pipeline, question: Question, query: PlanQuery) -> tuple[int, int] | None:
    """The position of the place with most relevance around it, half way through the day."""
    midway = at_minute(question, int(query.hours * 30))
    scores = _scores(pipeline, _while_open(midway, query), 0)
    if not len(scores):
        scores = _scores(pipeline, midway, 0)
    if not np.isfinite(scores).any():
        return None
    best = np.argsort(-scores)[:_BEST_AROUND]
    rows = pipeline.shared.places.rows[pipeline.places[best]]
    near = km_between(rows, 0, 0)[:-1] <= query.max_km / 4
    # Only the best of each category counts, and a poor one still adds a stop.
    relevance = np.exp(scores[best] - scores[best[0]]) + 0.2
    kind = np.where(rows["category"] > 0, rows["category"], -1 - np.arange(len(rows)))
    outdone = np.triu(kind[:, None] == kind, 1).astype(np.float32)
    middle = rows[((near & (near @ outdone == 0)) @ relevance).argmax()]
    return int(middle["lat"]), int(middle["lon"])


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
