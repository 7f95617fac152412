"""Replaces the journal with a snapshot, so that Redis's memory follows the data, not the uptime."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from flaneur.store import snapshots
from flaneur.store.errors import DeploymentError, DivergedError, LeaseError
from flaneur.store.head import Head, sequence
from flaneur.store.lease import Lease
from flaneur.store.replica import Replica

log = logging.getLogger(__name__)

GRACE_SECONDS = 2.0
"""How long compacted entries stay, so that followers can read them instead of reloading."""
ERASURE_REST_SECONDS = 5.0
"""The least rest after a compaction for an erasure, so that a run of erasures shares the next."""
_REST = 4
"""No compaction starts for this many times as long as the last one took."""


class Compactor:
    """Any ingest worker may compact. A lease that outlasts the work bounds the rate for them all.

    A small engine is copied on the caller's thread, in milliseconds. For one past
    `compact_apart_mb`, `apart` is called in the background to do it in another process.
    """

    def __init__(self, replica: Replica, apart: Callable[[], None] | None = None) -> None:
        self._replica = replica
        self._store = replica.store
        self._apart = apart
        self._thread: threading.Thread | None = None

    def step(self, head: Head) -> None:
        """Do what is due."""
        untrimmed = head.trimmed < sequence(head.base)
        if untrimmed or (head.erasure_pending and not head.erasure_since):
            self._store.run("trim", GRACE_SECONDS)
        if not untrimmed and self._is_due(head) and not (self._thread and self._thread.is_alive()):
            self._start(head)

    def _is_due(self, head: Head) -> bool:
        limit = max(self._store.settings.journal_mb * 2**20, head.snapshot_bytes / 2)
        return head.erasure_pending or head.written - head.compacted > limit

    def _start(self, head: Head) -> None:
        started = time.monotonic()
        with ExitStack() as stack:
            try:
                lease = stack.enter_context(Lease(self._store, "compacting"))
            except LeaseError:
                return
            lease.rest = ERASURE_REST_SECONDS * head.erasure_pending
            if self._apart and head.snapshot_bytes >= self._store.settings.compact_apart_mb * 2**20:
                work = self._apart
            else:
                work = partial(snapshots.install, self._store, self._replica.snapshot())
            self._thread = threading.Thread(
                target=_finish, args=(work, lease, stack.pop_all(), started), daemon=True
            )
            self._thread.start()


def _finish(work: Callable[[], None], lease: Lease, held: ExitStack, started: float) -> None:
    with held:
        try:
            work()
        except DivergedError:
            log.info("dropped a snapshot that was overtaken")
        except DeploymentError as error:
            log.warning("could not compact the journal: %s", error)
        else:
            seconds = round(time.monotonic() - started, 2)
            log.info("compacted the journal", extra={"seconds": seconds})
        lease.rest = max(lease.rest, _REST * (time.monotonic() - started))
