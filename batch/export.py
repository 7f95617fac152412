"""Everything a namespace knows, as messages that `publish` can send to another."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import orjson

from flaneur.batch.export_config import stored_config
from flaneur.batch.files.export import Manifest, write_export
from flaneur.models.users.activity import Activity
from flaneur.models.users.merges import read_links, read_owner
from flaneur.store.replica import Replica
from flaneur.store.store import Store

Message = dict[str, Any]


def export(
    store: Store, folder: Path, progress: Callable[[int], None] = lambda _users: None
) -> Manifest:
    """Write a new export folder while ingest carries on. `progress` hears how many users are read.

    Each user appears as they were at one moment. Places and erasures are as of the end.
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
        for user in _users(replica, progress):
            checkins = list(replica.engine.export_checkins(*user))
            spool.write(orjson.dumps([user[0], checkins], option=orjson.OPT_APPEND_NEWLINE))

        markers = replica.engine.shared.markers
        erased = {marker[:2] for marker in set(map(tuple, markers)) - erased_before}
        spool.seek(0)
        for user_id, checkins in map(orjson.loads, spool):
            if tuple(markers.marker(user_id, 0, 0)[:2]) not in erased:
                yield from checkins


def _users(
    replica: Replica, progress: Callable[[int], None]
) -> Iterator[tuple[str, bytes, bytes | None]]:
    """Every user's id, record and archive.

    A merge during the scan can move events to a user who has been read already, so that user is
    read again. A restore counts what then appears twice as duplicates.
    """
    merged, covered, users = set(), set[str](), 0
    for page in replica.scan(reload=True):
        for user_id, record, archive in zip(
            page.user_ids, page.records, page.archives, strict=True
        ):
            activity = Activity(record)
            if read_owner(activity):
                merged.add(user_id)
            else:
                covered.update(read_links(activity, user_id))
                yield user_id, record, archive
        users += len(page.user_ids)
        progress(users)
    for user_id in merged:
        if user_id not in covered:
            [owner_id], [found], archives, _ = replica.read([user_id], archives=True)
            if found:
                covered.update(read_links(Activity(found), owner_id))
                yield owner_id, found, archives[owner_id]
