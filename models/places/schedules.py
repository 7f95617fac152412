"""OpenStreetMap's opening hours, read by `opening-hours-py`. Times are local epoch seconds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from opening_hours import OpeningHours, State, UnknownCountryError  # type: ignore[attr-defined]

from flaneur.models.geo import timezones
from flaneur.models.units import DAY

WEEK = 7 * DAY
A_MONDAY = 19_730 * DAY
LOOK_AHEAD = 400 * DAY
"""A place that is open for this long is said never to shut."""

_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_COMMENT = re.compile('"[^"]*"')
_SUN = re.compile("sunrise|sunset|dawn|dusk", re.IGNORECASE)
_WEEKLY = re.compile(
    r"(?:24/7|\d\d:\d\d|Mo|Tu|We|Th|Fr|Sa|Su|PH|open|closed|unknown|[-,;|+ ])*", re.ASCII
)


class Schedule(NamedTuple):
    """Opening hours, with all that their meaning depends on."""

    text: str
    zone: int
    country: str
    position: tuple[float, float] | None
    """Only for hours that follow the sun."""


class Week(NamedTuple):
    """What a schedule does in a week with no public holiday."""

    changes: list[int] | None
    """The minutes after Monday's midnight at which it opens and shuts in turn, or None if weeks
    differ."""
    has_holidays: bool


def schedule_at(text: str, zone: int, country: str, lat: float, lon: float) -> Schedule:
    position = (round(lat, 1), round(lon, 1)) if _SUN.search(text) else None
    return Schedule(text, zone, country, position)


def read_week(text: str) -> Week | None:
    """None if the text cannot be parsed, or is only a comment."""
    if not _COMMENT.sub("", text).strip():
        return None
    with _giving_up():
        hours = OpeningHours(text)
        rules = _COMMENT.sub("", str(hours))
        spans = _open_spans(hours, A_MONDAY, A_MONDAY + WEEK)
        changes = [(second - A_MONDAY) // 60 for span in spans for second in span]
        return Week(changes if _WEEKLY.fullmatch(rules) else None, "PH" in rules)
    return None


def state_at(schedule: Schedule, local: int) -> tuple[bool, int, int]:
    """Whether it is open, and a span around this time in which that stays so.

    An open span ends when the place shuts, or else past `LOOK_AHEAD`. So it does on a date that
    the library fails on, since the place is not known to be shut.
    """
    with _giving_up():
        return _state_at(_parsed(schedule), local)
    return True, local, local + LOOK_AHEAD + DAY


def _state_at(hours: OpeningHours, local: int) -> tuple[bool, int, int]:
    shut_since = local - DAY
    for start, end in _open_spans(hours, shut_since, local + 2 * DAY):
        if local < start:
            return False, shut_since, start
        if local < end:
            if end == local + 2 * DAY:
                _, end = next(_open_spans(hours, local, local + LOOK_AHEAD + DAY))
            return True, start, end
        shut_since = end
    return False, shut_since, local + 2 * DAY


def next_holiday(country: str, local: int, within: int) -> int:
    """The start of the first public holiday from this time on, or the end of the search."""
    holidays = _holidays(country)
    spans = _open_spans(holidays, local, local + within) if holidays else iter(())
    return next((start for start, _ in spans), local + within)


@contextmanager
def _giving_up() -> Iterator[None]:
    """Suppress what the library raises on odd hours. A panic in its Rust is no `Exception`."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        return


@cache
def _holidays(country: str) -> OpeningHours | None:
    try:
        return OpeningHours("PH", country=country)
    except UnknownCountryError:
        return None


@lru_cache(2048)
def _parsed(schedule: Schedule) -> OpeningHours:
    text, zone, country, position = schedule
    return OpeningHours(
        text,
        timezone=ZoneInfo(timezones.zone_name(zone)) if position else None,
        country=country if _holidays(country) else None,
        coords=position,
        auto_country=False,
    )


def _open_spans(hours: OpeningHours, start: int, end: int) -> Iterator[tuple[int, int]]:
    """When it is not shut. The library splits a span where only its comment changes."""
    # It takes hours that end in a fallback such as `|| off` to stay as the first day leaves them.
    midnights = range(start - start % DAY + DAY, end, DAY) if "||" in str(hours) else ()
    stretches = pairwise(_EPOCH + second * _SECOND for second in chain([start], midnights, [end]))
    since = None
    for begins, _, state, _ in chain.from_iterable(hours.intervals(*each) for each in stretches):
        if (state == State.CLOSED) != (since is None):
            second = (begins.replace(tzinfo=None) - _EPOCH) // _SECOND
            if since is not None:
                yield since, second
            since = second if since is None else None
    if since is not None:
        yield since, end
