"""In one process and on one thread: `Recommender.recommend` and BPR, beside `implicit`."""

import time
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from typing import TypeVar

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from pyversity import Strategy, diversify
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks import training
from benchmarks.figures import Figure, percentile, spread
from benchmarks.site import Site
from benchmarks.worlds import CITY
from flaneur import Recommender
from flaneur.models.algorithms import bpr_batch
from flaneur.models.users import visits

Argument = TypeVar("Argument")

FACTORS = 32
TURNS, CALLS = 5, 1000
_PEER_CALLS = 100
_EPOCHS = 3


def time_each(call: Callable[[Argument], object], arguments: Iterable[Argument]) -> list[float]:
    seconds = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - began)
    return seconds


def recommend(site: Site) -> Iterator[Figure]:
    """Medians over the same users. The two sides take turns."""
    recommender, users = site.recommender(), site.users(TURNS * CALLS)
    with threadpool_limits(1):
        persons, visited = _visited(recommender)
        model = BayesianPersonalizedRanking(FACTORS, iterations=_EPOCHS, num_threads=1)
        model.fit(visited, show_progress=False)

        def peer(user: tuple[int, csr_matrix]) -> None:
            places, scores = model.recommend(*user, N=100)
            diversify(model.item_factors[places], scores, 10, Strategy.MMR)

        # The peer is spared finding a user's row, and turning numbers into places.
        rows = np.searchsorted(persons, visits.hash_ids(users)).tolist()
        ours, theirs = [], []
        recommender.recommend()
        for at in range(0, len(users), CALLS):
            theirs += time_each(peer, [(row, visited[row]) for row in rows[at : at + _PEER_CALLS]])
            ours += time_each(lambda u: recommender.recommend(user_id=u), users[at : at + CALLS])
        bound = site.world.recommend_ratio
        yield Figure(
            "Top 10 in process",
            *(percentile(ours, 50) * 1000, "µs", percentile(theirs, 50) * 1000),
            "implicit and MMR",
            ("≥", bound) if bound else None,
            speed_up=True,
            details=spread(ours),
        )
        yield from _trained(site) if site.world.name == CITY.name else _epochs(model, visited)


def _visited(recommender: Recommender) -> tuple[np.ndarray, csr_matrix]:
    """Each row's person, and the places in the users' records."""
    records = list(recommender.records.values())
    seen = visits.collect(records, [None] * len(records))
    persons, rows = np.unique(seen["person"], return_inverse=True)
    shape = len(persons), recommender.engine.place_count
    return persons, csr_matrix((np.ones(len(seen), np.float32), (rows, seen["place"])), shape)


def _trained(site: Site) -> Iterator[Figure]:
    """Whole fits, with the accuracy that each reaches."""
    found = training.measure(site.file, FACTORS)
    yield _rate(found["flaneur_samples_per_second"], found["implicit_samples_per_second"])
    precisions = found["flaneur_precision_at_5"], "P@5", found["implicit_precision_at_5"]
    yield Figure("BPR accuracy", *precisions, "implicit", ("≥", 1), details=found)


def _epochs(model: BayesianPersonalizedRanking, visited: csr_matrix) -> Iterator[Figure]:
    """The median of a few epochs, leaving out each side's set-up."""
    ours: list[float] = []
    theirs: list[float] = []
    pairs = visited.indptr, visited.indices, visited.shape[1]
    bpr_batch.fit(*pairs, epochs=_EPOCHS + 1, progress=lambda _: ours.append(time.perf_counter()))
    model.fit(visited, show_progress=False, callback=lambda _, seconds, *__: theirs.append(seconds))
    yield _rate(visited.nnz / median(np.diff(ours)), visited.nnz / median(theirs))


def _rate(ours: float, theirs: float) -> Figure:
    return Figure("BPR training", ours / 1e6, "M samples/s", theirs / 1e6, "implicit", ("≥", 3))
