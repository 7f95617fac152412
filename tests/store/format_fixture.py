"""A small namespace as a release stored it, which every later release must open.

`python -m tests.store.format_fixture` writes the file for the current format. Run it when the
format number rises, and keep the older files.
"""

import base64
import json
import lzma
import tempfile
import time
from pathlib import Path

from flaneur.local.redis import LocalRedis
from flaneur.models.events.intake import read_places
from flaneur.models.training import retrain as training
from flaneur.store.head import FORMAT, Cursor
from flaneur.store.lease import Lease
from flaneur.store.model_versions import publish, stored_visits
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.store.writer import Move
from tests.support.writing import checkin, forget, new_writer, write

FOLDER = Path(__file__).with_name("formats")


def visits(user, count, start):
    return [
        checkin(
            user, f"p{n % 7}", start + 5000 * n, lat=48.85 + n % 7 / 100, category=f"c{n % 7 % 3}"
        )
        for n in range(count)
    ]


IN_SNAPSHOT = visits("heavy", 600, 1_600_000_000) + visits("light", 3, 1_600_000_007)
IN_JOURNAL = [*visits("late", 2, 1_700_000_000), checkin("late", "new", category="c0")]
ERASED = visits("erased early", 2, 1_500_000_000) + visits("erased late", 2, 1_500_000_001)


def fill(store):
    """A snapshot, a previous generation, an archive, and every kind of journal entry."""
    writer = new_writer(store)
    write(writer, [*IN_SNAPSHOT, *ERASED, forget("erased early")])
    with Lease(store) as lease:
        replica = Replica(store)
        outcome = training.retrain(replica.engine, stored_visits(replica), 1, time.time(), None)
        publish(lease, replica, outcome.engine, replica.engine.save_trained_model())
    store.run("trim", 0)
    write(writer, [*IN_JOURNAL, forget("erased late")])
    [(edits, _)], _ = read_places([b'{"poi_id": "p6", "name": "Named"}'])
    writer.write(edits, [Move(("topic", 0), None, Cursor("id", 9))])


def commands(store):
    """What recreates the keys on any version of Redis, which its own dumps would not."""
    with store.connection() as client:
        for key in sorted(client.scan_iter(store.key("*"))):
            name = key.partition(b":")[2]
            match client.type(key):
                case b"string":
                    yield b"SET", name, client.get(key)
                case b"hash":
                    yield b"HSET", name, *sum(client.hgetall(key).items(), ())
                case _:
                    for position, fields in client.xrange(key):
                        yield b"XADD", name, position, *sum(fields.items(), ())


def load(store, file):
    with store.connection() as client:
        for command in json.loads(lzma.decompress(file.read_bytes())):
            verb, name, *arguments = map(base64.b64decode, command)
            client.execute_command(verb.decode(), store.key(name.decode()), *arguments)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, LocalRedis(Path(folder)) as redis:
        store = Store(Settings(redis=redis.url))
        fill(store)
        text = json.dumps([[base64.b64encode(w).decode() for w in c] for c in commands(store)])
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{FORMAT}.json.xz").write_bytes(lzma.compress(text.encode()))
