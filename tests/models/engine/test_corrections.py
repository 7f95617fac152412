"""After an undo, a merge or a `same_as`, the state is that of a stream which was always right."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur import Recommender
from tests.models.engine.oracle import assert_exact
from tests.models.engine.streams import (
    catalogue,
    corrected,
    event,
    identity,
    merge,
    mixed_stream,
    owners,
    standing,
    undo,
)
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

PLACES = catalogue(8)


def assert_corrected(recommender, stream, same_as=None):
    right = corrected(stream, same_as)
    assert standing(exported(recommender)[2]) == sorted(map(identity, right))
    hidden = [{"poi_id": place, "closed": True} for place in same_as or ()]
    checkins = [each for each in right if each["type"] == "checkin"]
    assert_exact(recommender, checkins, PLACES + hidden)
    for user, owner in owners(stream).items():
        assert recommender.inspect_user(user) == recommender.inspect_user(owner)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(0, 8), st.sampled_from([1, 5, 40, 1000]))
def test_any_order_of_any_events_gives_the_corrected_state(seed, merges, size):
    stream, rng = mixed_stream(seed, 80, merges=merges), random.Random(seed)
    sent = stream + rng.sample(stream, 30)
    rng.shuffle(sent)
    recommender, same_as = learnt([], PLACES), {}
    for third in range(3):
        in_batches(recommender, sent[third::3], size)
        duplicate, original = f"p{rng.randrange(2)}", rng.choice([None, "p2", "p3"])
        recommender.update_places([{"poi_id": duplicate, "same_as": original}])
        same_as = {a: b for a, b in (same_as | {duplicate: original}).items() if b}
    assert_corrected(recommender, stream, same_as)


@pytest.mark.parametrize("size", [60, 5000])
def test_users_with_archives_are_corrected_too_and_survive_a_retrain_and_an_export(size):
    stream = mixed_stream(size, 1800, users=4, moments=150, merges=3)
    recommender = in_batches(learnt([], PLACES), stream, size)
    recommender.update_places([{"poi_id": "p0", "same_as": "p1"}])
    assert recommender.archives
    assert_corrected(recommender, stream, {"p0": "p1"})
    assert recommender.retrain().repaired == 0
    erasures, places, events = exported(recommender)
    for each in (recommender.copy(), learnt(erasures + events, places)):
        each.learn(stream)
        assert_corrected(each, stream, {"p0": "p1"})


def test_repeats_leave_every_record_as_it_was():
    stream = mixed_stream(3, 200)
    deliver(recommender := Recommender(), stream, received=MONDAY + 3 * DAY)
    before = recommender.records.copy()
    for start in range(0, len(stream), 7):
        deliver(recommender, stream[start:][:7], received=MONDAY + 3 * DAY)
    assert recommender.records == before


def test_an_undone_checkin_leaves_neither_its_place_nor_its_position():
    wrong = visit("a", "clinic", 5, category="Bar", lat=41.234567)
    recommender = learnt([visit("b", "p", category="Bar"), wrong, undo(wrong)])
    recommender.learn([wrong])
    assert_exact(recommender, [visit("b", "p", category="Bar")])
    assert b"412345670" not in recommender.records["a"]
    assert recommender.store.history("a") is recommender.inspect_user("a") is None
    assert not recommender.recommend(user_id="a").personalized


def test_a_visit_that_moves_takes_along_what_it_said_of_its_place():
    recommender = learnt([visit("a", "old", category=["Bar", "Café"], name="Moe's")])
    recommender.learn([merge("a", "b")])
    recommender.update_places([{"poi_id": "old", "same_as": "new"}])
    [item] = recommender.recommend(include_visited=True).items
    assert (item.poi_id, item.name, item.categories) == ("new", "Moe's", ["Bar", "Café"])


def test_a_merged_id_is_answered_as_its_target():
    recommender = learnt([visit("a", "p0"), visit("b", "p1"), merge("a", "b")], PLACES)
    for_a, for_b = (recommender.recommend(user_id=u, timestamp=MONDAY + HOUR) for u in "ab")
    assert for_a.personalized and for_a.items == for_b.items
    assert not {"p0", "p1"} & {item.poi_id for item in for_a.items}
    assert recommender.store.history("a") == recommender.store.history("b")


def test_a_long_chain_that_closes_into_a_cycle_is_one_user():
    chain = [merge(f"u{n}", f"u{(n + 1) % 1500}", n) for n in range(1500)]
    recommender = learnt([visit(f"u{n}", "p", n) for n in range(1500)])
    in_batches(recommender, chain[::-1], 500)
    assert recommender.status()["users"] == 1
    assert recommender.inspect_user("u7")["checkins"] == 1500


def test_feedback_is_no_visit():
    recommender = Recommender()
    recommender.learn([event("like", "a", "p"), event("shown", "a", poi_ids=["q"])])
    assert_exact(recommender, [])
    assert [each["type"] for each in recommender.store.history("a")] == ["shown", "like"]
