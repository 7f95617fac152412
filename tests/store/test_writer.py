import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from flaneur.batch.generate import generate
from flaneur.models.events.changes import Declared
from flaneur.store.errors import DeploymentError, DivergedError, UnavailableError
from flaneur.store.head import Cursor
from flaneur.store.writer import FencedError, Move
from tests.support.exact import assert_holds_exactly, stored_state
from tests.support.writing import checkin, dump, forget, new_writer, restore, write

PARTITION = ("topic", 0)
FIRST = [Move(PARTITION, None, Cursor("id", 1))]


def before_commits(monkeypatch, writer, interfere, times=1):
    """Lets something happen between the writer's plan and its commit."""
    plan, turns = writer.replica.engine.plan, iter(range(times))

    def interrupted(*arguments):
        change = plan(*arguments)
        if not isinstance(change.entry, Declared) and (turn := next(turns, None)) is not None:
            interfere(turn)
        return change

    monkeypatch.setattr(writer.replica.engine, "plan", interrupted)


def test_a_redelivered_batch_is_fenced_and_writes_nothing(store, writer):
    write(writer, [checkin()], FIRST)
    before = dump(store)
    with pytest.raises(FencedError):
        write(new_writer(store), [checkin()], FIRST)
    assert dump(store) == before


def test_the_same_offset_in_a_recreated_topic_is_fenced(writer):
    write(writer, [checkin()], FIRST)
    with pytest.raises(FencedError):
        writer.write(None, [Move(PARTITION, Cursor("other", 1), Cursor("other", 2))])


def test_a_commit_sent_twice_takes_effect_once(monkeypatch, settings, store, writer):
    run = store.run
    monkeypatch.setattr(store, "run", lambda *call: (run(*call), run(*call))[1])
    with pytest.raises(FencedError):
        write(writer, [checkin()], FIRST)
    assert (store.head().checkins, store.head().duplicates) == (1, 0)
    assert_holds_exactly(settings, [checkin()])


def test_two_writers_of_one_user_lose_neither_visit(monkeypatch, settings, store, writer):
    mine, theirs = checkin(place="cafe"), checkin(place="park")
    before_commits(monkeypatch, writer, lambda _: write(new_writer(store), [theirs]))
    write(writer, [mine])
    assert store.head().users == 1
    assert_holds_exactly(settings, [mine, theirs])


def test_an_erasure_between_plan_and_commit_keeps_the_user_out(monkeypatch, store, writer):
    before_commits(monkeypatch, writer, lambda _: write(new_writer(store), [forget("ann")]))
    write(writer, [checkin("ann")])
    assert not store.has_user("ann")


def test_a_restore_between_plan_and_commit_is_refused(monkeypatch, store, writer):
    backup = dump(store)
    before_commits(monkeypatch, writer, lambda _: restore(store, backup))
    with pytest.raises(DivergedError):
        write(writer, [checkin()])
    assert dump(store) == backup


def test_a_writer_that_keeps_losing_gets_a_turn(monkeypatch, settings, store, writer):
    rival, turns = new_writer(store), []

    def compete(turn):
        turns.append(rival.replica.read().turn)
        if not turns[-1]:
            write(rival, [checkin(at=turn)])

    before_commits(monkeypatch, writer, compete, times=100)
    write(writer, [checkin(at=999)])
    assert [bool(turn) for turn in turns] == [False, False, True]
    assert rival.replica.read().turn is None


def test_racing_writers_of_shuffled_and_repeated_checkins_match_a_batch(settings, store):
    checkins = generate(6000, users=12, cities=2).checkins()
    stream = random.Random(1).sample(checkins * 2, 2 * len(checkins))

    def work(share):
        writer = new_writer(store)
        for start in range(0, len(share), 200):
            write(writer, share[start : start + 200])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [stream[i::3] for i in range(3)]))
    assert any(b":archive:" in key for key in dump(store))
    assert (store.head().checkins, store.head().duplicates) == (6000, 6000)
    assert_holds_exactly(settings, checkins)


def test_a_batch_may_hold_more_users_than_lua_can_unpack(monkeypatch, store, writer):
    users = [f"{{user}} {n}\r\n" for n in range(9000)]
    before_commits(monkeypatch, writer, lambda _: write(new_writer(store), [checkin(users[-1])]))
    write(writer, [checkin(user) for user in users])
    assert (store.head().users, store.head().duplicates) == (9000, 1)
    assert all(writer.replica.read(users).records)


def test_a_full_redis_refuses_whole_commits_and_still_reads(own_store):
    writer, checkins = new_writer(own_store), generate(20_000).checkins()
    with own_store.connection() as client:
        client.config_set("maxmemory", own_store.memory().used + 1_000_000)
    done = 0
    with pytest.raises(UnavailableError, match="is full"):
        while True:
            write(writer, checkins[done : done + 500])
            done += 500
    assert own_store.head().checkins == len(stored_state(own_store.settings)["visits"]) == done > 0
    with own_store.connection() as client:
        client.config_set("maxmemory", 0)
    write(writer, checkins[done:])
    assert_holds_exactly(own_store.settings, checkins)


def test_an_outage_is_reported_as_one_and_the_writer_carries_on(own_redis, own_store):
    writer = new_writer(own_store)
    own_redis.stop()
    with pytest.raises(UnavailableError, match="is not available"):
        write(writer, [checkin()])
    own_redis.start()
    write(writer, [checkin()])
    assert own_store.head().checkins == 1


def test_a_redis_that_evicts_is_refused(own_store):
    own_store.check()
    with own_store.connection() as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(DeploymentError, match=r"allkeys-lru.*noeviction"):
        own_store.check()
