"""Writing to the store as an ingest worker does, without Kafka."""

import time

from flaneur.models.events.intake import read_checkins
from flaneur.store import snapshots
from flaneur.store.replica import Replica
from flaneur.store.writer import Writer
from tests.support.topics import encoded

START = 1_700_000_000


def checkin(user="ann", place="cafe", at=0, **fields):
    """A small `at` counts seconds from `START`."""
    at = START + at if isinstance(at, int) and 0 <= at < 10**8 else at
    where = {"lat": 48.85, "lon": 2.35, "category": "Café"}
    return {"user_id": user, "poi_id": place, "timestamp": at} | where | fields


def forget(user):
    return {"type": "forget", "user_id": user}


def new_writer(store):
    return Writer(Replica(store))


def write(writer, messages, moves=()):
    received = [time.time_ns() // 10**6] * len(messages)
    pieces, refusals = read_checkins([encoded(each) for each in messages], received)
    assert not refusals
    for work, _ in pieces:
        writer.write(work, moves)


def compact_and_trim(replica):
    snapshots.install(replica.store, replica.snapshot())
    replica.store.run("trim", 0)


def dump(store):
    """Every key of the namespace, as Redis serialises it for a backup."""
    with store.connection() as client:
        return {key: client.dump(key) for key in client.scan_iter(store.key("*"))}


def restore(store, backup):
    """Puts the namespace back in one step, as loading a backup does."""
    with store.connection() as client, client.pipeline() as together:
        for key in dump(store):
            together.delete(key)
        for key, value in backup.items():
            together.restore(key, 0, value)
        together.execute()
