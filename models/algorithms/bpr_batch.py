"""BPR from scratch over every (user, place) pair."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from flaneur.models.algorithms.bpr import SEED_NORM, surprise, update_biases, updated
from flaneur.models.algorithms.negative_sampling import ANYWHERE, Nearby, draw_near
from flaneur.models.compute.fast_math import below, f32, mix, u64
from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.compute.vectors import Vectors, dot, load, prefetch, random_vectors, store

EPOCHS = 80
RATE = 0.15
"""The first epoch's. It falls evenly to zero."""
REGULARISATION = 0.07

_BLOCK = 16_384  # triples shuffled together: enough to mix users, few enough to keep them in cache
_AHEAD = 12  # steps between asking for a row and needing it


class FittedFactors(NamedTuple):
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
    epochs: int = EPOCHS,
    rate: float = RATE,
    regularisation: float = REGULARISATION,
    progress: Callable[[float], None] | None = None,
) -> FittedFactors:
    """Maximise Equation 19, or Equation 28 given `nearby`, by stochastic gradient ascent.

    User u's distinct places are `places[starts[u]:starts[u + 1]]`. Threads share the place factors
    without locks, so only a run on one thread repeats exactly.
    """
    random = np.random.default_rng(seed)
    user_vectors = random_vectors(random, len(starts) - 1, factors, SEED_NORM)
    place_vectors = random_vectors(random, place_count, factors, SEED_NORM)
    bias = np.zeros(place_count, np.float32)
    pairs = starts.astype(np.int64), places.astype(np.uint32)
    with ThreadPoolExecutor(threads) as pool:
        for epoch in range(epochs):
            pace = rate * (1 - epoch / epochs), float(regularisation)
            run = partial(_epoch, user_vectors, place_vectors, bias, *pairs, nearby, *pace)
            shares = np.array_split(random.permutation(len(starts) - 1), threads)
            list(pool.map(run, shares, random.integers(2**63, size=threads, dtype=np.uint64)))
            if progress:
                progress((epoch + 1) / epochs)
    unpadded = (
        np.ascontiguousarray(rows.padded[:, :factors]) for rows in (user_vectors, place_vectors)
    )
    return FittedFactors(next(unpadded), next(unpadded), bias)


@kernel
def _epoch(
    user_vectors: Vectors,
    place_vectors: Vectors,
    bias: Array,
    starts: Array,
    places: Array,
    nearby: Nearby,
    rate: float,
    regularisation: float,
    users: Array,
    seed: int,
) -> None:
    """One step for each pair of these users, against a place that the user has not been to."""
    visited = np.zeros(len(bias), np.bool_)
    triples, size = np.empty((_BLOCK, 3), np.uint32), 0
    for user in users:
        start, end = u64(starts[user]), u64(starts[user + 1])
        for pair in range(start, end):
            visited[places[pair]] = True
        for pair in range(start, end):
            bits = mix(seed + pair)
            other = u64(below(bits, len(visited)))
            if len(nearby.order):
                anchor = places[start + u64(below(mix(bits), end - start))]
                other = u64(draw_near(nearby, anchor, int(other), bits))
            if visited[other]:
                continue
            at = u64(below(bits << u64(32), size + 1))  # shuffles the block as it fills
            for column in range(3):
                triples[u64(size), column] = triples[at, column]
            triples[at, 0], triples[at, 1], triples[at, 2] = user, places[pair], other
            size += 1
            if size == _BLOCK:
                learn(user_vectors, place_vectors, bias, triples, rate, regularisation)
                size = 0
        for pair in range(start, end):
            visited[places[pair]] = False
    learn(user_vectors, place_vectors, bias, triples[:size], rate, regularisation)


@kernel
def learn(
    user_vectors: Vectors,
    place_vectors: Vectors,
    bias: Array,
    triples: Array,
    rate: float,
    regularisation: float,
) -> None:
    """Equation 26 for each (user, liked, other): `bpr.step` on whole vectors, with no norm cap."""
    keep = f32(1 - rate * regularisation)
    for t in range(len(triples)):
        user, liked, other = _triple(triples, min(t + _AHEAD, len(triples) - 1))
        prefetch(user_vectors, user)
        prefetch(place_vectors, liked)
        prefetch(place_vectors, other)
        user, liked, other = _triple(triples, t)
        u, i, j = load(user_vectors, user), load(place_vectors, liked), load(place_vectors, other)
        push = f32(rate) * surprise(dot(u, i - j) + bias[liked] - bias[other])
        u, i, j = updated(u, i, j, push, keep)
        store(user_vectors, user, u)
        store(place_vectors, liked, i)
        store(place_vectors, other, j)
        update_biases(bias, liked, other, push, keep)


@inline
def _triple(triples: Array, t: int) -> tuple[int, int, int]:
    return triples[u64(t), 0], triples[u64(t), 1], triples[u64(t), 2]
