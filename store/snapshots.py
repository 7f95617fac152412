"""Large values, moved in compressed chunks so that no single command holds Redis up.

A blob is named "<random id>/<number of chunks>". It is uploaded to a key that expires, and
`install.lua` renames it into place, so a killed writer leaves nothing behind.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import cramjam
import orjson

from flaneur.store.errors import DivergedError, LeaseError, UnavailableError
from flaneur.store.head import FORMAT
from flaneur.store.store import Store

_CHUNK_BYTES = 1 << 20
_UPLOAD_SECONDS = 120


class Snapshot(NamedTuple):
    """An encoded engine, and where in the journal it stood."""

    data: bytes
    position: str
    lineage: str
    written: int


@contextmanager
def uploaded(store: Store, data: bytes) -> Iterator[str]:
    """Upload a blob and give its name. It is deleted afterwards unless it was installed."""
    blob_id = secrets.token_hex(8)
    key = store.key(f"upload:{blob_id}")
    starts = range(0, len(data), _CHUNK_BYTES)
    try:
        for number, start in enumerate(starts):
            chunk = cramjam.zstd.compress(data[start : start + _CHUNK_BYTES], level=1)
            store.run("upload", blob_id, number, bytes(chunk), _UPLOAD_SECONDS)
        yield f"{blob_id}/{len(starts)}"
    finally:
        with suppress(UnavailableError), store.connection() as client:
            client.unlink(key)


def download(store: Store, name: str, blob: str) -> bytearray:
    """The blob installed under a name. Raises `DivergedError` if another has replaced it."""
    blob_id, _, count = blob.partition("/")
    with store.connection() as client:
        chunks = [client.hget(store.key(name), f"{blob_id}/{n}") for n in range(int(count))]
    if None in chunks:
        raise DivergedError
    data = bytearray()
    for chunk in chunks:
        data += memoryview(cramjam.zstd.decompress(chunk))
    return data


def install(store: Store, snapshot: Snapshot, swap: dict[str, Any] | None = None) -> None:
    """Replace the stored snapshot in one step, or raise and leave it as it was."""
    with uploaded(store, snapshot.data) as blob:
        terms = {
            "snapshot": blob,
            "format": FORMAT,
            "position": snapshot.position,
            "lineage": snapshot.lineage,
            "written": str(snapshot.written),
            "bytes": str(len(snapshot.data)),
            "swap": swap or False,
        }
        outcome = store.run("install", orjson.dumps(terms))
    if outcome == b"lapsed":
        raise LeaseError("this job's lease lapsed before it finished, so nothing was changed")
    if outcome == b"stale":
        raise DivergedError
