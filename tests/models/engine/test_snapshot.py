"""Snapshots, followers of the journal, and going back to an earlier generation."""

import time

import numpy as np
import pytest

from flaneur import Recommender
from flaneur.models.engine import Engine
from flaneur.models.settings import ModelSettings
from flaneur.models.storage import codec
from flaneur.models.users.visits import collect, reconcile
from tests.models.engine.oracle import assert_exact
from tests.models.engine.support import (
    DAY,
    Answers,
    at,
    deliver,
    exported,
    in_batches,
    learnt,
    shown,
    untidy_world,
    visit,
)

USERS = [f"u{n}" for n in range(12)]
NEXT_HOUR = int(time.time()) + 3600


def stored(saved):
    return codec.decode(codec.encode(saved))


def reloaded(recommender, **settings):
    twin, engine = recommender.copy(), recommender.engine
    twin.engine = Engine.load(stored(engine.save()), ModelSettings(**settings), engine.erasure_key)
    return twin


def journal_of(recommender, monkeypatch):
    """The list that the recommender's entries are added to from now on, as a follower gets them."""
    journal, apply = [], recommender.engine.apply

    def keep(entry):
        journal.append(codec.decode_entry(codec.encode_entry(entry)))
        apply(entry)

    monkeypatch.setattr(recommender.engine, "apply", keep)
    return journal


def carry_on(recommender, checkins, edits):
    in_batches(recommender, checkins[:200], 30)
    deliver(recommender, [{"type": "forget", "user_id": "u3"}], received=NEXT_HOUR)
    recommender.update_places(edits)
    in_batches(recommender, checkins[200:], 30)


@pytest.mark.parametrize("saved_after", [0, 1, 1000])
def test_a_loaded_engine_answers_and_goes_on_learning_as_the_original_does(saved_after):
    checkins, edits = untidy_world(seed=2)
    original = learnt(checkins[:saved_after], edits[: saved_after // 60])
    original.forget("u5")
    twin = reloaded(original)
    assert Answers(twin, USERS) == Answers(original, USERS)
    for each in (original, twin):
        carry_on(each, checkins[saved_after:], edits[saved_after // 60 :])
    assert Answers(twin, USERS) == Answers(original, USERS)
    assert exported(twin) == exported(original)


def test_a_retrained_engine_survives_the_round_trip(retrained):
    twin = reloaded(retrained)
    assert twin.engine.trained_model.trained_at == retrained.engine.trained_model.trained_at
    assert Answers(twin, USERS) == Answers(retrained, USERS)


def test_a_follower_of_the_journal_holds_the_same_bytes(monkeypatch):
    leader = Recommender()
    journal = journal_of(leader, monkeypatch)
    carry_on(leader, *untidy_world(seed=3))
    follower = Engine(ModelSettings(), leader.engine.erasure_key)
    for entry in journal:
        follower.apply(entry)
    assert codec.encode(follower.save()) == codec.encode(leader.engine.save())


@pytest.mark.parametrize("factors", [5, 64])
def test_a_journal_can_be_replayed_after_the_number_of_factors_is_changed(monkeypatch, factors):
    checkins, _ = untidy_world(seed=3, size=300)
    before = Recommender()
    journal = journal_of(before, monkeypatch)
    before.learn(checkins[:200])
    after = before.copy()
    after.engine = Engine(ModelSettings(factors=factors), before.engine.erasure_key)
    for entry in journal:
        after.engine.apply(entry)
    assert not after.engine.save()["bias"].any(), "steps made for other vectors were taken"
    after.learn(checkins[200:])
    assert_exact(after, checkins)


def test_a_load_applies_the_settings_of_the_process_that_loads():
    checkins = [visit("a", "bar", category="Bar"), visit("a", "gym", 1, **at(north_km=3))]
    recommender = learnt([*checkins, visit("b", "bar")])
    assert set(shown(reloaded(recommender, private_categories=["bar"]))) == {"gym"}
    assert set(shown(reloaded(recommender, min_visitors=2))) == {"bar"}
    assert len(recommender.inspect_user("a")["centres"]) == 1
    assert len(reloaded(recommender, centre_km=2).inspect_user("a")["centres"]) == 2


def test_a_copy_is_independent():
    original = learnt([visit("a", "p")])
    original.copy().learn([visit("a", "q", category="Bar"), visit("b", "p", -1, name="Moth")])
    assert_exact(original, [visit("a", "p")])
    assert shown(original)["p"].name is None


def test_a_scan_made_under_traffic_is_reconciled_to_the_journals_end(monkeypatch):
    def scan(users):
        users = [user for user in users if user in recommender.records]
        archives = [bytes(recommender.archives.get(user, b"")) for user in users]
        return collect([recommender.records[user] for user in users], archives)

    checkins, edits = untidy_world(seed=4)
    recommender = learnt(checkins[:900])
    journal = journal_of(recommender, monkeypatch)
    early = scan(USERS[:7])
    carry_on(recommender, checkins[900:1300], edits)
    late = scan(USERS[5:])
    recommender.learn(checkins[1300:])
    reconciled = reconcile(np.concatenate([early, late]), journal)
    assert sorted(reconciled.tolist()) == sorted(scan(USERS).tolist())


def test_a_rollback_restores_the_earlier_answers(history, retrained):
    previous, before = stored(retrained.engine.save_trained_model()), Answers(retrained, USERS)
    recommender = reloaded(retrained, factors=16, seed=1)
    assert recommender.retrain().refusal is None
    assert recommender.status()["model_version"] == 2
    assert Answers(recommender, USERS) != before
    recommender.engine.adopt(previous)
    assert Answers(recommender, USERS) == Answers(reloaded(recommender), USERS) == before


def test_a_rollback_keeps_later_checkins_and_erasures(history, retrained):
    secret = visit("gone", "secret", **at("Paris"))
    retrained.learn([secret])
    previous = stored(retrained.engine.save_trained_model())
    retrained.forget("gone")
    later = [visit("u1", "reuses a number", DAY), visit("new", "takes a new one", DAY)]
    retrained.learn(later)
    retrained.retrain()

    retrained.engine.adopt(previous)
    retrained.learn([secret])
    assert retrained.status()["model_version"] == 1
    assert_exact(retrained, history + later)
    saved = retrained.engine.save()
    reused = saved["poi_ids"].index("reuses a number")
    assert previous["bias"][reused] != 0
    assert saved["bias"][reused] == 0
