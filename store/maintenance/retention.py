"""Removes visits that are past the namespace's retention, a few pages of users at a time."""

import logging
import time

from flaneur.models.events.changes import Expiry
from flaneur.models.units import DAY
from flaneur.models.users import visits
from flaneur.store.replica import Replica
from flaneur.store.writer import Writer

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 4
_LONGEST_REST = 3600.0


def count_expired(replica: Replica, days: float) -> int:
    """How many stored visits a retention of this many days would remove now."""
    horizon = time.time() - days * DAY
    return sum(
        int((visits.collect(page.records, page.archives)["time"] < horizon).sum())
        for page in replica.scan(reload=True)
    )


class Sweeper:
    """Passes over all users, then rests for an hour, or a tenth of the retention if less."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._days: float | None = None
        self._cursor = 0
        self._due_at = 0.0

    def step(self) -> None:
        replica = self._writer.replica
        if (days := replica.engine.shared.settings.retention_days) != self._days:
            self._days, self._cursor, self._due_at = days, 0, 0.0
        if not days or time.monotonic() < self._due_at:
            return
        before = replica.store.head().swept
        for _ in range(_PAGES_AT_ONCE):
            page, now = replica.page(self._cursor), time.time()
            if replica.superseded:  # The retention may be what has changed.
                break
            if expired := [page.user_ids[i] for i in replica.engine.expired(page.records, now)]:
                self._writer.write(Expiry(expired, replica.engine.horizon(now)))
            self._cursor = page.cursor
            if not page.cursor:
                self._due_at = time.monotonic() + min(days * DAY / 10, _LONGEST_REST)
                break
        if swept := replica.store.head().swept - before:
            log.info("swept expired visits", extra={"visits": swept, "retention_days": days})
