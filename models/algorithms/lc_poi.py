"""Chen's LC-POI selection: the K places that maximise (1 − β)·R(L) + β·I(L).

I(L) is the information coverage of Equations 3 and 4. R(L) sums relevance, counting the j-th most
relevant place of a main category at (1 − variety)^(j − 1). Both are monotone and submodular, so
the greedy list is within 1 − 1/e of the best. Equal gains go to the more relevant candidate, and
then to the earlier one.

Candidate i's distinct categories are `category[starts[i]:starts[i + 1]]`, main one first. `cover`
says how far it covers each, and `weight` is indexed by category. A candidate with a negative
relevance is pruned whatever it covers.
"""

import numpy as np

from flaneur.models.compute.fast_math import f32, log, u64
from flaneur.models.compute.jit import Array, inline, kernel

NO_CATEGORY = -1
_END = -1
_TAKEN = -1.0


@kernel
def pruned_lazy_greedy(
    relevance: Array,
    starts: Array,
    category: Array,
    cover: Array,
    weight: Array,
    k: int,
    beta: float,
    variety: float,
    chosen: Array,
    gains: Array,
) -> tuple[int, float, float]:
    """GA+PO+CELF. Fills `chosen` and their coverage `gains`; returns (count, σ(L), I(L))."""
    pool = prune(relevance, starts, category, cover, weight, k, beta, variety)
    lazy = np.bool_(True)  # a literal would compile a second copy of `greedy`
    return greedy(
        pool, lazy, relevance, starts, category, cover, weight, k, beta, variety, chosen, gains
    )


@kernel
def prune(
    relevance: Array,
    starts: Array,
    category: Array,
    cover: Array,
    weight: Array,
    k: int,
    beta: float,
    variety: float,
) -> Array:
    """The candidates that the greedy choice could ever pick (Algorithm 1, lines 2 to 4)."""
    floor = 0.0
    if beta < 1 and 0 < k < len(relevance):
        # A shade lower, so that rounding never prunes a candidate that ties.
        floor = (1 - beta) * _kth_discounted(relevance, starts, category, k, variety) * 0.999
    pool, size = np.empty(len(relevance), np.int32), 0
    for i in range(len(relevance)):
        alone = f32(0)
        entry = u64(starts[i])
        while entry < u64(starts[i + 1]):
            alone += weight[u64(category[entry])] * cover[entry]
            entry += u64(1)
        pool[u64(size)] = i
        size += not (relevance[i] < 0 or (1 - beta) * relevance[i] + beta * alone < floor - 1e-30)
    return pool[:size]


@inline
def _kth_discounted(
    relevance: Array, starts: Array, category: Array, k: int, variety: float
) -> float:
    """The K-th largest discounted relevance. Until K are picked, some place gains this much."""
    held = np.zeros((3, k + 1), np.float32)
    raw, discounted, mains = held[0], held[1], held[2].view(np.int32)
    keep, floor, spare = f32(1 - variety), f32(0), k
    for i in range(len(relevance)):
        if relevance[i] <= floor:
            continue
        value, main = relevance[i], _main(starts, category, i)
        if main != NO_CATEGORY and variety > 0:
            for j in range(k + 1):
                if mains[j] == main and j != spare:
                    if raw[j] >= relevance[i]:
                        value *= keep
                    else:
                        discounted[j] *= keep
        raw[spare], discounted[spare], mains[spare] = relevance[i], value, main
        lowest = floor = f32(np.inf)
        for j in range(k + 1):
            floor = min(floor, max(lowest, discounted[j]))
            spare = j if discounted[j] < lowest else spare
            lowest = min(lowest, discounted[j])
    return floor


@kernel
def greedy(
    pool: Array,
    lazy: bool | np.bool_,
    relevance: Array,
    starts: Array,
    category: Array,
    cover: Array,
    weight: Array,
    k: int,
    beta: float,
    variety: float,
    chosen: Array,
    gains: Array,
) -> tuple[int, float, float]:
    """Pick the candidate of `pool` that adds most, K times (Algorithm 1, lines 5 to 7).

    Gains only shrink, so a `lazy` search (CELF) passes over a candidate whose last known gain
    cannot beat the round's best.
    """
    k = min(k, len(pool))
    reals = np.empty(len(weight) + len(pool) + k + 1, np.float64)
    uncovered, known = reals[: len(weight)], reals[len(weight) : len(weight) + len(pool)]
    discount = reals[len(weight) + len(pool) :]
    # Each main category's picks form a list, linked from the least relevant upwards.
    whole = np.empty(2 * len(weight) + len(relevance), np.int32)
    picked, lowest = whole[: len(weight)], whole[len(weight) : 2 * len(weight)]
    above = whole[2 * len(weight) :]
    for slot in range(len(pool)):
        known[slot] = np.inf
        for entry in range(starts[pool[slot]], starts[pool[slot] + 1]):
            a = category[entry]
            uncovered[a], picked[a], lowest[a] = weight[a], 0, _END
    discount[0] = 1
    for j in range(k):
        discount[j + 1] = discount[j] * (1 - variety)

    score = coverage = 0.0
    for pick in range(k):
        winner, best, best_relevance = -1, _TAKEN / 2, f32(0)
        for slot in range(len(pool)):
            if known[slot] < (best if lazy else 0.0):
                continue
            i = pool[slot]
            if lazy and known[slot] == best and relevance[i] <= best_relevance:
                continue
            main = _main(starts, category, i)
            gain = float(relevance[i])
            if main != NO_CATEGORY and variety > 0:
                gain = _relevance_gain(relevance, i, lowest[main], picked[main], above, discount)
            gain = (1 - beta) * gain + beta * _coverage_gain(starts, category, cover, uncovered, i)
            # Rounded, so that gains that are equal on paper tie here too. NaN counts as nothing.
            known[slot] = gain = float(f32(gain)) if gain > 0 else 0.0
            if gain > best or (gain == best and relevance[i] > best_relevance):
                winner, best, best_relevance = slot, gain, relevance[i]
        i = chosen[pick] = pool[winner]
        known[winner] = _TAKEN
        gains[pick] = _coverage_gain(starts, category, cover, uncovered, i)
        score, coverage = score + best, coverage + gains[pick]
        for entry in range(starts[i], starts[i + 1]):
            uncovered[category[entry]] *= 1.0 - cover[entry]
        main = _main(starts, category, i)
        if main != NO_CATEGORY:
            picked[main] += 1
            lowest[main] = _link(relevance, i, lowest[main], above)
    return k, score, coverage


@inline
def _main(starts: Array, category: Array, i: int) -> int:
    start = starts[u64(i)]
    return category[u64(start)] if start < starts[u64(i + 1)] else NO_CATEGORY


@inline
def _coverage_gain(starts: Array, category: Array, cover: Array, uncovered: Array, i: int) -> float:
    """I(L ∪ i) − I(L) = Σ_a cov_a(i) · w_a Π_L (1 − cov_a)."""
    gain, entry = 0.0, u64(starts[u64(i)])
    while entry < u64(starts[u64(i + 1)]):
        gain += cover[entry] * uncovered[u64(category[entry])]
        entry += u64(1)
    return gain


@inline
def _relevance_gain(
    relevance: Array, i: int, pick: int, picks: int, above: Array, discount: Array
) -> float:
    """R(L ∪ i) − R(L): each slice of i's relevance is discounted by the picks that reach it too."""
    gain = reached = 0.0
    while pick != _END and relevance[pick] < relevance[i]:
        gain += (relevance[pick] - reached) * discount[picks]
        reached, pick, picks = float(relevance[pick]), above[pick], picks - 1
    return gain + (relevance[i] - reached) * discount[picks]


@inline
def _link(relevance: Array, i: int, lowest: int, above: Array) -> int:
    """Put a pick in its category's list, and return the list's new start."""
    below, pick = _END, lowest
    while pick != _END and relevance[pick] < relevance[i]:
        below, pick = pick, above[pick]
    above[i] = pick
    if below == _END:
        return i
    above[below] = i
    return lowest


@kernel
def diversity(mains: Array) -> float:
    """Equation 8, div@K: the entropy of a list's main categories over ln K, from 0 to 1.

    Places with `NO_CATEGORY` count as one category, and a list of under two places has 0.
    """
    k = len(mains)
    if k < 2:
        return 0.0
    crowding = 0.0
    for i in range(k):
        alike = 0
        for j in range(k):
            alike += mains[j] == mains[i]
        crowding += log(alike)
    return max(1 - crowding / (k * float(log(k))), 0.0)
