"""When the retrain is due."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from croniter import croniter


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
