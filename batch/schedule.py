"""When the retrain is due."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NoReturn
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from croniter import croniter

from flaneur.store.errors import UnavailableError
from flaneur.store.store import Store

_POLL_SECONDS = 30
_RETRY_SECONDS = 15 * 60

_log = logging.getLogger(__name__)


class ScheduleError(ValueError):
    """A cron expression or a time zone that cannot be used."""


@dataclass(frozen=True)
class Schedule:
    """A cron expression, read on the wall clocks of a time zone, or else of this machine."""

    cron: str
    zone: ZoneInfo | None

    @classmethod
    def parse(cls, cron: str, zone: str | None) -> "Schedule":
        """Raises ScheduleError, also for a date that never comes."""
        try:
            time_zone = ZoneInfo(zone) if zone else None
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ScheduleError(f"{zone!r} is not a time zone such as Europe/Paris") from error
        try:
            croniter(cron).get_next()
        except ValueError as error:
            raise ScheduleError(f"{cron!r} is not a cron schedule such as '0 3 * * *'") from error
        return cls(cron, time_zone)

    def after(self, moment: float) -> datetime:
        """The first scheduled time after an epoch second.

        A time that the clocks skip comes an hour later, and one that they repeat comes once.
        """
        # croniter is an hour out on the days the clocks change, so it never sees the zone.
        times = croniter(self.cron, datetime.fromtimestamp(moment, self.zone).replace(tzinfo=None))
        while True:
            due = times.get_next(datetime).replace(tzinfo=self.zone).timestamp()
            if due > moment:
                return datetime.fromtimestamp(due, UTC).astimezone(self.zone)


def next_due(schedule: Schedule, store: Store) -> datetime:
    """When the next retrain should start. A time in the past is a night that was missed."""
    if (satisfied := store.scheduled()) is None:
        # Without this mark, a namespace whose scheduler is never up at night would never retrain.
        store.set_scheduled(satisfied := time.time())
    return schedule.after(satisfied)


def keep_schedule(schedule: Schedule, store: Store, retrain: Callable[[], object]) -> NoReturn:
    """Call `retrain` whenever it is due, and again later if that leaves it due.

    However many times were missed, one run makes them up.
    """
    announced = tried = None
    while True:
        try:
            due = next_due(schedule, store)
        except UnavailableError as error:
            _log.warning("cannot tell whether a retrain is due: %s", error)
            time.sleep(_POLL_SECONDS)
            continue
        if due != announced:
            _log.info("the next retrain is due at %s", due.isoformat(" ", "seconds"))
            announced, tried = due, None
        start = due.timestamp() if tried is None else tried + _RETRY_SECONDS
        if (wait := start - time.time()) > 0:
            # In short naps, because the time that a machine is suspended does not count as sleep.
            time.sleep(min(wait, _POLL_SECONDS))
        else:
            retrain()
            tried = time.time()
