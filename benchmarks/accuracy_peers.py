"""What people can build today from `implicit` and pyversity, to compare with in the replay."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from pyversity import Strategy, diversify
from scipy.sparse import csr_matrix

from flaneur import CheckIn, Recommender
from flaneur.batch.replay.baselines import SOFTNESS_KM, K, Past, Ranker, stream
from flaneur.batch.replay.timeline import Moment, Timeline
from flaneur.models.settings import ModelSettings

REFITS = 8
TUNING_QUERIES = 1500

_als = partial(AlternatingLeastSquares, iterations=10, num_threads=1, random_state=0)
_bpr = partial(BayesianPersonalizedRanking, num_threads=1, random_state=0)
MAKERS: dict[str, list[Callable[[], object]]] = {
    "ALS": [
        partial(_als, factors=factors, regularization=strength, alpha=alpha)
        for factors, (strength, alpha) in product((8, 32), ((1, 2), (10, 10), (100, 30)))
    ],
    "BPR": [
        partial(_bpr, factors=32, learning_rate=rate, regularization=strength)
        for rate, strength in product((0.01, 0.05), (0.003, 0.03))
    ],
    "item-kNN": [
        partial(kind, K=neighbours, num_threads=1)
        for kind, neighbours in product((CosineRecommender, BM25Recommender), (50, 500))
    ],
}


class Refitted:
    """An `implicit` model that is fitted again every `period` check-ins.

    ALS and item-kNN also take in the user's latest visits at each query. BPR cannot.
    """

    def __init__(self, make: Callable[[], object], period: int) -> None:
        self.make, self.period, self.fitted_at = make, period, -period
        self.asked: tuple[int, str] | None = None

    def scores(self, past: Past, user_id: str) -> np.ndarray:
        self._fit_if_due(past)
        if self.asked != (past.checkins, user_id):
            self.asked, self.latest = (
                (past.checkins, user_id),
                np.zeros(len(past.places), np.float32),
            )
            self.latest[: self.width] = self._score(past, user_id)
        return self.latest

    def similarities(self, past: Past, place: int) -> np.ndarray:
        """What `similar_items` ranks by, for every place."""
        self._fit_if_due(past)
        model, scores = self.model, np.zeros(len(past.places), np.float32)
        if place < self.width and isinstance(model, AlternatingLeastSquares):
            scores[: self.width] = model.item_factors @ model.item_factors[place] / model.item_norms
        elif place < self.width:
            row = model.similarity[place]
            scores[row.indices] = row.data
        return scores

    def _fit_if_due(self, past: Past) -> None:
        if past.checkins < self.fitted_at + self.period:
            return
        self.fitted_at, self.width = past.checkins, len(past.places)
        self.rows = {user_id: row for row, user_id in enumerate(past.visits)}
        self.model = self.make()
        with warnings.catch_warnings():
            # Raised inside item-kNN, about a matrix of its own making.
            warnings.filterwarnings("ignore", "Method expects CSR input")
            self.model.fit(self._matrix(list(past.visits.values())), show_progress=False)

    def _matrix(self, users: Sequence[dict[int, int]]) -> csr_matrix:
        cells = [(u, p, n) for u, own in enumerate(users) for p, n in own.items() if p < self.width]
        row, place, count = np.array(cells, np.int32).reshape(-1, 3).T
        weight = 1 + np.log(count, dtype=np.float32)
        return csr_matrix((weight, (row, place)), (len(users), self.width))

    def _score(self, past: Past, user_id: str) -> np.ndarray:
        model = self.model
        if isinstance(model, BayesianPersonalizedRanking):
            if user_id not in self.rows:
                return model.item_factors[:, -1]
            return model.item_factors @ model.user_factors[self.rows[user_id]]
        own = self._matrix([past.visits[user_id]])
        if isinstance(model, AlternatingLeastSquares):
            return model.item_factors @ model.recalculate_user(0, own)
        return (own @ model.similarity).toarray()[0]


def plain(model: Refitted) -> Ranker:
    return lambda past, moment: past.best(model.scores(past, moment.user_id), moment)


def by_distance(model: Refitted, softness_km: float) -> Ranker:
    def recommend(past: Past, moment: Moment) -> list[int]:
        scores = np.maximum(model.scores(past, moment.user_id), 0) + 1e-6
        return past.best(scores / (past.view(moment).km + softness_km), moment)

    return recommend


def mmr(past: Past, moment: Moment) -> list[int]:
    """pyversity's MMR at diversity 0.2 over the blend's top 100, with categories as embeddings."""
    items = past.recommender.recommend(**moment._asdict(), k=100, beta=0).items
    places = np.array([past.number(item.poi_id) for item in items])
    kinds = np.unique(past.places["category"][places], return_inverse=True)[1]
    relevance = np.array([item.relevance for item in items])
    picked = diversify(np.eye(100)[kinds], relevance, K, Strategy.MMR, diversity=0.2)
    return places[picked.indices].tolist()


def tuned_peers(
    learnt: Sequence[CheckIn], period: int, task: str, names: Sequence[str]
) -> dict[str, Ranker]:
    """Each peer with the settings that do best in a replay of the learnt check-ins alone."""
    timeline = Timeline(learnt)
    questions = timeline.questions([task], TUNING_QUERIES, ModelSettings())
    trials: dict[tuple[str, Callable[[], object], float | None], Ranker] = {}
    for name in names:
        for make in MAKERS[name]:
            model = Refitted(make, len(learnt) // 10 + 1)
            trials[name, make, None] = plain(model)
            for softness in SOFTNESS_KM if name == "ALS" else ():
                trials["ALS by distance", make, softness] = by_distance(model, softness)

    past, hits = Past(Recommender()), dict.fromkeys(trials, 0)
    past.learn(timeline.checkins[: timeline.split])
    for question in stream(past, timeline, questions):
        for trial, ranker in trials.items():
            hits[trial] += past.number(question.poi_id) in ranker(past, question.moment)

    peers = {}
    for name, make, softness in sorted(hits, key=hits.__getitem__):  # the best comes last
        model = Refitted(make, period)
        peers[f"implicit {name}"] = by_distance(model, softness) if softness else plain(model)
    return dict(sorted(peers.items()))
