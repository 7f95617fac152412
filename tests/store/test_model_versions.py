import time

import pytest

from flaneur.batch.generate import generate
from flaneur.models.training import retrain as training
from flaneur.store.errors import DivergedError, LeaseError
from flaneur.store.lease import Lease
from flaneur.store.model_versions import previous_model, publish, stored_visits
from flaneur.store.replica import Replica
from tests.support.exact import assert_holds_exactly
from tests.support.writing import checkin, compact_and_trim, dump, forget, restore, write


def trained(store):
    replica = Replica(store)
    outcome = training.retrain(replica.engine, stored_visits(replica), 1, time.time(), None)
    return replica, outcome.engine


def test_a_scan_under_writes_gives_the_visits_of_one_moment(store, writer):
    write(writer, [checkin(f"u{n}") for n in range(3000)])
    pages = []

    def write_more(users_done):
        pages.append(users_done)
        if len(pages) < 4:
            write(writer, [checkin(f"u{n}", at=len(pages)) for n in range(0, 3000, 10)])
            write(writer, [forget(f"u{n}") for n in range(len(pages), 3000, 10)])

    racing = stored_visits(Replica(store), write_more)
    assert len(pages) > 4
    assert sorted(racing.tolist()) == sorted(stored_visits(Replica(store)).tolist())


def test_a_published_model_keeps_what_arrived_during_its_training(settings, store, writer):
    checkins = generate(3000).checkins()
    write(writer, checkins[:1000])
    with Lease(store) as lease:
        replica, engine = trained(store)
        write(writer, checkins[1000:2000])
        compact_and_trim(writer.replica)
        publish(lease, replica, engine, previous=replica.engine.save_trained_model())
    writer.replica.read()
    assert writer.replica.superseded
    write(writer, checkins[2000:])
    assert writer.replica.engine.trained_model.version == store.head().version == 1
    assert_holds_exactly(settings, checkins)

    with Lease(store) as lease:
        replica = Replica(store)
        replica.engine.adopt(previous_model(store))
        publish(lease, replica, replica.engine, previous=None)
    assert (store.head().version, store.head().last_version) == (0, 1)
    assert previous_model(store) is None
    assert_holds_exactly(settings, checkins)


def test_a_fold_of_the_old_model_cannot_undo_a_retrain(store, writer):
    write(writer, [checkin()])
    with Lease(store) as lease:
        replica, engine = trained(store)
        old = Replica(store)
        publish(lease, replica, engine, previous=None)
    write(writer, [checkin("bob")])
    with pytest.raises(DivergedError):
        compact_and_trim(old)
    assert Replica(store).engine.trained_model.version == 1


def test_one_job_holds_the_lease_for_as_long_as_it_lives(store):
    with Lease(store, seconds=1):
        time.sleep(1.5)
        with pytest.raises(LeaseError), Lease(store):
            pass
    with Lease(store):
        pass


def test_a_job_whose_lease_lapsed_publishes_nothing(store, writer):
    write(writer, [checkin()])
    with Lease(store) as lapsed:
        replica, engine = trained(store)
        with store.connection() as client:
            client.delete(store.key("lease"))
        with Lease(store):
            before = dump(store)
            with pytest.raises(LeaseError, match="lapsed"):
                publish(lapsed, replica, engine, previous=engine.save_trained_model())
            assert dump(store) == before


def test_a_model_of_checkins_that_a_restore_undid_is_not_published(store, writer):
    with Lease(store) as lease:
        backup = dump(store)
        write(writer, [checkin()])
        replica, engine = trained(store)
        restore(store, backup)
        with pytest.raises(DivergedError):
            publish(lease, replica, engine, previous=None)
    assert store.head().version == 0
