"""Removes visits that are past the retention age, a few pages of users at a time."""

import time

from flaneur.models.events.changes import Expiry
from flaneur.store.writer import Writer

_PAGES_AT_ONCE = 4
_LONGEST_REST = 3600.0


class Sweeper:
    """Passes over all users, then rests for an hour, or a tenth of the retention if less."""

    def __init__(self, writer: Writer, retention_days: float) -> None:
        self._writer = writer
        self._rest = min(retention_days * 86_400 / 10, _LONGEST_REST)
        self._cursor = 0
        self._due_at = 0.0

    def step(self) -> None:
        replica = self._writer.replica
        for _ in range(_PAGES_AT_ONCE):
            if time.monotonic() < self._due_at:
                return
            page, now = replica.page(self._cursor), time.time()
            if expired := [page.user_ids[i] for i in replica.engine.expired(page.records, now)]:
                self._writer.write(Expiry(expired, replica.engine.horizon(now)))
            self._cursor = page.cursor
            if not page.cursor:
                self._due_at = time.monotonic() + self._rest
