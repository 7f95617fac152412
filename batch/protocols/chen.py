"""Chen's experiment: how much diversity LC-POI gains, and how much precision it keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from flaneur.batch.protocols.chen_results import (
    BETAS,
    KS,
    TIMED_K,
    ChenResult,
    Lists,
    Outcome,
    Timings,
)
from flaneur.batch.protocols.common import Progress, ProtocolError, Size, check_needs, split, tuned
from flaneur.models.algorithms.lc_poi import diversity
from flaneur.models.compute.jit import Array
from flaneur.models.papers.base import Fitted, Model
from flaneur.models.papers.data import DAYS, Visits
from flaneur.models.papers.greedy import GREEDY, Candidates, best_of_random
from flaneur.models.papers.lc_poi import Coverage, main_categories
from flaneur.models.papers.ust import Ust

LEAST = 5
"""The paper drops users with fewer places, and then places with fewer visitors."""
TRAIN_SHARE = 0.8
SAMPLE = 200
"""About how many queries of a run are timed, and given to Random."""


class _Query(NamedTuple):
    candidates: Candidates
    wanted: Array
    """Whether the user went to each candidate that day, in the test visits."""


def evaluate_chen(
    visits: Visits,
    models: Sequence[Model] = (),
    *,
    beta: float = 0.3,
    factors: int = 30,
    runs: int = 5,
    tune: bool = False,
    seed: int = 0,
    progress: Progress = lambda _doing: None,
) -> ChenResult:
    """Each user gets a list for each day of the week on which they have a held-out visit.

    Each of `models` supplies the relevance in turn. The default is the paper's UST.
    """
    check_needs(models, visits)
    if not len(visits.places.category):
        raise ProtocolError("Chen's protocol needs places with categories")
    visits = visits.where(visits.visited.sum(axis=1)[visits.user] >= LEAST)
    visits = visits.where(visits.visited.sum(axis=0)[visits.place] >= LEAST).without_unvisited()
    if not len(visits.user):
        raise ProtocolError(f"no place has {LEAST} visitors who have each been to {LEAST} places")
    splits = [split(visits, TRAIN_SHARE, seed + run) for run in range(runs)]
    models = models or [Ust()]
    if tune:
        models = [tuned(model, splits[0][0], factors, seed, progress) for model in models]

    outcomes = {}
    for model in models:
        tally = _Tally(beta)
        for run, (train, test) in enumerate(splits):
            progress(f"{model.title}: run {run + 1} of {runs}")
            days = _days(test)
            stride = sum(len(np.unique(test.on(day).user)) for day in days) // SAMPLE + 1
            for number, query in enumerate(_queries(model.fit(train, factors, seed + run), test)):
                tally.add(query)
                if number % stride == 0:
                    tally.add_sampled(query, seed + number)
        outcomes[model.title] = tally.outcome()
    return ChenResult(
        data=Size.of(visits),
        runs=runs,
        seed=seed,
        beta=beta,
        tuned=tune,
        settings={model.title: model.model_dump() for model in models},
        models=outcomes,
    )


def _days(visits: Visits) -> range:
    return range(1 if visits.day is None else DAYS)


def _queries(fitted: Fitted, test: Visits) -> Iterator[_Query]:
    train, week = fitted.visits, Coverage(fitted.visits)
    cities = csr_array((train.count, (train.user, train.places.city[train.place])))
    home = cities.argmax(axis=1)
    for day in _days(test):
        slot, wanted = Coverage(train.on(day)), test.on(day).counts
        users = np.unique(test.on(day).user)
        for user, (places, relevance) in zip(users, fitted.relevances(users, day), strict=True):
            coverage = slot if slot.knows(home[user]) else week
            went = wanted.indices[wanted.indptr[user] : wanted.indptr[user + 1]]
            yield _Query(coverage.candidates(places, relevance, home[user]), np.isin(places, went))


class _Tally:
    """Each method's figures, query by query."""

    def __init__(self, beta: float) -> None:
        self._beta = beta
        self._goals = {(b, 0.0) for b in (*BETAS, beta)} | {(beta, beta)}
        self._timed = {(b, TIMED_K) for b in BETAS} | {(beta, k) for k in KS}
        self._greedy: dict[tuple[float, float], list[Array]] = defaultdict(list)
        self._random: list[Array] = []
        self._seconds: dict[tuple[str, float, int], list[float]] = defaultdict(list)

    def add(self, query: _Query) -> None:
        for goal in self._goals:
            # A greedy list begins with every shorter one.
            longest = GREEDY["GA+PO+CELF"](query.candidates, max(KS), *goal).places
            self._greedy[goal].append(_judge(query, [longest] * len(KS)))

    def add_sampled(self, query: _Query, seed: int) -> None:
        lists = [best_of_random(query.candidates, k, self._beta, seed).places for k in KS]
        self._random.append(_judge(query, lists))
        for beta, k in self._timed:
            for name, variant in GREEDY.items():
                started = perf_counter()
                variant(query.candidates, k, beta)
                self._seconds[name, beta, k].append(perf_counter() - started)

    def outcome(self) -> Outcome:
        beta = self._beta

        def timings(goals: dict[str, tuple[float, int]]) -> Timings:
            return {
                name: {at: 1e6 * float(np.median(self._seconds[name, *goals[at]])) for at in goals}
                for name in GREEDY
            }

        return Outcome(
            queries=len(self._greedy[0, 0]),
            sampled_queries=len(self._random),
            relevance_only=_mean(self._greedy[0, 0]),
            lc_poi=_mean(self._greedy[beta, 0]),
            lc_poi_with_variety=_mean(self._greedy[beta, beta]),
            random=_mean(self._random),
            by_beta={f"{b:g}": _mean(self._greedy[b, 0]) for b in BETAS},
            microseconds_by_beta=timings({f"{b:g}": (b, TIMED_K) for b in BETAS}),
            microseconds_by_k=timings({str(k): (beta, k) for k in KS}),
        )


def _judge(query: _Query, lists: list[Array]) -> Array:
    """Precision, recall and diversity of the first K of each list."""
    wanted, figures = np.count_nonzero(query.wanted), []
    for k, chosen in zip(KS, lists, strict=True):
        found = np.count_nonzero(query.wanted[chosen[:k]])
        mains = main_categories(query.candidates, chosen[:k])
        figures.append((found / k, found / wanted, diversity(mains)))
    return np.array(figures)


def _mean(figures: list[Array]) -> Lists:
    by_k = (dict(zip(KS, row, strict=True)) for row in np.mean(figures, axis=0).T.tolist())
    return Lists(precision=next(by_k), recall=next(by_k), diversity=next(by_k))
