import pytest

from flaneur.streams.kafka.topics import ensure_topics
from tests.support.topics import send
from tests.support.workers import joined, settled
from tests.support.writing import checkin, forget

pytestmark = pytest.mark.long


def test_the_watchdog_spares_a_worker_in_a_backlog_thick_with_erasures(flaneur, settings):
    ensure_topics(settings)
    for partition in range(4):
        records = []
        for user in (f"{partition} {n}" for n in range(1000)):
            records += [*(checkin(user, at=n) for n in range(9)), forget(user)]
        send(settings, "checkins", records, partition=partition)
    worker = joined(flaneur.start("ingest", stall_timeout=10))
    assert settled(settings).items() >= {"checkins": 0, "forgotten": 4000}.items()
    assert worker.stop() == 0
