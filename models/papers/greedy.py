"""The ways Chen compares for choosing K places. The three greedy ones give the same list."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from flaneur.models.algorithms.lc_poi import greedy, prune
from flaneur.models.compute.fast_math import below, mix, u64
from flaneur.models.compute.jit import Array, kernel


class Candidates(NamedTuple):
    """The arrays that `flaneur.models.selection` describes."""

    relevance: Array
    starts: Array
    category: Array
    cover: Array
    weight: Array


class Choice(NamedTuple):
    """Candidates in the order they were picked, and σ(L)."""

    places: Array
    score: float


def _greedy(
    candidates: Candidates, k: int, beta: float, variety: float = 0.0, *, pruned: bool, lazy: bool
) -> Choice:
    goal = (*candidates, k, float(beta), float(variety))
    pool = prune(*goal) if pruned else np.arange(len(candidates.relevance), dtype=np.int32)
    chosen, gains = np.empty(k, np.int32), np.empty(k, np.float32)
    count, score, _ = greedy(pool, lazy, *goal, chosen, gains)
    return Choice(chosen[:count], score)


GREEDY: dict[str, Callable[..., Choice]] = {
    "GA": partial(_greedy, pruned=False, lazy=False),
    "GA+PO": partial(_greedy, pruned=True, lazy=False),
    "GA+PO+CELF": partial(_greedy, pruned=True, lazy=True),
}
"""Each takes (candidates, k, beta, variety=0)."""


def best_of_random(
    candidates: Candidates, k: int, beta: float, seed: int, tries: int = 10_000
) -> Choice:
    """The paper's Random: the best by Equation 7 of many lists drawn at random."""
    chosen = np.empty(min(k, len(candidates.relevance)), np.int32)
    score = _best_of_random(*candidates, float(beta), u64(seed), tries, chosen)
    return Choice(chosen, score)


@kernel
def _best_of_random(
    relevance: Array,
    starts: Array,
    category: Array,
    cover: Array,
    weight: Array,
    beta: float,
    bits: int,
    tries: int,
    chosen: Array,
) -> float:
    deck, uncovered, best = np.arange(len(relevance)), weight.copy(), -1.0
    for _ in range(tries):
        score = 0.0
        for j in range(len(chosen)):
            bits = mix(bits)
            other = j + below(bits, len(deck) - j)
            deck[j], deck[other] = deck[other], deck[j]
            score += (1 - beta) * relevance[deck[j]]
            for entry in range(starts[deck[j]], starts[deck[j] + 1]):
                score += beta * cover[entry] * uncovered[category[entry]]
                uncovered[category[entry]] *= 1 - cover[entry]
        for j in range(len(chosen)):
            for entry in range(starts[deck[j]], starts[deck[j] + 1]):
                uncovered[category[entry]] = weight[category[entry]]
            if score > best:
                chosen[j] = deck[j]
        best = max(best, score)
    return best
