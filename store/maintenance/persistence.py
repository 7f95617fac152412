"""Has Redis write its files afresh after an erasure, since they keep what its memory has lost."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from flaneur.store.errors import DeploymentError, LeaseError, UnavailableError
from flaneur.store.head import Head
from flaneur.store.lease import Lease
from flaneur.store.store import Store

log = logging.getLogger(__name__)

LEAST_REST_SECONDS = 30.0
_REST = 10
"""No rewrite starts for this many times as long as the last one took."""
_REFUSED_REST_SECONDS = 3600.0
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")


class Rewriter:
    """Any ingest worker may ask. A lease that outlasts the rewrite bounds the rate for them all."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread: threading.Thread | None = None

    def step(self, head: Head) -> None:
        """Start a rewrite in the background, if one is due."""
        if head.rewrite_pending and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="rewrite", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        with suppress(LeaseError, UnavailableError), Lease(self._store, "rewriting") as lease:
            started = time.monotonic()
            try:
                self._rewrite()
            except UnavailableError as error:
                log.warning("could not rewrite Redis's files: %s", error)
            except DeploymentError as error:
                log.warning("erased users stay in Redis's files until it rewrites them: %s", error)
                lease.rest = _REFUSED_REST_SECONDS
                return
            lease.rest = max(LEAST_REST_SECONDS, _REST * (time.monotonic() - started))

    def _rewrite(self) -> None:
        cleared = self._store.head().last_cleared
        with self._store.server() as server:
            # A rewrite that is under way may have started before the erasure.
            before = _once_idle(server)
            if before["aof_enabled"]:
                server.bgrewriteaof()
                _confirm(before, _once_idle(server), "aof_last_bgrewrite_status")
            if server.config_get("save").get("save"):
                server.bgsave()
                _confirm(before, _once_idle(server), "rdb_last_bgsave_status")
        self._store.note("rewritten", cleared)
        log.info("Redis has rewritten its files without the erased users")


def _once_idle(server: Any) -> dict[str, Any]:
    while True:
        info = server.info("server", "persistence")
        if "aof_enabled" not in info:
            raise DeploymentError("Redis does not say what it keeps on disk")
        if not any(map(info.get, _BUSY)):
            return info
        time.sleep(0.1)


def _confirm(before: dict[str, Any], after: dict[str, Any], status: str) -> None:
    if after.get("run_id") != before.get("run_id"):
        raise UnavailableError("Redis restarted meanwhile")
    if after.get(status) == "err":
        raise UnavailableError("the rewrite failed; Redis's disk may be full")
