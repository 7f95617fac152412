"""A catalogue's hours, as OpenStreetMap's `opening_hours`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any

from flaneur.batch.files.cells import present, text
from flaneur.batch.files.lists import structure
from flaneur.models.limits import MAX_TEXT_LENGTH

_DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
_CLOCK = re.compile(r"(\d\d)(\d\d)\b|(\d\d?)(?::(\d\d?))?(?::\d\d)?\s*(?:([ap])\.?m)?", re.I | re.A)
_LONG_DAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b", re.IGNORECASE)
_MISSING_SPACE = re.compile(r"(\d ?,|off,)(?=[A-Z])|(Mo|Tu|We|Th|Fr|Sa|Su)(?=\d)")
_ALL_DAY = "00:00-24:00"


def read_hours(cell: Any) -> str | None:
    """From text, or from an object of days, in which a day that is left out is a day off."""
    given = structure(text(cell))
    if given is None:
        return None
    if isinstance(given, str):
        return _valid(given)
    if not isinstance(given, Mapping):
        raise ValueError("must be text, or an object with the hours of each day")
    week = dict.fromkeys(_DAYS, "")
    for day, spans in given.items():
        if (name := str(day)[:2].title()) not in week:
            raise ValueError("names something other than a day of the week")
        week[name] = _spans(spans)
    rules = []
    for spans, run in groupby(_DAYS, week.__getitem__):
        first, *later = run
        if spans:
            rules.append(f"{first}-{later[-1]} {spans}" if later else f"{first} {spans}")
    # After a semicolon, a day's rule would cancel what runs on past midnight from the day before.
    return _valid(", ".join(rules)) if rules else None


@lru_cache(maxsize=4096)
def _valid(hours: str) -> str:
    """The text, with the slips that have one meaning mended if it does not parse as it is."""
    from opening_hours import validate

    if len(hours) <= MAX_TEXT_LENGTH:
        mended = _LONG_DAY.sub(lambda day: day[0][:2].title(), hours).replace("–", "-")
        for spelling in (hours, _MISSING_SPACE.sub(r"\1\2 ", mended)):
            if len(spelling) <= MAX_TEXT_LENGTH and validate(spelling):
                return spelling
    raise ValueError("is not in the syntax of opening_hours")


def _spans(day: Any) -> str:
    """From `8:0-18:30`, `11am-2pm, 5pm-10pm`, `[["0800", "1830"]]` or an open and a close."""
    if isinstance(day, Mapping):
        day = [day]
    if isinstance(day, list):
        day = " ".join(
            f"{span.get('open')} {span.get('close')}" if isinstance(span, Mapping) else str(span)
            for span in day
        )
    if (day := present(day)) is None or (spelt := str(day).casefold()) in ("closed", "off"):
        return ""
    if "24 hours" in spelt or spelt == "24/7":
        return _ALL_DAY
    clocks = _CLOCK.findall(spelt)
    # In "5-10 pm", the first time's half of the day is a guess.
    if not clocks or len(clocks) % 2 or len({bool(clock[4]) for clock in clocks}) > 1:
        raise ValueError("has a day whose hours are not pairs of times")
    minutes = list(map(_minute, clocks))
    return ",".join(map(_span, minutes[::2], minutes[1::2]))


def _minute(clock: tuple[str, ...]) -> int:
    hour, minute, half = int(clock[0] or clock[2]), int(clock[1] or clock[3] or 0), clock[4]
    if hour > 24 or minute > 59:
        raise ValueError("has a time that no day has")
    return 60 * (hour % 12 + 12 * (half == "p") if half else hour) + minute


def _span(start: int, end: int) -> str:
    start, end = start % 1440, end % 1440 or 1440
    end += 1440 * (start == end)
    return "{:02}:{:02}-{:02}:{:02}".format(*divmod(start, 60), *divmod(end, 60))
