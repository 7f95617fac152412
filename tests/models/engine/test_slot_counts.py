"""Neither errands nor one account's check-ins bend the coverage weights."""

import random

from tests.models.engine.oracle import assert_exact
from tests.models.engine.support import DAY, in_batches, learnt, visit


def weights(recommender):
    rows = recommender.inspect_city("New York")["slots"]["week"]
    return {row["category"]: row["weight"] for row in rows}


def town():
    kinds = ["Bar", "Park", "Museum"]
    return [visit(f"u{n // 30}", n % 30, 600 * n, category=kinds[n % 3]) for n in range(3000)]


def test_errands_weigh_nothing_and_leave_the_other_weights_alone():
    commutes = [visit(f"u{n % 100}", "stop", 500 * n, category="Subway") for n in range(2000)]
    assert weights(learnt(town() + commutes)) == weights(learnt(town())) | {"Subway": 0}


def test_one_account_adds_no_more_than_the_cap():
    bot = [visit("bot", "new", 60 * n, category="Bar") for n in range(10_000)]
    assert weights(learnt(town() + bot))["Bar"] < 1.05 * weights(learnt(town()))["Bar"]


def test_capped_counts_are_exact_in_any_order_and_after_an_erasure():
    rng = random.Random(0)
    checkins = [
        visit(f"u{rng.randrange(9) * (n % 9 == 0)}", f"p{n % 2}", n % 5 * DAY + n, category="Bar")
        for n in range(1500)
    ]
    rng.shuffle(checkins)
    recommender = in_batches(learnt([]), checkins, 97)
    assert_exact(recommender, checkins)
    recommender.forget("u3")
    assert_exact(recommender, [each for each in checkins if each["user_id"] != "u3"])
