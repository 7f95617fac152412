"""Health as recent progress, and the watchdog that ends a worker which has stopped making any."""

import logging
import os
import threading
import time
from collections.abc import Mapping

from flaneur.store.head import Partition

log = logging.getLogger(__name__)

CHECKS = {
    "redis": "has not read from Redis",
    "kafka": "has not heard from Kafka",
    "group": "has not been in its consumer group",
    "progress": "has left waiting records unhandled",
}
_UNHEALTHY_SECONDS = 15.0
_STOP_SECONDS = 15.0


class Progress:
    """Tells a slow worker from one that has left a partition behind."""

    def __init__(self) -> None:
        self._reached: Mapping[Partition, int] = {}
        self._fetch: int | None = None
        self._served: set[Partition] = set()

    def made(
        self, reached: Mapping[Partition, int], lag: Mapping[Partition, int], fetch: int | None
    ) -> bool:
        """Whether every partition has moved or been empty since that was last so.

        A long fetch is worked through one partition at a time, so while the same `fetch` is in
        hand it is enough that any has moved.
        """
        moved = {at for at in lag if reached[at] != self._reached.get(at)}
        same_fetch = fetch is not None and fetch == self._fetch
        self._reached, self._fetch = reached, fetch
        self._served |= moved | {at for at, waiting in lag.items() if not waiting}
        if self._served >= lag.keys():
            self._served = set()
            return True
        return same_fetch and bool(moved)


class Health:
    """Each check must pass every so often. One that never has is a problem from the start."""

    def __init__(self, stall_timeout: float) -> None:
        self._stall_timeout = stall_timeout
        self._started = time.monotonic()
        self._passed: dict[str, float] = {}
        self._stop_by = float("inf")
        self._loading = True

    def passed(self, check: str) -> None:
        self._passed[check] = time.monotonic()

    def problems(self) -> list[str]:
        if self._loading:
            return ["is loading the engine, and compiling its kernels if this is the first start"]
        starting = [f"{text} yet" for check, text in CHECKS.items() if check not in self._passed]
        return starting or self._overdue(min(_UNHEALTHY_SECONDS, self._stall_timeout / 2))

    def watch(self) -> None:
        """Start the watchdog. It has its own thread, since the loop may be what is stuck."""
        self._started, self._loading = time.monotonic(), False
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def stopping(self) -> None:
        """From now on, the only thing to wait for is the end of the process."""
        self._stop_by = min(self._stop_by, time.monotonic() + _STOP_SECONDS)

    def _overdue(self, limit: float) -> list[str]:
        now = time.monotonic()
        ages = {check: now - self._passed.get(check, self._started) for check in CHECKS}
        return [f"{CHECKS[check]} for {age:.0f} s" for check, age in ages.items() if age > limit]

    def _watch(self) -> None:
        while True:
            time.sleep(0.5)
            if time.monotonic() > self._stop_by:
                log.critical("exiting: the worker could not stop cleanly")
                os._exit(1)
            if overdue := self._overdue(self._stall_timeout):
                log.critical("exiting: the worker %s", " and ".join(overdue))
                os._exit(1)
