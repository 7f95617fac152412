"""Folds the journal into the snapshot, so that Redis's memory follows the data, not the uptime."""

import logging
import threading
import time
from contextlib import ExitStack

from flaneur.store import snapshots
from flaneur.store.errors import DeploymentError, DivergedError, LeaseError
from flaneur.store.head import Head, sequence
from flaneur.store.lease import Lease
from flaneur.store.replica import Replica

log = logging.getLogger(__name__)

GRACE_SECONDS = 2.0
"""How long folded entries stay, so that followers can read them instead of reloading."""
_REST = 4
"""A worker rests this many times as long as its last fold took."""


class Compactor:
    """Any ingest worker may fold. A lease spares the others the same work."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._store = replica.store
        self._upload: threading.Thread | None = None
        self._rested_at = 0.0

    def tend(self) -> None:
        """Do what is due. Only the copy of the engine is made on the caller's thread."""
        head = self._store.head()
        if head.trimmed < sequence(head.base):
            self._store.run("trim", GRACE_SECONDS)
        elif self._is_due(head) and self._is_free():
            self._fold()

    def _is_due(self, head: Head) -> bool:
        limit = max(self._store.settings.journal_mb * 2**20, head.snapshot_bytes / 2)
        return head.erasure_pending or head.written - head.folded > limit

    def _is_free(self) -> bool:
        busy = self._upload is not None and self._upload.is_alive()
        return not busy and time.monotonic() >= self._rested_at

    def _fold(self) -> None:
        started = time.monotonic()
        with ExitStack() as stack:
            try:
                stack.enter_context(Lease(self._store, "folding"))
            except LeaseError:
                return
            snapshot = self._replica.snapshot()
            self._upload = threading.Thread(
                target=self._install, args=(snapshot, stack.pop_all(), started), daemon=True
            )
            self._upload.start()

    def _install(self, snapshot: snapshots.Snapshot, lease: ExitStack, started: float) -> None:
        with lease:
            try:
                snapshots.install(self._store, snapshot)
            except DivergedError:
                log.info("dropped a snapshot that was overtaken")
            except DeploymentError as error:
                log.warning("could not fold the journal: %s", error)
            else:
                log.info("folded the journal", extra={"snapshot_bytes": len(snapshot.data)})
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - started)
