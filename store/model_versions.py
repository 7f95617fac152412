"""What a retrain and a rollback need from the store. Hold the `Lease` throughout."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.engine import Engine
from flaneur.models.events.changes import Entry
from flaneur.models.storage import codec
from flaneur.models.users import visits
from flaneur.store import snapshots
from flaneur.store.lease import Lease
from flaneur.store.replica import Replica
from flaneur.store.store import Store


def stored_visits(replica: Replica, progress: Callable[[int], None] | None = None) -> Array:
    """Every visit, exactly as of the position at which this leaves the replica.

    Ingest carries on during the scan. The entries it writes meanwhile correct the earlier pages.
    """
    entries: list[Entry] = []
    pages = []
    users = 0
    replica.on_entry = entries.append
    try:
        for page in replica.scan():
            pages.append(visits.collect(page.records, page.archives))
            users += len(page.records)
            if progress:
                progress(users)
    finally:
        replica.on_entry = None
    scanned = np.concatenate(pages)
    pages.clear()
    return visits.reconcile(scanned, entries)


def publish(
    lease: Lease, replica: Replica, engine: Engine, previous: dict[str, Any] | None
) -> None:
    """Make an engine that stands at the replica's position the live one, in one step.

    It first learns what arrived since. `previous` replaces the model kept for rollback.
    """
    store = replica.store
    kept = snapshots.uploaded(store, codec.encode(previous)) if previous else nullcontext(False)
    with kept as blob:
        replica.engine = engine
        snapshot = replica.snapshot()
        swap = {
            "holder": lease.holder,
            "previous": blob,
            "version": engine.trained_model.version,
            "trained_at": engine.trained_model.trained_at or False,
        }
        snapshots.install(store, snapshot, swap)


def previous_model(store: Store) -> dict[str, Any] | None:
    """The model that the last retrain replaced, unless it has been restored already."""
    blob = store.head().previous
    return codec.decode(snapshots.download(store, "previous", blob)) if blob else None
