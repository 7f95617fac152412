"""Forgetting a user, and visits that expire."""

import time

import numpy as np
import pytest

from flaneur import Recommender
from flaneur.models.events.changes import Expiry
from flaneur.models.storage import codec
from flaneur.models.users.visits import person_of
from tests.models.engine.oracle import assert_exact
from tests.models.engine.support import (
    DAY,
    HOUR,
    MONDAY,
    at,
    deliver,
    exported,
    in_batches,
    learnt,
    shown,
    untidy_world,
    visit,
)

FORGET = {"type": "forget", "user_id": "gone"}
SECRET = {"name": "Dr Quill", "category": "Falconry", "city": "Harbourside", **at("Sydney")}


def restored(recommender):
    erasures, places, checkins = exported(recommender)
    return learnt(erasures + checkins, places)


def expire(recommender, now):
    engine, users = recommender.engine, list(recommender.records)
    due = [users[i] for i in engine.expired(list(recommender.records.values()), now)]
    recommender.carry_out(Expiry(due, engine.horizon(now)))
    return due


def test_what_is_left_is_what_the_others_alone_would_give(history):
    recommender = in_batches(Recommender(), history, 500)
    gone = [next(iter(recommender.archives)), "u7", "u8", "nobody"]
    recommender.learn({"type": "forget", "user_id": user} for user in gone)
    rest = [checkin for checkin in history if checkin["user_id"] not in gone]
    assert_exact(recommender, rest)
    assert not set(gone) & {*recommender.records, *recommender.archives}
    assert not recommender.recommend(user_id=gone[0]).personalized

    assert recommender.retrain().repaired == 0
    recommender.learn(history)
    assert_exact(recommender, rest)
    assert recommender.status()["erased"] == len(history) - len(rest)


def test_forgetting_everyone_leaves_an_empty_store_that_still_works():
    checkins, _ = untidy_world(seed=5)
    recommender = learnt(checkins)
    for user in list(recommender.records):
        shown(recommender)
        recommender.forget(user)
    assert_exact(recommender, [])
    assert recommender.engine.cities() == []

    others = [c | {"user_id": c["user_id"] + "'"} for c in untidy_world(seed=6)[0]]
    for each in (recommender.copy(), recommender):
        each.learn(others)
        assert_exact(each, others)


def test_a_snapshot_holds_no_trace_of_an_erased_user():
    user = "someone in particular"
    checkins = [visit("other", "shared"), visit(user, "shared", 60), visit("other", "shared", 90)]
    recommender = learnt([*checkins, visit(user, "their clinic", 77, **SECRET)])
    traces = {text: text.encode() for text in ("their clinic", "Dr Quill", "Falconry", "falconry")}
    traces["city"] = b"Harbourside"
    traces["latitude"] = np.int32(round(SECRET["lat"] * 1e7)).tobytes()
    traces["tag"] = bytes([person_of(user)[0] | 1]) + person_of(user)[1:4]

    def found():
        snapshot = codec.encode(recommender.engine.save())
        assert user.encode() not in snapshot
        return {name for name, trace in traces.items() if trace in snapshot}

    assert found() == set(traces)
    recommender.forget(user)
    assert found() == set()
    assert np.cumsum(recommender.engine.save()["ledger"]).tolist() == [MONDAY, MONDAY + 90]


def test_a_place_stays_if_the_catalogue_has_it_but_loses_what_only_they_said():
    recommender = learnt([visit("gone", "p", **SECRET)], [{"poi_id": "p", **at()}])
    recommender.forget("gone")
    item = shown(recommender)["p"]
    assert (item.name, item.categories) == (None, [])


def test_a_shared_place_keeps_their_fields_until_another_checkin_gives_them():
    recommender = learnt(
        [visit("gone", "p", name="Old", category="Home"), visit("b", "p", 1, category=None)]
    )
    recommender.forget("gone")
    assert shown(recommender) == shown(restored(recommender)) == {}
    recommender.learn([visit("c", "p", 2, name="New", category="Bar")])
    assert shown(recommender)["p"].name == "New"


def test_a_retrain_takes_a_shared_places_position_from_the_visits_that_are_left():
    rest = [visit("b", "p", 1), visit("c", "p", 2, **at(north_km=1))]
    recommender = learnt([visit("gone", "p", **at(north_km=2)), *rest])
    recommender.forget("gone")
    recommender.retrain()
    assert_exact(recommender, rest)


def test_a_freed_number_carries_nothing_over_to_its_next_place():
    kept = [visit("b", "p", category="Bar")]
    recommender = learnt([*kept, visit("gone", "p", 1), visit("gone", "clinic", 2, **SECRET)])
    shown(recommender)
    recommender.forget("gone")
    kept += [visit("b", "q", 3, lat=None, lon=None), visit("b", "clinic", 4)]
    recommender.learn(kept[1:])
    assert recommender.engine.save()["poi_ids"] == ["p", "q", "clinic"]
    assert_exact(recommender, kept)


def test_earlier_checkins_stay_out_and_later_ones_start_afresh():
    recommender, fast_clock = Recommender(), visit("gone", "p", 5 * HOUR)
    deliver(recommender, [visit("gone", "p"), fast_clock], received=MONDAY)
    deliver(recommender, [FORGET], received=MONDAY + HOUR)
    deliver(recommender, [visit("gone", "q", 9 * HOUR)], received=MONDAY)  # on a slower partition
    deliver(recommender, [visit("gone", "q", -DAY), fast_clock], received=MONDAY + DAY)
    assert_exact(recommender, [])
    assert recommender.status()["erased"] == 3

    deliver(recommender, [visit("gone", "r", DAY)], received=MONDAY + DAY)
    assert_exact(recommender, [visit("gone", "r", DAY)])


def test_a_forget_that_is_read_late_or_twice_spares_the_fresh_start():
    recommender, fresh = Recommender(), visit("gone", "q", DAY)
    deliver(recommender, [visit("gone", "p")], received=MONDAY)
    deliver(recommender, [fresh], received=MONDAY + DAY)
    for _ in range(2):
        deliver(recommender, [FORGET], received=MONDAY + HOUR)
        assert_exact(recommender, [fresh])


def test_an_export_restores_the_same_state():
    checkins, edits = untidy_world(seed=7)
    assert_exact(restored(learnt(checkins, edits)), checkins, edits)


def test_an_export_carries_erasures_into_other_namespaces_without_the_id():
    checkins = [visit("gone", "p"), visit("b", "q")]
    recommender = learnt(checkins)
    recommender.forget("gone")
    assert "gone" not in str(exported(recommender))
    twice_removed = restored(restored(recommender))
    twice_removed.learn(checkins)
    assert_exact(twice_removed, checkins[1:])


def test_an_arrival_past_retention_is_counted_and_leaves_nothing():
    recommender, kept = Recommender(retention_days=7), visit("b", "q", -7 * DAY)
    deliver(recommender, [visit("a", "p", -7 * DAY - 1), kept], received=MONDAY)
    assert recommender.status()["expired"] == 1
    assert recommender.engine.save()["poi_ids"] == ["q"]
    assert_exact(recommender, [kept])


@pytest.mark.parametrize("days", [10, 40, 80, 100])
def test_expiry_leaves_what_the_later_visits_alone_would_give(history, days):
    recommender = Recommender(retention_days=90)
    deliver(recommender, history, received=MONDAY)
    now = MONDAY + days * DAY
    assert expire(recommender, now)
    assert not expire(recommender, now)
    oldest = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now - 90 * DAY))
    assert_exact(recommender, [checkin for checkin in history if checkin["timestamp"] >= oldest])


def test_a_retrain_drops_expired_visits():
    recommender, recent = Recommender(retention_days=7), visit("a", "q", timestamp=int(time.time()))
    deliver(recommender, [visit("a", "p"), visit("b", "p")], received=MONDAY)
    recommender.learn([recent])
    assert recommender.retrain().checkins == 1
    assert_exact(recommender, [recent])


def test_the_state_levels_off_under_retention():
    recommender, sizes = Recommender(retention_days=3), []
    for day in range(30):
        checkins = [visit(n % 5, f"{day}/{n % 20}", day * DAY + n) for n in range(300)]
        deliver(recommender, checkins, received=MONDAY + day * DAY)
        expire(recommender, MONDAY + day * DAY)
        users = [*recommender.records.values(), *recommender.archives.values()]
        sizes.append(len(codec.encode(recommender.engine.save())) + sum(map(len, users)))
    assert sizes[-1] < 1.05 * sizes[10]
