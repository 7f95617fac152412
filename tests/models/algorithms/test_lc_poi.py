from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import entropy

from flaneur.models.algorithms.lc_poi import NO_CATEGORY, diversity, prune, pruned_lazy_greedy
from flaneur.models.papers.greedy import GREEDY, Candidates, best_of_random

GOALS = [(beta, variety) for beta in (0.0, 0.3, 0.9, 1.0) for variety in (0.0, 0.3, 1.0)]


def candidates(seed, n, coarse=False):
    """Places with up to three of six categories. Coarse numbers make ties common."""
    random = np.random.default_rng(seed)

    def shares(size):
        return np.float32(random.integers(0, 5, size) / 4 if coarse else random.random(size) ** 3)

    lists = [random.permutation(6)[: random.integers(0, 4)] for _ in range(n)]
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    category = np.array([a for some in lists for a in some], np.int32)
    return Candidates(shares(n), starts, category, shares(len(category)), shares(6))


def simple(relevance, mains, weight):
    n = len(mains)
    starts, cover = np.arange(n + 1, dtype=np.int32), np.ones(n, np.float32)
    return Candidates(np.float32(relevance), starts, np.int32(mains), cover, np.float32(weight))


def discounted(c, places, variety):
    groups = defaultdict(list)
    for i in places:
        main = c.category[c.starts[i]] if c.starts[i] < c.starts[i + 1] else f"alone {i}"
        groups[main].append(float(c.relevance[i]))
    ranked = (enumerate(sorted(group, reverse=True)) for group in groups.values())
    return [r * (1 - variety) ** j for group in ranked for j, r in group]


def coverage(c, places):
    missed = np.ones(len(c.weight))
    for i in places:
        entries = slice(c.starts[i], c.starts[i + 1])
        missed[c.category[entries]] *= 1 - c.cover[entries].astype(float)
    return c.weight @ (1 - missed)


def objective(c, places, beta, variety):
    return (1 - beta) * sum(discounted(c, places, variety)) + beta * coverage(c, places)


def select(c, k, beta, variety):
    chosen, gains = np.empty(k, np.int32), np.empty(k, np.float32)
    count, score, covered = pruned_lazy_greedy(*c, k, beta, variety, chosen, gains)
    return chosen[:count].tolist(), gains[:count], score, covered


@pytest.mark.parametrize(("beta", "variety"), GOALS)
def test_each_pick_adds_the_most_and_the_totals_are_the_objective(beta, variety):
    for seed in range(5):
        c = candidates(seed, 30)
        chosen, gains, score, covered = select(c, 12, beta, variety)
        for j in range(12):
            others = set(range(30)) - set(chosen[:j])
            best = max(objective(c, [*chosen[:j], i], beta, variety) for i in others)
            assert objective(c, chosen[: j + 1], beta, variety) == pytest.approx(best, abs=1e-6)
            assert gains[: j + 1].sum() == pytest.approx(coverage(c, chosen[: j + 1]), abs=1e-5)
        assert score == pytest.approx(objective(c, chosen, beta, variety), abs=1e-5)
        assert covered == pytest.approx(coverage(c, chosen), abs=1e-5)


@pytest.mark.parametrize(("beta", "variety"), GOALS)
@pytest.mark.parametrize("coarse", [False, True])
def test_the_greedy_variants_agree(beta, variety, coarse):
    for seed in range(30):
        c = candidates(seed, 60, coarse)
        for k in (1, 5, 25, 70):
            expected = select(c, k, beta, variety)[0]
            assert len(set(expected)) == min(k, 60)
            for variant in GREEDY.values():
                assert variant(c, k, beta, variety).places.tolist() == expected


@pytest.mark.parametrize(("beta", "variety"), GOALS)
def test_greedy_is_within_its_bound_of_brute_force(beta, variety):
    for seed in range(3):
        c = candidates(seed, 10)
        best = max(objective(c, some, beta, variety) for some in combinations(range(10), 4))
        assert (1 - 1 / np.e) * best <= select(c, 4, beta, variety)[2] <= best + 1e-5


@pytest.mark.parametrize("variety", [0.0, 0.3, 1.0])
def test_pruning_cuts_at_the_kth_discounted_relevance(variety):
    for seed in range(10):
        c = candidates(seed, 200)
        floor = 0.7 * sorted(discounted(c, range(200), variety))[-10]
        alone = np.array([objective(c, [i], 0.3, variety) for i in range(200)])
        kept = set(prune(*c, 10, 0.3, variety))
        assert set(np.flatnonzero(alone >= floor)) <= kept
        assert kept <= set(np.flatnonzero(alone >= 0.99 * floor))


def test_ties_go_to_the_more_relevant_and_then_the_earlier():
    c = simple([0.2, 0.9, 0.5, 0.5], mains=[0, 0, 0, 0], weight=[1])
    assert select(c, 4, 1.0, 0.0)[0] == [1, 2, 3, 0]


def test_variety_breaks_up_a_list_of_one_kind():
    c = simple([1, 0.9, 0.8, 0.7], mains=[0, 0, 0, 1], weight=[0, 0])
    assert select(c, 2, 0.3, 0.0)[0] == [0, 1]
    assert select(c, 2, 0.3, 0.3)[0] == [0, 3]


def test_no_candidates_give_an_empty_list():
    assert select(candidates(0, 0), 5, 0.3, 0.3)[0] == []
    assert len(best_of_random(candidates(0, 0), 5, 0.3, seed=0).places) == 0


def test_enough_random_tries_find_the_best_list():
    c = candidates(1, 8)
    best = max(combinations(range(8), 3), key=lambda some: objective(c, some, 0.5, 0))
    choice = best_of_random(c, 3, 0.5, seed=0)
    assert sorted(choice.places) == list(best)
    assert choice.score == pytest.approx(objective(c, best, 0.5, 0))


@pytest.mark.parametrize(
    ("mains", "expected"),
    [
        ([], 0),
        ([3], 0),
        ([3, 3, 3], 0),
        ([NO_CATEGORY, NO_CATEGORY], 0),
        ([1, 2, NO_CATEGORY], 1),
        ([1, 2, 1, 1, 3], entropy([3, 1, 1], base=5)),
    ],
)
def test_diversity_is_equation_8(mains, expected):
    assert diversity(np.int32(mains)) == pytest.approx(expected, abs=1e-6)
