"""Everything a namespace knows, as messages that `publish` can send to another."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import orjson

from flaneur.batch.export_config import stored_config
from flaneur.batch.files.export import Manifest, write_export
from flaneur.store.replica import Replica
from flaneur.store.store import Store

Message = dict[str, Any]


def export(
    store: Store, folder: Path, progress: Callable[[int], None] = lambda _users: None
) -> Manifest:
    """Write a new export folder while ingest carries on. `progress` hears how many users are read.

    Each user appears once, as they were at one moment. Places and erasures are as of the end.
    """
    replica = Replica(store)

    # Generators, because the scan may reload the engine before these are read.
    def places() -> Iterator[Message]:
        yield from replica.engine.export_places()

    def erasures() -> Iterator[Message]:
        yield from replica.engine.export_erasures()

    checkins = _checkins(replica, folder, progress)
    return write_export(folder, checkins, places(), erasures(), stored_config(store))


def _checkins(replica: Replica, folder: Path, progress: Callable[[int], None]) -> Iterator[Message]:
    """Users are held back until the scan ends, so that one erased meanwhile can be left out."""
    erased_before = set(map(tuple, replica.engine.shared.markers))
    with tempfile.TemporaryFile(dir=folder) as spool:
        users = 0
        for page in replica.scan(reload=True):
            for user in zip(page.user_ids, page.records, page.archives, strict=True):
                checkins = list(replica.engine.export_checkins(*user))
                spool.write(orjson.dumps([user[0], checkins], option=orjson.OPT_APPEND_NEWLINE))
            users += len(page.user_ids)
            progress(users)

        markers = replica.engine.shared.markers
        erased = {marker[:2] for marker in set(map(tuple, markers)) - erased_before}
        spool.seek(0)
        for user_id, checkins in map(orjson.loads, spool):
            if tuple(markers.marker(user_id, 0, 0)[:2]) not in erased:
                yield from checkins
