"""The tallies behind the report count each list, and each thing that came of it, exactly once."""

import json
import random
from collections import Counter, defaultdict

import pytest

from flaneur import Recommender
from tests.models.engine.streams import corrected, event, undo
from tests.models.engine.support import DAY, HOUR, in_batches, learnt

WINDOWS = {"click": ("click", DAY), "save": ("save", DAY), "visit": ("checkin", 7 * DAY)}


def expected(stream):
    events, counts = corrected(stream), defaultdict(Counter)
    for shown in (each for each in events if each["type"] == "shown"):
        theirs = Counter(lists=1)
        for outcome, (kind, window) in WINDOWS.items():
            theirs[outcome] = any(
                (each["type"], each["user_id"]) == (kind, shown["user_id"])
                and each["poi_id"] in shown["poi_ids"]
                and 0 <= each["timestamp"] - shown["timestamp"] <= window
                for each in events
            )
        for day in (shown["timestamp"] // DAY, None):
            counts[shown["user_id"], "home", shown["variant"], day].update(theirs)
    sums = Counter()
    for (_, *cell), theirs in counts.items():
        terms = {"users": 1}
        for name, count in theirs.items():
            terms |= {name: count, f"{name}^2": count**2}
            terms |= {f"{name}*lists": count * theirs["lists"]} if name in WINDOWS else {}
        sums.update({(*cell, name): amount for name, amount in terms.items()})
    return +sums


def tallies(recommender):
    stored = [(*json.loads(name), n) for name, n in recommender.store.tallies.items() if n]
    return {(*labels, day, sum_): n for kind, labels, day, sum_, n in stored if kind == "lists"}


@pytest.mark.parametrize("size", [1, 30, 2000])
def test_any_order_with_repeats_gives_the_sums_of_the_distinct_events(size):
    rng, stream = random.Random(size), []
    for kind in ["shown"] * 100 + ["click", "save", "checkin"] * 50:
        user, seconds, places = f"u{rng.randrange(6)}", rng.randrange(300) * HOUR, range(12)
        fields = {"poi_id": f"p{rng.choice(places)}"}
        if kind == "shown":
            poi_ids = [f"p{n}" for n in rng.sample(places, 3)]
            fields = {"poi_ids": poi_ids, "scenario": "home", "variant": rng.choice("ab")}
        stream.append(event(kind, user, None, seconds, **fields))
    stream += map(undo, rng.sample(stream[100:], 30))
    recommender = in_batches(Recommender(), rng.sample(stream * 2, 2 * len(stream)), size)
    assert tallies(recommender.copy()) == expected(stream)
    assert all(tallies(recommender)["home", "a", None, outcome] for outcome in WINDOWS)


def test_lists_that_are_no_longer_kept_stay_counted_once():
    lists = [event("shown", "a", None, n * 5 * HOUR, poi_ids=["p"]) for n in range(300)]
    recommender = in_batches(learnt(lists[:100]), lists + lists, 7)
    assert tallies(recommender)[None, None, None, "lists"] == 300
    assert tallies(recommender)[None, None, None, "users"] == 1
    assert len(recommender.records["a"]) < 2000
