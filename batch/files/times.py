"""Turns a column of times into ISO 8601 or epoch numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from flaneur.batch.files import cells
from flaneur.batch.files.dates import needs_order, readings, settle_order
from flaneur.batch.files.options import DateOrder, FileError, ReadOptions
from flaneur.models.messages.times import expand_compact

_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)"
_ISO_COLUMN = re.compile(f"(?:{_ISO}\n)*+", re.ASCII)
_CLOCK = re.compile(
    r"T?(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?"
    r"\s*(Z\b|UTC|GMT)?\s*(?:([+-])(\d\d?)(?::?(\d\d))?\b(?: UTC)?)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(\d+)([.,]\d+)?")
_UNREADABLE = "is not a date and time that Flaneur can read, such as 2012-04-03T14:00:09-04:00"

Cells = Iterable[tuple[int, Any]]


class Times:
    """Reads one file's timestamps, which share a date order."""

    def __init__(self, options: ReadOptions, whole_file: Callable[[], Cells] | None) -> None:
        """`whole_file` gives every (line, timestamp), if the file can be read a second time."""
        self._order: DateOrder | None = options.date_order
        self._whole_file = whole_file
        self._at_hand: Cells = ()
        self._settled = False
        try:
            self._zone = ZoneInfo(options.timezone) if options.timezone else None
        except (KeyError, ValueError, OSError):
            raise FileError(
                f"--timezone: {options.timezone!r} is not a zone, such as UTC or Europe/Paris"
            ) from None

    def convert(
        self, column: Sequence[Any], lines: Sequence[int], utc: bool, faults: cells.Faults
    ) -> Sequence[Any]:
        """The column as the topic wants it. `utc` says that its name promises UTC."""
        if set(map(type, column)) == {str} and _ISO_COLUMN.fullmatch("\n".join(column) + "\n"):
            return column
        self._at_hand = list(zip(lines, column, strict=True))
        self._settled &= self._whole_file is not None
        zone = self._zone or (UTC if utc else None)

        def read(cell: Any) -> Any:
            moment = self._moment(cells.present(cell))
            if zone and isinstance(moment, datetime) and moment.tzinfo is None:
                return moment.replace(tzinfo=zone)
            return moment

        return cells.convert(column, read, faults)

    def _moment(self, cell: Any) -> Any:
        if type(cell) is date:
            return datetime(cell.year, cell.month, cell.day)
        if type(cell) not in (str, int, float, Decimal):
            return cell
        text = expand_compact(str(cell)) or str(cell)
        if number := _NUMBER.fullmatch(text):
            return _epoch(number[1])
        day, clock = _part(text)
        if (found := readings(day).get(self._order_for(day))) is None:
            wrong_order = readings(day) and self._order
            raise ValueError(
                f"is not a date in {self._order} order" if wrong_order else _UNREADABLE
            )
        try:
            return datetime.fromisoformat(f"{found}T{_iso_clock(clock) if clock else '00:00'}")
        except ValueError:
            raise ValueError(_UNREADABLE) from None

    def _order_for(self, day: str) -> DateOrder:
        if self._order is None and not self._settled and needs_order(day):
            evidence = self._whole_file() if self._whole_file else self._at_hand
            texts = ((line, _part(cell)[0]) for line, cell in evidence if isinstance(cell, str))
            self._order, self._settled = settle_order(texts), True
        return self._order or next(iter(readings(day)), "ymd")


def join_date(dates: Sequence[Any], times: Sequence[Any]) -> list[Any]:
    """Puts its date before each bare time of day."""
    return [
        f"{day} {time}" if time is not None and not _part(str(time))[0] else time
        for day, time in zip(dates, map(cells.present, times), strict=True)
    ]


def _part(text: str) -> tuple[str, re.Match[str] | None]:
    """Parts the date from the time of day, which may stand in the middle of it."""
    clock = _CLOCK.search(text)
    day = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    return day.strip(" ,")[:64], clock


def _iso_clock(clock: re.Match[str]) -> str:
    hour, minute, second, half, utc, sign, hours, minutes = clock.groups()
    if half and int(hour) <= 12:
        hour = str(int(hour) % 12 + (12 if half in "pP" else 0))
    offset = f"{sign}{hours:0>2}:{minutes or '00'}" if sign else "Z" if utc else ""
    return f"{hour:0>2}:{minute}:{second or '00'}{offset}"


def _epoch(digits: str) -> int:
    """Whole seconds, from seconds down to nanoseconds. Other sizes are something else."""
    if len(digits) not in (9, 10, 13, 16, 19):
        raise ValueError(
            "is a number of the wrong size for epoch seconds or milliseconds; "
            "if it is a spreadsheet's day number, format the column as a date"
        )
    return int(digits[:10])
