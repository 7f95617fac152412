"""No list tells a user what one other person did, or shows a home that they have not been to."""

import random

import numpy as np
import pytest

from flaneur import QueryError
from flaneur.models.features.families import DISCOVERY_SIGNALS
from tests.models.engine.support import DAY, HOUR, MONDAY, at, learnt, shown, visit


def evenings_together(town, pairs, rng):
    for pair in pairs:
        for day in range(3):
            place = rng.choice(town)["poi_id"]
            for delay, user in enumerate(pair):
                yield {"user_id": user, "poi_id": place, "timestamp": MONDAY + day * DAY + delay}


def test_a_partners_visit_shows_no_more_often_than_a_strangers(recommender, town, regulars):
    rng, night = random.Random(0), MONDAY + 4 * DAY
    pairs = list(zip(regulars[:40], regulars[40:80], strict=True))
    recommender.learn(evenings_together(town, pairs, rng))
    hotels = sorted({c["poi_id"] for c in town if c["category"] == "Hotel"})
    chosen = [rng.choice(hotels) for _ in pairs]

    def times_shown(visitors):
        copy, count = recommender.copy(), 0
        for n, ((me, _), visitor, hotel) in enumerate(zip(pairs, visitors, chosen, strict=True)):
            time = night + 3 * n * HOUR
            copy.learn([{"user_id": visitor, "poi_id": hotel, "timestamp": time}])
            count += hotel in shown(copy, user_id=me, k=10, timestamp=time + 2 * HOUR)
        return count

    assert times_shown([partner for _, partner in pairs]) <= times_shown(regulars[80:120]) + 1


def test_the_signals_of_a_place_are_the_same_whichever_one_person_went_there():
    """The partner has been everywhere with the user, and goes on from there to the hotel."""

    def signals(visitor):
        history = [
            visit(user, f"{prefix}{n}", n * DAY + delay, **at(north_km=n))
            for n in range(5)
            for delay, (user, prefix) in enumerate([("me", "p"), ("partner", "p"), ("other", "q")])
        ]
        recommender = learnt([*history, visit(visitor, "hotel", 4 * DAY + HOUR, **at(north_km=6))])
        shown(recommender, user_id="me", timestamp=MONDAY + 4 * DAY + 2 * HOUR)
        pipeline = recommender.engine.answerer.pipeline
        hotel = pipeline.places == recommender.engine.shared.places.fields.numbers["hotel"]
        return {name: pipeline.values(name)[hotel].item() for name in DISCOVERY_SIGNALS}

    assert signals("partner") == pytest.approx(signals("other"), abs=1e-3)


def test_two_peers_do_lift_a_place():
    together = [visit(u, f"p{n}", n * DAY) for n in range(5) for u in ("me", "one", "two")]
    recommender = learnt([*together, visit("one", "den", 6 * DAY), visit("two", "den", 6 * DAY)])
    shown(recommender, user_id="me", timestamp=MONDAY + 6 * DAY)
    pipeline = recommender.engine.answerer.pipeline
    assert np.exp(pipeline.values("peers")).item() > 1
    assert np.exp(pipeline.values("kinship")).item() > 1


def test_peers_whose_weights_tie_are_kept():
    clubs = [visit(f"u{n}", f"club{n // 15}", n * HOUR) for n in range(60)]
    mine = [visit("me", f"club{n}", 3 * DAY) for n in range(4)]
    recommender = learnt(clubs + mine + [visit(f"u{n}", "den", 4 * DAY) for n in range(60)])
    shown(recommender, user_id="me", timestamp=MONDAY + 4 * DAY)
    assert recommender.engine.answerer.pipeline.values("peer_count").tolist() == [24]


def test_only_someone_checking_in_sees_a_home_and_only_one_they_have_been_to():
    homes = [visit(user, f"{user}'s", category="Home (private)") for user in "ab"]
    recommender = learnt([*homes, visit("a", "park", 9), visit("b", "park", 9)])
    assert set(shown(recommender, user_id="a", intent="checkin")) == {"a's", "park"}
    assert set(shown(recommender, user_id="a", include_visited=True)) == {"park"}
    assert set(shown(recommender, intent="checkin", **at())) == {"park"}
    assert set(shown(recommender, user_id="a", intent="checkin", poi_ids=["a's", "b's"])) == {"a's"}
    with pytest.raises(QueryError, match="no such place"):
        shown(recommender, user_id="a", intent="checkin", from_poi_id="b's")
