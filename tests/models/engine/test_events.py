"""Every event has the check-in's guarantees: validation, bounded storage, erasure and retention."""

import itertools
import random

import pytest

from flaneur import InvalidCheckInsError, Recommender
from flaneur.models.events.types import TYPES
from flaneur.models.messages.events import EVENT_TYPES
from tests.models.engine.streams import event, merge, mixed_stream, standing, undo
from tests.models.engine.support import (
    DAY,
    HOUR,
    MONDAY,
    deliver,
    exported,
    in_batches,
    learnt,
    visit,
)


def forget(user):
    return {"type": "forget", "user_id": user}


def held(recommender):
    return {(each["user_id"], each.get("poi_id")) for each in exported(recommender)[2]}


def test_every_message_has_a_module():
    assert {"checkin", *TYPES} == set(EVENT_TYPES)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (forget("a") | {"poi_id": "p"}, '"type": "undo"'),
        (forget("a") | {"poi_ids": ["p"]}, '"type": "undo"'),
        (event("not_interested", "a", "q"), "type: must be one of checkin, like"),
        (event(["like"], "a", "q"), "type: must be one of"),
        (event("like", "a"), "poi_id"),
        (event("like", "a", "q", timestamp="2024-03-04T12:00:00"), "UTC offset"),
        (event("like", "a", "q", timestamp="9999-01-01T00:00:00Z"), "future"),
        (event("shown", "a", poi_ids=[]), "poi_ids"),
        (event("shown", "a", poi_ids=list(range(501))), "500"),
        (event("undo", "a", "p", of="shown"), "of"),
        (event("merge", "a"), "into"),
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(message, words):
    recommender = learnt([visit("a", "p")])
    with pytest.raises(InvalidCheckInsError, match=words):
        recommender.learn([message, event("save", "b", "q")])
    assert held(recommender) == {("a", "p"), ("b", "q")}


@pytest.mark.parametrize(("length", "kept"), [(3, 40), (10, 21), (200, 8)])
def test_only_the_latest_impressions_are_kept_in_any_order_and_none_is_journalled(length, kept):
    places = [f"{n:024}" for n in range(length)]
    lists = [event("shown", "a", None, 60 * n, poi_ids=places) for n in range(100)]
    recommender = Recommender()
    recommender.engine.apply = pytest.fail
    in_batches(recommender, random.Random(1).sample(lists * 2, 200), 3)
    assert standing(recommender.store.history("a")) == standing(lists[-kept:])


def test_a_checkin_leaves_the_other_events_as_they_were():
    others = [event("like", "a", "é\n\0"), event("tastes", "a", categories=["Bar"])]
    checkins = [visit("a", f"p{n % 40}", n * HOUR) for n in range(400)]
    recommender = in_batches(Recommender(), others + checkins, 30)
    assert standing(exported(recommender)[2]) == standing(others + checkins)


def test_a_forget_erases_every_kind_of_event_and_keeps_them_out():
    stream = [*mixed_stream(1, 200, users=4, merges=0), merge("u0", "u1"), merge("u2", "u1")]
    recommender = learnt([*stream, forget("u2")])
    for _ in range(2):
        assert list(recommender.records) == ["u3"]
        recommender.learn(stream)


@pytest.mark.parametrize("forgotten", ["a", "b"])
@pytest.mark.parametrize("merged_first", [True, False])
def test_a_forget_erases_both_ids_only_if_the_merge_came_first(forgotten, merged_first):
    merged_at, [other] = (1 if merged_first else 3) * HOUR, {"a", "b"} - {forgotten}
    steps = [
        ([visit("a", "a"), event("like", "a", "a")], 0),
        ([visit("b", "b")], 0),
        ([merge("a", "b", merged_at)], merged_at),
        ([forget(forgotten)], 2 * HOUR),
    ]
    for order in itertools.permutations(steps):
        recommender = Recommender()
        for messages, seconds in order:
            deliver(recommender, messages, received=MONDAY + seconds)
        erasures, _, events = exported(recommender)
        for each in (recommender, learnt(erasures + events)):
            places = {place for _, place in held(each) if place}
            assert places == (set() if merged_first else {other})
        assert bool(recommender.records) != merged_first


def test_a_merge_that_had_lost_erases_nobody_when_it_is_sent_again():
    stream = [visit("a", "p"), visit("c", "q"), merge("a", "b"), merge("a", "c", 5)]
    recommender = learnt([*stream, forget("a")])
    erasures, _, events = exported(recommender)
    for each in (recommender, learnt(erasures + events)):
        each.learn(stream)
        assert held(each) == {("c", "q")}


def test_a_checkin_dated_ahead_does_not_cost_the_user_their_fresh_start():
    recommender, ahead = Recommender(), visit("a", "p", 23 * HOUR)
    deliver(recommender, [ahead, forget("a")], received=MONDAY)
    for each in (recommender, learnt(exported(recommender)[0])):
        deliver(each, [ahead, visit("a", "q", HOUR)], received=MONDAY + HOUR)
        assert held(each) == {("a", "q")}


def test_an_exports_marker_erases_a_user_whom_the_target_already_holds():
    source, old = Recommender(), [visit("a", "p"), event("like", "a", "p"), visit("b", "q")]
    deliver(source, [*old, forget("a")], received=MONDAY + HOUR)
    target = learnt([*old, visit("c", "r"), merge("c", "a"), visit("a", "fresh", DAY)])
    target.learn(exported(source)[0])
    assert held(target) == {("b", "q"), ("a", "fresh")}
    assert "c" not in target.records


def test_everything_but_a_merge_expires():
    recommender, stream = Recommender(retention_days=7), mixed_stream(2, 100, merges=0)
    deliver(recommender, [*stream, merge("u0", "u1")], received=MONDAY + 3 * DAY)
    deliver(recommender, [late := event("like", "u0", "p", 9 * DAY)], received=MONDAY + 9 * DAY)
    deliver(recommender, [undo(late) | {"timestamp": MONDAY}], received=MONDAY + 9 * DAY)
    visits = recommender.status()["checkins"]
    recommender.store.expire(MONDAY + 12 * DAY)
    assert [each["type"] for each in exported(recommender)[2]] == ["merge", "like"]
    assert (recommender.store.counters["swept"], recommender.status()["expired"]) == (visits, 1)


def test_a_checkin_at_zero_zero_has_no_position():
    recommender = learnt([visit("a", "p", lat=0, lon=0), visit("b", "q", lat=0, lon=10)])
    assert [len(recommender.inspect_user(user)["centres"]) for user in "ab"] == [0, 1]
