"""What is streamed equals what is computed in batch, whatever the order and the batch size."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaneur import Recommender
from tests.models.engine.oracle import assert_exact
from tests.models.engine.support import (
    HOUR,
    Answers,
    at,
    in_batches,
    learnt,
    unlocated,
    untidy_world,
    visit,
)

USERS = [f"u{n}" for n in range(0, 25, 3)]


@pytest.mark.parametrize("size", [1, 7, 300, 5000])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_any_order_and_batch_size_gives_the_batch_state(order, size):
    checkins, edits = untidy_world(seed=size)
    rng = random.Random(size)
    stream = checkins + rng.sample(checkins, 300)
    rng.shuffle(stream)
    if order != "shuffled":
        stream.sort(key=lambda checkin: checkin["timestamp"], reverse=order == "newest first")

    recommender = Recommender()
    for third in range(3):
        recommender.update_places(edits[10 * third :][:10])
        in_batches(recommender, stream[600 * third :][:600], size)

    assert "u0" in recommender.archives
    assert recommender.status()["duplicates"] == 300
    assert_exact(recommender, checkins, edits)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 1000), st.integers(1, 40), st.randoms(use_true_random=False))
def test_small_worlds_are_exact_after_every_edit(seed, size, rng):
    checkins, edits = untidy_world(seed, size, users=3, places=6)
    recommender, done = Recommender(), 0
    for count, edit in enumerate(edits, 1):
        stop = rng.randint(done, size)
        recommender.learn(checkins[done:stop])
        recommender.update_places([edit])
        done = stop
        assert_exact(recommender, checkins[:done], edits[:count])


def test_a_generated_city_is_exact_before_and_after_a_retrain(history, retrained):
    assert_exact(learnt(history), history)
    assert_exact(retrained, history)


def test_a_retrain_finds_nothing_to_repair_in_an_untidy_world():
    checkins, edits = untidy_world(seed=1)
    recommender = learnt(checkins, edits)
    report = recommender.retrain()
    assert (report.refusal, report.repaired) == (None, 0)
    assert_exact(recommender, checkins, edits)


def test_a_retrain_repairs_a_damaged_count():
    checkins, _ = untidy_world(seed=1, size=100)
    recommender = learnt(checkins)
    recommender.engine.shared.places.counts.parts[3, 5] += 1
    assert recommender.retrain().repaired == 1
    assert_exact(recommender, checkins)


def test_repeats_of_archived_visits_change_nothing():
    checkins = [visit("a", f"p{n % 9}", n * HOUR, category="Bar") for n in range(400)]
    recommender = in_batches(Recommender(), checkins, 50)
    before = recommender.records.copy(), bytes(recommender.archives["a"])
    in_batches(recommender, checkins, 13)
    assert (recommender.records, recommender.archives["a"]) == before
    assert recommender.status()["duplicates"] == 400

    late = [visit("a", "p1", 0), visit("a", "p0", -1)]
    recommender.learn(late + checkins[:3] + late)
    assert_exact(recommender, checkins + late)


def test_a_place_located_late_and_then_moved_takes_its_slots_and_centres_along():
    checkins = [unlocated("a", "p", category="Bar")]
    recommender, edits = learnt(checkins), []
    for town, slot in (("New York", "Monday afternoon"), ("Tokyo", "Tuesday night")):
        edits.append({"poi_id": "p", **at(town)})
        recommender.update_places(edits[-1:])
        assert set(recommender.inspect_city(town)["slots"]) == {"week", slot.split()[0], slot}
        assert_exact(recommender, checkins, edits)


@pytest.mark.parametrize("size", [1, 37])
def test_a_history_in_order_gives_the_same_answers_for_any_batch_size(history, size):
    streamed = in_batches(Recommender(), history, size)
    assert Answers(streamed, USERS) == Answers(learnt(history), USERS)


def test_asking_along_the_way_does_not_change_what_is_learnt(history):
    asked = Recommender()
    for start in range(0, len(history), 100):
        asked.learn(history[start : start + 100])
        asked.recommend(user_id=history[start]["user_id"])
    assert Answers(asked, USERS) == Answers(learnt(history), USERS)
