"""Local time at a position, offline."""

from bisect import bisect_left
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np
import tzfpy

from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.geo.distance import E7

# The packaged rules rather than the system's, so that workers on different hosts agree.
_RULES = files("tzdata")
_NAMES = sorted((_RULES / "zones").read_text("ascii").split(), key=lambda n: (n != "UTC", n))
_NUMBERS = {name: number for number, name in enumerate(_NAMES)}

# Time is cut into spans of six days. No zone changes its offset twice within one, so one integer
# holds a span: the second of the change, the offset before it and the offset from then on.
# Spans are worked out on first use, and a single store publishes one, so threads need no lock.
_SPAN_BITS = 19
_SPAN = 1 << _SPAN_BITS
_LAST_SECOND = 2**32 - 1
_OFFSET_BITS = 18
_OFFSET_MASK = (1 << _OFFSET_BITS) - 1
_BIAS = 1 << _OFFSET_BITS - 1
_SPANS = np.zeros((len(_NAMES), (_LAST_SECOND + 1) // _SPAN), np.int64)
_SPAN_VIEW = _SPANS.data


def zone_of(lat: float, lon: float) -> str:
    """The IANA time zone at a position in degrees."""
    name = tzfpy.get_tz(lon, lat)
    # The polygons leave hairline gaps, and may name a zone that is newer than the rules.
    return name if name in _NUMBERS else f"Etc/GMT{-round(lon / 15):+d}"


def zones_of(lat: Array, lon: Array) -> Array:
    """The zone number at each E7 position."""
    names = map(zone_of, (lat / E7).tolist(), (lon / E7).tolist())
    return np.fromiter(map(_NUMBERS.__getitem__, names), np.int16, len(lat))


def zone_name(number: int) -> str:
    """A zone's name. Numbers change with the `tzdata` package, so store names. UTC is 0."""
    return _NAMES[number]


def zone_number(name: str) -> int:
    """The inverse of `zone_name`."""
    return _NUMBERS[name]


def local_seconds(zone: Array, time: Array) -> Array:
    """Epoch seconds plus the zone's UTC offset at that instant."""
    zone, time = np.ascontiguousarray(zone, np.int16), np.ascontiguousarray(time, np.int64)
    local = np.empty_like(time)
    done = 0
    while (done := _shift(_SPANS, zone, time, local, done)) < len(time):
        offset_at(int(zone[done]), int(time[done]))
    return local


def offset_at(zone: int, time: int) -> int:
    """A zone's UTC offset in seconds at an epoch second."""
    time = 0 if time < 0 else _LAST_SECOND if time > _LAST_SECOND else int(time)
    index = time >> _SPAN_BITS
    return _plain_offset(_SPAN_VIEW[zone, index] or _work_out(zone, index), time)


def from_wall_clock(wall: datetime, lat: float, lon: float) -> int:
    """The epoch second when clocks at a position showed `wall`; the first, if they did twice."""
    rules = _rules(_NUMBERS[zone_of(lat, lon)])
    return int(wall.replace(microsecond=0, tzinfo=rules).timestamp())


def warm() -> None:
    """Load the zone polygons and the kernel, so that no query has to."""
    local_seconds(zones_of(np.zeros(1), np.zeros(1)), np.zeros(1))


@cache
def _rules(zone: int) -> ZoneInfo:
    with (_RULES / "zoneinfo" / _NAMES[zone]).open("rb") as file:
        return ZoneInfo.from_file(file, _NAMES[zone])


def _work_out(zone: int, index: int) -> int:
    def offset(second: int) -> int:
        shift = datetime.fromtimestamp(index * _SPAN + second, _rules(zone)).utcoffset()
        return int(shift.total_seconds()) if shift else 0

    before, after = offset(0), offset(_SPAN - 1)
    change = 0
    if before != after:
        change = bisect_left(range(_SPAN), True, key=lambda second: offset(second) != before)
    span = (change << _OFFSET_BITS | before + _BIAS) << _OFFSET_BITS | after + _BIAS
    _SPANS[zone, index] = span
    return span


def _plain_offset(span: int, time: int) -> int:
    if time & _SPAN - 1 < span >> 2 * _OFFSET_BITS:
        span >>= _OFFSET_BITS
    return (span & _OFFSET_MASK) - _BIAS


_offset = inline(_plain_offset)


@kernel
def _shift(spans: Array, zone: Array, time: Array, local: Array, start: int) -> int:
    """Fill `local` from `start`, and stop at the first time whose span is not worked out."""
    for i in range(start, len(time)):
        held = min(max(time[i], 0), _LAST_SECOND)
        span = spans[zone[i], held >> _SPAN_BITS]
        if span == 0:
            return i
        local[i] = time[i] + _offset(span, held)
    return len(time)
