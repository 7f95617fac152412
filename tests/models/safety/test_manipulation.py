"""No single record, account or handful of new accounts changes what a city is shown."""

import time

import numpy as np
import pytest

from tests.models.engine.support import DAY, HOUR, MONDAY, at, learnt, shown, visit

ASKED = MONDAY + 5 * HOUR


def feeds(recommender, users, when=ASKED):
    return [shown(recommender, user_id=user, k=10, timestamp=when) for user in users]


def reach(recommender, users):
    return sum("bar" in feed for feed in feeds(recommender, users)) / len(users)


@pytest.mark.parametrize(
    ("accounts", "each", "listed", "retrained"),
    [
        (20, 1, False, False),
        (20, 1, True, False),
        (20, 50, False, False),
        (1, 10_000, True, False),
        (20, 500, False, True),
    ],
)
def test_new_accounts_and_bots_reach_few_feeds(
    recommender, regulars, middle, accounts, each, listed, retrained
):
    recommender.update_places([{"poi_id": "bar"}] * listed)
    recommender.learn(
        visit(f"bot{n}", "bar", 4 * HOUR - 30 * n - again, category="Bar", **middle)
        for n in range(accounts)
        for again in reversed(range(each))
    )
    if retrained:
        recommender.retrain()
    assert reach(recommender, regulars) <= 0.02


def test_a_real_crowd_still_trends(recommender, regulars, middle):
    recommender.learn(
        visit(user, "bar", 4 * HOUR + 60 * n, category="Bar", **middle)
        for n, user in enumerate(regulars[:20])
    )
    lists = [feed for feed in feeds(recommender, regulars[20:]) if "bar" in feed]
    assert len(lists) > 90
    assert sum("popular lately" in feed["bar"].reasons for feed in lists) > len(lists) / 2


@pytest.mark.parametrize("first", ["the file", "today's check-in"])
def test_one_checkin_today_after_old_ones_leaves_the_lists(recommender, town, regulars, first):
    now = int(time.time())
    been = {checkin["poi_id"] for checkin in town if checkin["user_id"] == regulars[0]}
    new = next(checkin for checkin in town if checkin["poi_id"] not in been)
    today = new | {"user_id": regulars[0], "timestamp": now - 60}
    before = feeds(recommender, regulars[1:60], now)
    if first == "the file":
        recommender.learn([today])
    else:
        recommender = learnt([today, *town])
    kept = [
        len(a.keys() & b.keys())
        for a, b in zip(before, feeds(recommender, regulars[1:60], now), strict=True)
    ]
    assert np.mean(kept) >= 8


def test_a_checkin_dated_tomorrow_does_not_pin_its_user():
    now = int(time.time())
    recommender = learnt([visit("a", "louvre", **at("Paris")), visit("a", "moma")])
    recommender.learn([visit("me", "louvre", timestamp=now + 23 * HOUR, **at("Paris"))])
    recommender.learn([visit("me", "park", timestamp=now - 60)])
    assert [item.poi_id for item in recommender.recommend(user_id="me").items] == ["moma"]


def test_a_checkin_dated_tomorrow_does_not_mute_a_places_trend():
    now = int(time.time())
    recommender = learnt([visit("early", "gig", timestamp=now + 23 * HOUR)])
    recommender.learn(visit(f"u{n}", "gig", timestamp=now - n) for n in range(10))
    recommender.recommend()
    assert np.exp(recommender.engine.answerer.pipeline.values("burst")).item() > 9


def test_erasing_visitors_never_leaves_a_count_below_zero():
    recommender = learnt(visit(f"u{n}", "gig", n * 7 * HOUR % (3 * DAY)) for n in range(30))
    for n in range(27):
        recommender.forget(f"u{n}")
        counts = recommender.engine.shared.features.state.popularity[0]
        assert min(counts[name] for name in ("burst", "today", "trend", "habit", "visitors")) >= 0
        assert np.isfinite(recommender.recommend().score)
