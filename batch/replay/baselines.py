"""What a recommender may know during the replay, and the baselines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from flaneur.batch.replay.timeline import Moment
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.geo.distance import NOWHERE, great_circle_km
from flaneur.models.messages.events import CheckIn
from flaneur.models.recommender import Recommender

K = 10


class Past:
    """The check-ins so far. Nothing later can be reached from here."""

    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender
        self.checkins = 0
        self.visits: defaultdict[str, Counter[int]] = defaultdict(Counter)
        """Each user's check-ins by place number."""
        self.last: dict[str, int] = {}
        self._distances: tuple[int, Array] = (-1, np.zeros(0))

    def learn(self, checkins: Sequence[CheckIn]) -> None:
        self.recommender.learn(checkins)
        for checkin in checkins:
            place = self.last[checkin.user_id] = self.number(checkin.poi_id)
            self.visits[checkin.user_id][place] += 1
        self.checkins += len(checkins)
        self._distances = (-1, np.zeros(0)) if checkins else self._distances

    def number(self, poi_id: str) -> int:
        return self.recommender.engine.shared.places.fields.numbers[poi_id]

    @property
    def places(self) -> Array:
        """The place table, with `lat`, `lon`, `visitors` and `checkins`."""
        places = self.recommender.engine.shared.places
        return places.rows[: len(places)]

    def km_from_last(self, user_id: str) -> Array:
        last = self.last[user_id]
        if self._distances[0] != last:
            self._distances = last, _km_from(self.places, last)
        return self._distances[1]

    def best(self, scores: Array, moment: Moment, k: int = K) -> list[int]:
        """The top places by a score for each, under the engine's rules for what may be shown."""
        scores = np.where(
            self.places["visitors"] >= self.places["visitors_needed"], scores, -np.inf
        )
        if not moment.include_visited:
            scores[list(self.visits[moment.user_id])] = -np.inf
        top = np.argpartition(-scores, min(k, len(scores) - 1))[:k]
        top = top[np.lexsort((top, -scores[top]))]
        return top[scores[top] > -np.inf].tolist()


Baseline = Callable[[Past, Moment], list[int]]
"""Gives the numbers of `K` places, best first."""


@kernel
def _km_from(places: Array, origin: int) -> Array:
    km, lat, lon = np.zeros(len(places)), places[origin].lat, places[origin].lon
    for i in range(len(places) if lat != NOWHERE else 0):
        km[i] = great_circle_km(places[i].lat, places[i].lon, lat, lon)
    return km


def flaneur(**fields: object) -> Baseline:
    """The engine, through the call that users make."""

    def recommend(past: Past, moment: Moment) -> list[int]:
        reply = past.recommender.recommend(**moment._asdict(), k=K, **fields)
        return [past.number(item.poi_id) for item in reply.items]

    return recommend


def popularity(past: Past, moment: Moment) -> list[int]:
    return past.best(past.places["visitors"], moment)


def nearest(past: Past, moment: Moment) -> list[int]:
    return past.best(-past.km_from_last(moment.user_id), moment)


def popularity_by_distance(past: Past, moment: Moment) -> list[int]:
    return past.best(past.places["visitors"] / (past.km_from_last(moment.user_id) + 0.5), moment)


def own_favourites(past: Past, moment: Moment) -> list[int]:
    """The user's most visited places, then everyone's."""
    scores, own = past.places["visitors"] / (1.0 + past.checkins), past.visits[moment.user_id]
    scores[list(own)] += list(own.values())
    return past.best(scores, moment)


BASELINES: dict[str, Baseline] = {
    "popularity": popularity,
    "nearest": nearest,
    "popularity by distance": popularity_by_distance,
}
