"""A place is what most of its visitors say."""

import random

import pytest

from flaneur import Recommender
from tests.models.engine.support import (
    DAY,
    MONDAY,
    at,
    exported,
    in_batches,
    learnt,
    unlocated,
    untidy_world,
    visit,
)

TRUE = {"category": "Bar", "name": "The Moth", "city": "New York", **at()}
FALSE = {"category": "Art Gallery", "name": "A Scam", "city": "Asdf", **at("Sydney")}
CROWD = [visit(f"u{n}", "p", n, **TRUE) for n in range(136)]


def described(recommender, *poi_ids):
    return [recommender.inspect_place(poi_id) for poi_id in poi_ids or ["p"]]


def restored(recommender):
    _, places, checkins = exported(recommender)
    return learnt(checkins, places)


@pytest.mark.parametrize("liars_first", [False, True])
@pytest.mark.parametrize(("accounts", "times"), [(1, 1), (1, 500), (20, 3)])
def test_no_backdated_checkin_account_or_handful_changes_a_busy_place(accounts, times, liars_first):
    lies = [
        visit(f"liar{n}", "p", -DAY - time, **FALSE)
        for n in range(accounts)
        for time in range(times)
    ]
    recommender = in_batches(Recommender(), lies + CROWD if liars_first else CROWD + lies, 50)
    for each in (recommender, recommender.copy(), restored(recommender)):
        assert described(each) == [{"poi_id": "p", **TRUE}]


def test_a_handful_cannot_outvote_the_one_visitor_who_described_a_busy_place():

    recommender = learnt([CROWD[0], *silent(range(1, 136))])
    recommender.learn(visit(f"liar{n}", "p", -DAY, **FALSE) for n in range(20))
    assert described(recommender) == [{"poi_id": "p", **TRUE}]


def silent(numbers):
    return [unlocated(f"u{n}", "p", n) for n in numbers]


@pytest.mark.parametrize("batch", [1, 7, 1000])
@pytest.mark.parametrize(("accounts", "times"), [(1, 1), (1, 100), (20, 1)])
def test_a_handful_cannot_fill_a_busy_places_blank_fields(accounts, times, batch):
    lies = [visit(f"liar{n}", "p", -t, **FALSE) for n in range(accounts) for t in range(times)]
    recommender = in_batches(Recommender(), silent(range(80)) + lies, batch)
    assert described(recommender) == [{"poi_id": "p"}]
    recommender.forget("u0")
    assert described(recommender) == [{"poi_id": "p"}]


@pytest.mark.parametrize("listed", [False, True])
def test_one_checkin_cannot_make_a_busy_place_an_errand(listed):
    crowd = [visit(f"u{n}", "p", n, category=None) for n in range(40)]
    recommender = learnt(crowd, [{"poi_id": "p"}] * listed)
    recommender.learn([visit("liar", "p", DAY, category="Office")])
    assert len(recommender.recommend(**at()).items) == 1
    recommender.learn([visit("resident", "p", DAY, category="Home (private)")])
    assert len(recommender.recommend(**at()).items) == listed


def test_a_quarter_of_its_visitors_fill_a_busy_places_blank_fields():
    recommender = learnt([*silent(range(10, 40)), *CROWD[:9]])
    assert described(recommender) == [{"poi_id": "p"}]
    recommender.learn([CROWD[9]])
    assert described(recommender) == [{"poi_id": "p", **TRUE}]


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_an_early_visitors_fields_stand_and_are_restored(batch):
    checkins = [*silent(range(1, 10)), visit("zed", "p", **TRUE), *silent(range(10, 80))]
    recommender = in_batches(Recommender(), checkins, batch)
    _, places, exports = exported(recommender)
    zed_last = learnt(sorted(exports, key=lambda each: each["user_id"]), places)
    assert described(recommender) == described(zed_last) == [{"poi_id": "p", **TRUE}]


def test_one_checkin_cannot_replace_what_an_erased_visitor_said_of_a_busy_place():
    recommender = learnt([CROWD[0], *silent(range(1, 40))])
    recommender.forget("u0")
    recommender.learn([visit("liar", "p", **FALSE)])
    assert described(recommender) == [{"poi_id": "p", **TRUE}]


def test_a_place_changes_when_most_of_its_visitors_say_so():
    recommender = learnt(CROWD[:3])
    recommender.learn(visit(f"new{n}", "p", DAY, **FALSE) for n in range(4))
    assert described(recommender) == [{"poi_id": "p", **FALSE}]
    recommender.forget("new0")
    recommender.forget("new1")
    assert described(recommender) == [{"poi_id": "p", **TRUE}]


def test_votes_follow_merges_undos_and_duplicates():
    recommender = learnt([*CROWD[:2], *(visit(n, "p", DAY, **FALSE) for n in "xyz")])
    assert described(recommender) == [{"poi_id": "p", **FALSE}]
    later = {"timestamp": MONDAY + 2 * DAY}
    recommender.learn([{"type": "merge", "user_id": n, "into": "x", **later} for n in "yz"])
    assert described(recommender) == [{"poi_id": "p", **TRUE}]
    recommender.learn(checkin | {"type": "undo"} for checkin in CROWD[:2])
    assert described(recommender) == [{"poi_id": "p", **FALSE}]
    recommender.learn(visit(n, "twin", **TRUE) for n in "ab")
    recommender.update_places([{"poi_id": "twin", "same_as": "p"}])
    assert described(recommender) == [{"poi_id": "p", **TRUE}]


def test_spellings_of_one_category_vote_together():
    names = ["Pub", "pub", "PUB", "Pub", "Bar", "Bar", "Bar"]
    recommender = learnt(visit(n, "p", category=name) for n, name in enumerate(names))
    assert described(recommender)[0]["category"] == "Pub"


def test_readings_that_all_differ_give_the_one_in_the_middle():
    readings = [at(north_km=km) for km in (-900, 0.01, 0.02, 0.03, 0.04)]
    recommender = learnt(visit(n, "p", **reading) for n, reading in enumerate(readings))
    assert described(recommender)[0]["lat"] == readings[2]["lat"]


def test_zero_zero_is_no_position():
    recommender = learnt(visit(user, "p", lat=0, lon=0) for user in "abc")
    assert "lat" not in described(recommender)[0]
    recommender.learn([visit("d", "p")])
    recommender.update_places([{"poi_id": "p", "lat": 0, "lon": 0}])
    assert described(recommender)[0]["lat"] == at()["lat"]


def test_a_field_outlives_the_only_visitor_who_gave_it_until_another_does():
    recommender = learnt([CROWD[0], unlocated("b", "p")])
    recommender.forget("u0")
    for each in (recommender, recommender.copy(), restored(recommender)):
        assert described(each) == [{"poi_id": "p", **TRUE}]
    recommender.learn([visit("c", "p", name="Zanzibar")])
    assert described(recommender)[0]["name"] == "Zanzibar"


def test_an_erased_visitors_text_is_stored_nowhere():
    recommender = learnt([visit("a", "p", name="My secret"), *CROWD[:2]])
    assert "My secret" in str(recommender.engine.save())
    recommender.forget("a")
    assert "My secret" not in str(recommender.engine.save())


def test_visitors_who_agree_are_not_listed():
    saved = in_batches(Recommender(), CROWD, 10).engine.save()
    assert sum(len(saved[key]) for key in saved if key.endswith(".persons")) == 0


@pytest.mark.parametrize("seed", range(3))
def test_order_erasure_retrain_and_restore_leave_the_same_places(seed):
    checkins, _ = untidy_world(seed, size=900, places=20)
    rng, poi_ids = random.Random(seed), [f"p{n}" for n in range(20)]
    for checkin in checkins:
        checkin |= {"name": rng.choice(["A", "a", "B", None]), "city": rng.choice("XYZ")}

    def state(recommender):
        places = recommender.engine.shared.places
        kinds = places.rows["kind"][places.fields.find(poi_ids)].tolist()
        return (
            described(recommender, *poi_ids),
            kinds,
            recommender.status()["private_places"],
        )

    recommender = in_batches(Recommender(), rng.sample(checkins, len(checkins)), 37)
    assert state(recommender) == state(learnt(checkins))
    recommender.retrain()
    recommender = recommender.copy()
    erased = {f"u{n}" for n in range(0, 12, 2)}
    for user_id in erased:
        recommender.forget(user_id)
    expected = state(learnt(each for each in checkins if each["user_id"] not in erased))
    assert state(recommender) == state(restored(recommender)) == expected
