"""Health as recent progress, and the watchdog that ends a worker which has stopped making any."""

import logging
import os
import threading
import time

log = logging.getLogger(__name__)

CHECKS = {
    "redis": "has not read from Redis",
    "kafka": "has not heard from Kafka",
    "group": "has not been in its consumer group",
    "progress": "has left waiting records unhandled",
}
_UNHEALTHY_SECONDS = 15.0
_STOP_SECONDS = 15.0


class Health:
    """Each check must pass every so often. One that never has is a problem from the start."""

    def __init__(self, stall_timeout: float) -> None:
        self._stall_timeout = stall_timeout
        self._started = time.monotonic()
        self._passed: dict[str, float] = {}
        self._stop_by = float("inf")

    def passed(self, check: str) -> None:
        self._passed[check] = time.monotonic()

    def problems(self) -> list[str]:
        starting = [f"{text} yet" for check, text in CHECKS.items() if check not in self._passed]
        return starting or self._overdue(min(_UNHEALTHY_SECONDS, self._stall_timeout / 2))

    def watch(self) -> None:
        """Start the watchdog. It has its own thread, since the loop may be what is stuck."""
        self._started = time.monotonic()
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
