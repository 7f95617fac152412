"""The rarer spellings of a timestamp, which pydantic refuses or would misread."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COMPACT = re.compile(
    r"((?:19|20)\d\d)(\d\d)(\d\d)"
    r"(?:(?:[T _]|(?=\d{6}))(\d\d)(\d\d)(\d\d)?(?:[.,]\d+)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_UTC_SUFFIX = re.compile(r" ?(?:UTC|GMT)$")
_HAS_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([+-]\d\d(?::?\d\d)?|Z)$")
_DATETIME = TypeAdapter(datetime)


def expand_compact(text: str) -> str | None:
    """ISO 8601's extended format for `20240503`, `20240503T1000Z` or `20240503100000`."""
    if not (compact := _COMPACT.fullmatch(text)):
        return None
    zone = "Z" if compact[7] in ("UTC", "GMT") else compact[7] or ""
    return "{}-{}-{}T{}:{}:{}".format(*compact.groups("00")) + zone


def read_time(value: Any) -> datetime:
    """Raises `ValueError` for anything with no sure meaning."""
    if isinstance(value, str) and len(value) <= 64:
        if iso := expand_compact(value):
            return datetime.fromisoformat(iso)
        if _NUMBER.fullmatch(value):
            return _from_epoch(float(value) if "." in value else int(value))
        if (text := _UTC_SUFFIX.sub("", value)) != value and not _HAS_OFFSET.search(text):
            text += "Z"
        # This also takes an offset in whole hours, as Postgres writes.
        return datetime.fromisoformat(re.sub(r" (?=[+-]\d+$)", "", text))
    if type(value) in (int, float):
        return _from_epoch(value)
    if hasattr(value, "timetuple") and value == value:  # Not pandas' NaT.
        return _DATETIME.validate_python(value)
    raise ValueError("not a time")


def _from_epoch(number: float) -> datetime:
    """The number's size gives its unit. One below 10^8 is more likely days, or a date's digits."""
    if number == 0 or 1e8 <= number < 1e10:
        return _EPOCH + timedelta(seconds=number)
    for per_second in (10**3, 10**6, 10**9):
        # Below this lie the digits of a date and time, such as 202405031000.
        if 3e8 * per_second <= number < 1e10 * per_second:
            return _EPOCH + timedelta(microseconds=int(number) * 10**6 // per_second)
    raise ValueError("not a time")


def _iso_pattern(centuries: str, dash: str, colon: str) -> str:
    """The dates that exist, each with an optional time and offset."""
    days = (
        f"(0[1-9]|1[0-2]){dash}(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2]){dash}(29|30)"
        f"|(0[13578]|1[02]){dash}31"
    )
    leap_year = f"(({centuries})(0[48]|[2468][048]|[13579][26])|2000)"
    date = f"(({centuries})[0-9]{{2}}{dash}({days})|{leap_year}{dash}02{dash}29)"
    hour, sixty = "([01][0-9]|2[0-3])", "[0-5][0-9]"
    clock = f"{hour}{colon}{sixty}({colon}{sixty}([.][0-9]{{1,9}})?)?"
    return f"{date}([T ]{clock}(Z|[+-]{hour}(:?{sixty})?)?)?"


TIME_SCHEMA = {
    "type": ["string", "number"],
    "pattern": f"^({_iso_pattern('19|20|21', '-', ':')}|{_iso_pattern('19|20', '', '')}"
    "|[1-9][0-9]{8,9}([.][0-9]{1,9})?|[1-9][0-9]{12})$",
    "anyOf": [
        {"const": 0},
        {"minimum": 10**8, "exclusiveMaximum": 10**10},
        *({"minimum": 3 * 10**n, "exclusiveMaximum": 100 * 10**n} for n in (11, 14, 17)),
    ],
}
"""The usual spellings, as JSON Schema."""
