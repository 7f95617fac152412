"""What a recommender may know during the replay, and the baselines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from flaneur.batch.replay.timeline import Moment, Question, Timeline
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo.distance import NOWHERE, east_scale, squared_km
from flaneur.models.messages.events import CheckIn
from flaneur.models.places.arrays import DESTINATION, ERRAND, PRIVATE
from flaneur.models.recommender import Recommender
from flaneur.models.training.retrain import Progress

K = 10
SOFTNESS_KM = (0.02, 0.1, 0.5, 2.0, 10.0)
"""The values of c to try in dividing a score by (km + c)."""


class View(NamedTuple):
    """A value for each place, as one question sees it."""

    allowed: Array
    """Whether the engine's rules let it be shown."""
    visitors: Array
    km: Array
    """From the user's last check-in."""


class Past:
    """The check-ins so far. Nothing later can be reached from here."""

    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender
        self.checkins = 0
        self.visits: defaultdict[str, Counter[int]] = defaultdict(Counter)
        """Each user's check-ins by place number."""
        self.last: dict[str, int] = {}
        self._view: tuple[tuple[int, Moment], View] | None = None

    def learn(self, checkins: Sequence[CheckIn]) -> None:
        if checkins:
            self.recommender.learn(checkins)
            self._note(checkins)

    def copy(self, learnt: Sequence[CheckIn]) -> "Past":
        """An independent past, given the check-ins that this one has learnt."""
        other = Past(self.recommender.copy())
        other._note(learnt)
        return other

    def number(self, poi_id: str) -> int:
        """A place's number, or -1 if it is not known."""
        return self.recommender.engine.shared.places.fields.numbers.get(poi_id, -1)

    @property
    def places(self) -> Array:
        """The place table, with `lat`, `lon`, `visitors` and `checkins`."""
        places = self.recommender.engine.shared.places
        return places.rows[: len(places)]

    def view(self, moment: Moment) -> View:
        if self._view is None or self._view[0] != (self.checkins, moment):
            places, own = self.places, list(self.visits.get(moment.user_id, ()))
            widest = ERRAND if moment.intent == "checkin" else DESTINATION
            view = View(*_columns(places, self.last.get(moment.user_id, -1), widest))
            widest = PRIVATE if moment.intent == "checkin" else DESTINATION
            view.allowed[own] = (places["kind"][own] <= widest) & moment.include_visited
            self._view = (self.checkins, moment), view
        return self._view[1]

    def best(self, scores: Array, moment: Moment, k: int = K) -> list[int]:
        """The top places by a score for each, under the engine's rules for what may be shown."""
        return list(top(np.asarray(scores, np.float32), self.view(moment).allowed, k).tolist())

    def _note(self, checkins: Sequence[CheckIn]) -> None:
        for checkin in checkins:
            place = self.last[checkin.user_id] = self.number(checkin.poi_id)
            self.visits[checkin.user_id][place] += 1
        self.checkins += len(checkins)


Ranker = Callable[[Past, Moment], list[int]]
"""Gives the numbers of places, best first."""
Model = Ranker | Sequence[Ranker]
"""A ranker, or its variants, of which the one with most hits is reported."""


def stream(
    past: Past,
    timeline: Timeline,
    questions: Sequence[Question],
    nights: Sequence[int] = (),
    stage: str = "",
    progress: Progress = lambda _stage, _done: None,
) -> Iterator[Question]:
    """Yield each question once `past` holds exactly the check-ins that it may know."""
    waiting = list(nights)
    for n, question in enumerate(questions):
        progress(stage, n / len(questions))
        while waiting and waiting[0] <= question.position:
            past.learn(timeline.checkins[past.checkins : waiting.pop(0)])
            past.recommender.retrain()
        past.learn(timeline.checkins[past.checkins : question.position])
        yield question


@kernel
def _columns(places: Array, origin: int, widest_kind: int) -> tuple[Array, Array, Array]:
    size, lat, lon = len(places), places[origin].lat, places[origin].lon
    allowed, visitors = np.empty(size, np.bool_), np.empty(size, np.float32)
    km, scale = np.zeros(size, np.float32), east_scale(lat)
    for i in range(size):
        allowed[i], visitors[i] = places[i].kind <= widest_kind, places[i].visitors
        if origin >= 0 and lat != NOWHERE:
            km[i] = squared_km(places[i].lat, places[i].lon, lat, lon, scale)
    return allowed, visitors, np.sqrt(km)


@kernel
def top(scores: Array, allowed: Array, k: int) -> Array:
    """The allowed places with the k best scores. A tie goes to the lower number."""
    best, count, least = np.empty(k + 1, np.int64), 0, -np.inf
    for place in range(len(scores)):
        if scores[place] > least and allowed[place]:
            at = count
            while at and scores[best[at - 1]] < scores[place]:
                best[at], at = best[at - 1], at - 1
            best[at], count = place, min(count + 1, k)
            least = scores[best[k - 1]] if count == k else least
    return best[:count]


def flaneur(k: int = K, **fields: Any) -> Ranker:
    """The engine, through the call that users make."""

    def recommend(past: Past, moment: Moment) -> list[int]:
        reply = past.recommender.recommend(**moment._asdict(), k=k, **fields)
        return [past.number(item.poi_id) for item in reply.items]

    return recommend


def popularity(past: Past, moment: Moment, k: int = K) -> list[int]:
    return past.best(past.view(moment).visitors, moment, k)


def nearest(past: Past, moment: Moment) -> list[int]:
    return past.best(-past.view(moment).km, moment)


def popularity_by_distance(softness_km: float) -> Ranker:
    def recommend(past: Past, moment: Moment) -> list[int]:
        view = past.view(moment)
        return past.best(view.visitors / (view.km + softness_km), moment)

    return recommend


def own_favourites(past: Past, moment: Moment, k: int = K) -> list[int]:
    """The user's most visited places, then everyone's."""
    visitors, own = past.view(moment).visitors, past.visits.get(moment.user_id, Counter())
    scores = visitors / (1 + visitors.max())
    scores[list(own)] += list(own.values())
    return past.best(scores, moment, k)


BASELINES: dict[str, Model] = {
    "popularity": popularity,
    "nearest": nearest,
    "popularity by distance": [popularity_by_distance(km) for km in SOFTNESS_KM],
}
