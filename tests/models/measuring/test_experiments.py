"""Seeded experiments, from events to verdicts. Run with -s to see the figures."""

import numpy as np
import pytest

from flaneur import Recommender
from flaneur.models.measuring.intervals import Sums, difference_of, rate_of
from flaneur.models.messages.scenarios import Scenario
from tests.models.engine.streams import catalogue, event
from tests.models.engine.support import HOUR

HALVES = Scenario(variants={"a": {"share": 0.5}, "b": {"share": 0.5}})
RATE = 0.3
EVENTS = {"click": "click", "save": "save", "visit": "checkin"}


def population(rng, size, lift=0.0):
    """Users differ widely in how many lists they see and in how readily they act."""
    return rng.geometric(1 / 4, size).clip(max=30), rng.beta(0.9, 2.1, size) * (1 + lift)


def experiment(rng, name, users, lift=0.0):
    for n in range(users):
        variant = HALVES.variant_of(name, user := f"{name}-{n}")
        (lists, *_), chances = population(rng, len(EVENTS), lift * (variant == "b"))
        for kind, chance in zip(EVENTS.values(), chances, strict=True):
            for i in np.flatnonzero(rng.random(lists) < chance).tolist():
                yield event(kind, user, f"p{i}", i * HOUR + 60)
        labels = {"scenario": name, "variant": variant}
        for i in range(lists):
            yield event("shown", user, None, i * HOUR, poi_ids=[f"p{i}"], **labels)


def comparisons(events):
    recommender = Recommender()
    recommender.update_places(catalogue(30))
    recommender.learn(events)
    found = [each["differences"][0] for each in recommender.report(days=0)["scenarios"]]
    return [each[outcome] for each in found for outcome in EVENTS]


def sampled_rate(rng, users, lift=0.0):
    n, chance = population(rng, users, lift)
    x = rng.binomial(n, chance.clip(max=1))
    return rate_of(Sums(users, *(int(each.sum()) for each in (n, n * n, x, x * x, x * n))))


def test_equal_variants_are_called_different_about_one_time_in_twenty():
    rng = np.random.default_rng(0)
    found = comparisons(each for n in range(120) for each in experiment(rng, f"s{n}", 80))
    alarms = sum(each["significant"] for each in found)
    print(f"A/A through the engine: {alarms} of {len(found)}")
    assert 0.025 <= alarms / len(found) <= 0.075


def test_a_lift_of_a_tenth_is_found():
    for each in comparisons(experiment(np.random.default_rng(0), "home", 8000, lift=0.1)):
        print(f"Planted lift through the engine: {each}")
        assert each["significant"] and 0 < each["low"] < 0.1 * RATE < each["high"]


@pytest.mark.parametrize("users", [30, 300, 3000])
def test_intervals_keep_their_level_at_any_size(users):
    rng, runs = np.random.default_rng(users), 2000
    pairs = [(sampled_rate(rng, users), sampled_rate(rng, users)) for _ in range(runs)]
    alarms = np.mean([difference_of(*pair).significant for pair in pairs])
    covered = np.mean([each.low <= RATE <= each.high for each, _ in pairs])
    print(f"{users} users a variant: {alarms:.1%} false alarms, {covered:.1%} covered")
    assert 0.035 <= alarms <= 0.065 and 0.93 <= covered <= 0.97


def test_a_lift_of_a_tenth_is_nearly_always_found_with_4000_users_a_variant():
    rng = np.random.default_rng(0)
    found = [
        difference_of(sampled_rate(rng, 4000, 0.1), sampled_rate(rng, 4000)) for _ in range(500)
    ]
    power = np.mean([each.significant and each.low > 0 for each in found])
    print(f"Power: {power:.1%}")
    assert power > 0.9


def test_one_busy_user_or_no_successes_leaves_the_interval_wide():
    alone = rate_of(Sums(1, 1000, 1000**2, 500, 500**2, 500_000))
    assert (alone.low, alone.high) == (0, 1)
    none = rate_of(Sums(10, 1000, 10 * 100**2, 0, 0, 0))
    assert none.low == 0 and none.high > 0.25
    assert not difference_of(alone, none).significant
    assert difference_of(none, rate_of(Sums(0, 0, 0, 0, 0, 0))).difference is None
