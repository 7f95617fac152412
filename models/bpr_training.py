"""BPR from scratch over every (user, place) pair."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from flaneur.models.bpr import RATE, REGULARISATION, SEED_NORM, step
from flaneur.models.jit import Array, inline, kernel
from flaneur.models.nearby import ANYWHERE, Nearby, draw_near
from flaneur.models.numerics import below, mix

_BLOCK = 16_384  # triples that are drawn and shuffled together


class Factors(NamedTuple):
    """What BPR learns."""

    users: Array
    places: Array
    bias: Array


def fit(
    starts: Array,
    places: Array,
    place_count: int,
    *,
    factors: int = 32,
    seed: int = 0,
    threads: int = 1,
    nearby: Nearby = ANYWHERE,
    epochs: int = 60,
    rate: float = 2 * RATE,
    regularisation: float = REGULARISATION,
    progress: Callable[[float], None] | None = None,
) -> Factors:
    """Maximise Equation 19, or Equation 28 given `nearby`, by stochastic gradient ascent.

    User u's distinct places are `places[starts[u]:starts[u + 1]]`. Threads share the place factors
    without locks, so only a run on one thread repeats exactly.
    """
    random = np.random.default_rng(seed)
    starts, places = starts.astype(np.int64), np.ascontiguousarray(places, np.int32)
    learnt = Factors(
        _start(random, len(starts) - 1, factors),
        _start(random, place_count, factors),
        np.zeros(place_count, np.float32),
    )
    with ThreadPoolExecutor(threads) as pool:
        for epoch in range(epochs):
            now = rate * (1 - epoch / epochs)
            shares = np.array_split(random.permutation(len(starts) - 1), threads)
            jobs = [
                pool.submit(
                    _epoch, learnt, starts, places, users, nearby, now, regularisation, bits
                )
                for users, bits in zip(
                    shares, random.integers(2**63, size=threads, dtype=np.uint64), strict=True
                )
            ]
            for job in jobs:
                job.result()
            if progress:
                progress((epoch + 1) / epochs)
    return learnt


def _start(random: np.random.Generator, rows: int, factors: int) -> Array:
    vectors = random.standard_normal((rows, factors), np.float32)
    vectors *= SEED_NORM / factors**0.5
    return vectors


@kernel
def _epoch(
    learnt: Factors,
    starts: Array,
    places: Array,
    users: Array,
    nearby: Nearby,
    rate: float,
    regularisation: float,
    bits: int,
) -> None:
    """One step for each pair of these users."""
    visited = np.zeros(len(learnt.bias), np.bool_)
    triples, size = np.empty((_BLOCK, 3), np.int32), 0
    for user in users:
        start, end = starts[user], starts[user + 1]
        for pair in range(start, end):
            visited[places[pair]] = True
        for pair in range(start, end):
            bits = mix(bits)
            other = below(bits, len(visited))
            if len(nearby.order):
                other = draw_near(
                    nearby, places[start + below(mix(~bits), end - start)], other, bits
                )
            if visited[other]:
                continue
            at = below(bits << np.uint64(32), size + 1)
            for column in range(3):
                triples[size, column] = triples[at, column]
            triples[at, 0], triples[at, 1], triples[at, 2] = user, places[pair], other
            size += 1
            if size == _BLOCK:
                _learn(learnt, triples, size, rate, regularisation)
                size = 0
        for pair in range(start, end):
            visited[places[pair]] = False
    _learn(learnt, triples, size, rate, regularisation)


@inline
def _learn(learnt: Factors, triples: Array, size: int, rate: float, regularisation: float) -> None:
    users, factors, bias = learnt
    for t in range(size):
        step(
            users[triples[t, 0]], factors, bias, triples[t, 1], triples[t, 2], rate, regularisation
        )
