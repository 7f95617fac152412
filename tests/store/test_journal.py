import logging
import time

import pytest

from flaneur.batch.generate import generate
from flaneur.store import config, snapshots
from flaneur.store.errors import DeploymentError, DivergedError
from flaneur.store.head import sequence
from flaneur.store.lease import Lease
from flaneur.store.maintenance.compaction import ERASURE_REST_SECONDS, Compactor
from flaneur.store.maintenance.retention import Sweeper, count_expired
from flaneur.store.replica import Replica
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.exact import assert_holds_exactly
from tests.support.writing import (
    checkin,
    compact_and_trim,
    dump,
    forget,
    new_writer,
    restore,
    write,
)


def test_a_follower_and_a_newcomer_hold_the_same_bytes_as_the_writer(store, writer):
    follower, checkins = Replica(store), generate(3000).checkins()
    write(writer, checkins[:2000])
    follower.read()
    compact_and_trim(writer.replica)
    for start in range(2000, 3000, 20):
        write(writer, checkins[start : start + 20])
    assert follower.snapshot() == writer.replica.snapshot() == Replica(store).snapshot()


def test_a_follower_notices_a_restore_even_once_the_journal_has_grown_back(store, writer):
    backup = dump(store)
    write(writer, [checkin("ann")])
    restore(store, backup)
    with pytest.raises(DivergedError):
        writer.replica.read()
    for user in ("bob", "cy", "di"):
        write(new_writer(store), [checkin(user, place=user)])
        with pytest.raises(DivergedError):
            writer.replica.read()
    writer.replica.reload()
    assert writer.replica.engine.place_count == 3


def test_a_follower_behind_the_trimmed_journal_must_reload(store, writer):
    follower = Replica(store)
    write(writer, [checkin(place="cafe")])
    compact_and_trim(writer.replica)
    write(writer, [checkin(place="park")])
    with pytest.raises(DivergedError):
        follower.read()
    follower.reload()
    assert follower.engine.place_count == 2


def test_an_older_snapshot_never_replaces_a_newer_one(store, writer):
    write(writer, [checkin(place="cafe")])
    older = writer.replica.snapshot()
    write(writer, [checkin(place="park")])
    snapshots.install(store, writer.replica.snapshot())
    before = dump(store)
    with pytest.raises(DivergedError):
        snapshots.install(store, older)
    assert dump(store) == before


def test_a_deleted_snapshot_is_reported_and_not_taken_for_an_empty_store(store, writer):
    write(writer, [checkin()])
    compact_and_trim(writer.replica)
    with store.connection() as client:
        client.delete(store.key("snapshot"))
    with pytest.raises(DeploymentError, match="restore a backup"):
        Replica(store)


def test_the_journal_is_kept_while_a_retrain_holds_the_lease(store, writer):
    with Lease(store):
        retrain = Replica(store)
        write(writer, [checkin()])
        compact_and_trim(writer.replica)
        retrain.read()
    assert retrain.engine.place_count == 1


def test_an_erased_user_soon_leaves_every_byte_that_a_backup_holds(own_store):
    with own_store.connection() as client:
        client.config_set("rdbcompression", "no")
    writer, secret = new_writer(own_store), checkin("secret-user", "secret-place", at=0x5ABCDEF1)
    traces = (b"secret", secret["timestamp"].to_bytes(4, "little"))

    def found():
        stored = b"".join(dump(own_store).values())
        if blob := own_store.head().snapshot:
            stored += snapshots.download(own_store, "snapshot", blob)
        return [trace in stored for trace in traces]

    write(writer, [secret])
    snapshots.install(own_store, writer.replica.snapshot())
    write(writer, [forget("secret-user")])
    assert own_store.head().erasure_pending and all(found())
    compactor = Compactor(writer.replica)

    def tended():
        compactor.step(own_store.head())
        writer.write(None)
        return not own_store.head().erasure_pending

    eventually(tended)
    assert not any(found())


def test_a_slow_load_outlasts_steady_compactions(store, writer):
    places = iter(range(100))

    def slowly(_replica):
        for _ in range(2):
            write(writer, [checkin(place=next(places))])
            compact_and_trim(writer.replica)

    slow = Replica(store, load=False)
    slow.reload(slowly)
    assert slow.engine.place_count == 4
    store.run("trim", 0)
    assert store.head().trimmed == sequence(store.head().base)


def test_a_run_of_erasures_shares_one_compaction_and_each_is_cleared_in_turn(store, writer):
    compactors = [Compactor(Replica(store)) for _ in range(2)]

    def step():
        for compactor in compactors:
            compactor.step(store.head())
        return store.head()

    write(writer, [forget("first")])
    first = eventually(lambda: step().snapshot)
    with store.connection() as client:
        eventually(lambda: client.pttl(store.key("compacting")) <= ERASURE_REST_SECONDS * 1000)
        assert client.persist(store.key("compacting"))  # The rest lasts until the test ends it.
        write(writer, [forget("second"), checkin(), forget("third")])
        head = eventually(lambda: (head := step()).trimmed and head)
        assert head.erasure_pending and head.erasure_since and head.rewrite_pending
        assert step().snapshot == first
        client.delete(store.key("compacting"))
    assert not eventually(lambda: not (head := step()).erasure_pending and head).erasure_since


def test_the_sweep_follows_the_namespaces_retention_and_counts_what_it_removes(settings, caplog):
    now, users = int(time.time()), [f"u{n}" for n in range(3000)]
    old = [checkin(user, "closed", at=now - 3 * 86_400) for user in users]
    recent = [checkin(user, "open", at=now - 3600) for user in users[::2]]
    write(new_writer(Store(settings)), old + recent)
    store = Store(settings.model_copy(update={"retention_days": 2}))
    writer = new_writer(store)
    sweeper = Sweeper(writer)
    sweeper.step()
    assert store.head().checkins == 4500, "it swept on one process's say"

    assert count_expired(writer.replica, 2) == 3000
    config.update(store, lambda _: {"retention_days": 2})
    writer.replica.reload()
    with caplog.at_level(logging.INFO):
        for _ in range(3):
            sweeper.step()
    assert (store.head().checkins, store.head().users, store.head().swept) == (1500, 1500, 3000)
    assert sum(getattr(line, "visits", 0) for line in caplog.records) == 3000
    assert_holds_exactly(settings, recent)
