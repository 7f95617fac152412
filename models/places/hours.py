"""Opening hours for kernels, kept once for each distinct schedule. Number 0 is unknown hours.

Most schedules are the same every week, so a row of minutes answers for any date. The rest, and
those that a public holiday is about to interrupt, are evaluated only for the places that a query
meets: the kernel calls back into Python, and keeps the answer for as long as it holds. So no date
needs a pass over the schedules, and memory does not depend on the dates that are asked about.
"""

import ctypes
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.interning import Interner
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.geo import timezones
from flaneur.models.places import schedules
from flaneur.models.places.naming import Numbering
from flaneur.models.places.schedules import A_MONDAY, LOOK_AHEAD, WEEK, Schedule
from flaneur.models.units import DAY, NEVER

NEVER_SHUTS = 2**62
"""What `open_until` gives for a place that is always open, or whose hours are unknown."""

_CHANGES = 30
_MINUTES_A_WEEK = WEEK // 60
_WEEKLY, _WEEKLY_BUT_HOLIDAYS, _DATED = range(3)
_WEEK_ROW = np.dtype([("locale", "<i2"), ("form", "<i2"), ("changes", "<i2", _CHANGES)])
_LOCALE = np.dtype([(name, "<i8") for name in ("shift", "before", "after", "holiday")])
"""A time zone in a country: the epoch second when its UTC offset shifts, the offsets on either
side, and the local start of the next public holiday."""
_REACH = 11 * DAY
"""From the start of a table's day, past the end of any weekly span that a query can meet."""


class HoursTable(NamedTuple):
    """What `open_until` reads."""

    weeks: Array  # [number]: the minutes of the week when it opens and shuts in turn
    locales: Array
    states: Array  # [number]: the latest evaluation, in one word so that threads need no lock
    evaluator: Array  # the address of `_evaluate`, and the id of the `Hours`


class Hours:
    """The distinct schedules of the catalogue."""

    def __init__(self) -> None:
        self._schedules: Interner[Schedule] = Interner()
        self._locales: Numbering[tuple[int, str]] = Numbering({(0, ""): 0})
        self._weeks, self._states = np.zeros(1, _WEEK_ROW), np.zeros(1, np.int64)
        self._evaluator = np.array([ctypes.cast(_EVALUATE, ctypes.c_void_p).value, id(self)])
        self._locales_on = lru_cache(64)(self._describe_locales)
        _ALIVE[id(self)] = self

    def __len__(self) -> int:
        """One more than the highest number."""
        return len(self._schedules)

    def replace(self, old: Array, given: Sequence[Schedule | None]) -> list[int]:
        """Give places new schedules in place of these numbers. One that cannot be read gets 0."""
        new = [self._acquire(schedule) if schedule else 0 for schedule in given]
        for number in old[old > 0].tolist():
            self._schedules.release(number)
        return new

    def table_at(self, epoch_second: int) -> HoursTable:
        """A table that holds from this time for 48 hours, or until a place changes."""
        locales = self._locales_on(min(max(int(epoch_second), 0), NEVER) // DAY, len(self._locales))
        return HoursTable(self._weeks, locales, self._states, self._evaluator)

    def _acquire(self, schedule: Schedule) -> int:
        if schedule in self._schedules.numbers:
            return self._schedules.acquire(schedule)[0]
        if not (week := _read_week(schedule.text)):
            return 0
        number, _ = self._schedules.acquire(schedule)
        self._weeks = with_room(self._weeks, number + 1)
        self._states = with_room(self._states, number + 1)
        changes, form = week.changes, _WEEKLY_BUT_HOLIDAYS if week.has_holidays else _WEEKLY
        if changes is None or len(changes) >= _CHANGES:
            changes, form = [], _DATED
        padded = changes + [2 * _MINUTES_A_WEEK] * (_CHANGES - len(changes))
        self._weeks[number] = self._locales[schedule.zone, schedule.country], form, padded
        self._states[number] = 0
        return number

    def _describe_locales(self, day: int, _count: int) -> Array:
        return np.array([_describe(*locale, day * DAY) for locale in self._locales], _LOCALE)

    def evaluate(self, number: int, local: int) -> int:
        """A schedule's state around a local time, as one word.

        From the top: the local minute from which it holds (32 bits), for how many minutes (22),
        the UTC offset at its end in quarter hours (8), whether it never shuts, and if it is open.
        """
        schedule = self._schedules.keys[number]
        assert schedule
        is_open, start, end = schedules.state_at(schedule, local)
        minutes = end // 60 - start // 60
        if endless := end > local + LOOK_AHEAD:
            minutes = local // 60 - start // 60 + DAY // 60
        offset = timezones.offset_at(schedule.zone, end - timezones.offset_at(schedule.zone, end))
        return start // 60 << 32 | minutes << 10 | offset // 900 + 128 << 2 | endless << 1 | is_open


_read_week = lru_cache(1024)(schedules.read_week)
_ALIVE: WeakValueDictionary[int, Hours] = WeakValueDictionary()


def _describe(zone: int, country: str, start: int) -> tuple[int, int, int, int]:
    before, after = timezones.offset_at(zone, start), timezones.offset_at(zone, start + _REACH)
    shift = start + _REACH
    if before != after:
        shift = start + bisect_left(
            range(start, shift), True, key=lambda time: timezones.offset_at(zone, time) != before
        )
    # Hours can run for up to two days, so a holiday that has just ended may still bear on them.
    holiday = schedules.next_holiday(country, start + before - 2 * DAY, _REACH + 2 * DAY)
    return shift, before, after, holiday


def _evaluate(hours: int, number: int, local: int) -> int:
    return _ALIVE[hours].evaluate(number, local)


def _call_address(_typing: Any, address: Any, hours: Any, number: Any, local: Any) -> Any:
    """Call `_evaluate` by an address that is an argument, so that the kernel can be cached."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(word, [word] * 3).as_pointer())
        return builder.call(function, arguments[1:])

    return types.int64(*[types.int64] * 4), generate


_EVALUATE = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(_evaluate)
_call: Any = intrinsic(_call_address)


@part
def _dated_until(table: HoursTable, number: int, local: int) -> tuple[int, int]:
    """The local time when it next shuts, and the UTC offset then."""
    if not 0 <= local <= NEVER:
        return NEVER_SHUTS, 0
    state = table.states[number]
    if not 0 <= local // 60 - (state >> 32) < (state & 0xFFFFFFFF) >> 10:
        state = _call(table.evaluator[0], table.evaluator[1], number, local)
        table.states[number] = state
    if state & 2:
        return NEVER_SHUTS, 0
    end = 60 * ((state >> 32) + ((state & 0xFFFFFFFF) >> 10))
    return end * (state & 1), 900 * ((state >> 2 & 0xFF) - 128)


@inline
def _weekly_until(changes: Array, local: int) -> int:
    second, passed = (local - A_MONDAY) % WEEK, 0
    for i in range(_CHANGES):
        passed += changes[i] <= second // 60
    if passed % 2 == 0:
        return 0
    minute = int(changes[passed])
    if minute == _MINUTES_A_WEEK and changes[0] == 0:
        if passed == 1:
            return NEVER_SHUTS
        minute += changes[1]
    return local - second + 60 * minute


@inline
def open_until(table: HoursTable, number: int, epoch_second: int) -> int:
    """The epoch second when a place next shuts, `NEVER_SHUTS`, or 0 if it is shut."""
    if number == 0:
        return NEVER_SHUTS
    week = table.weeks[number]
    locale = table.locales[week.locale]
    shifted = epoch_second >= locale.shift
    local = epoch_second + (locale.after if shifted else locale.before)
    until = _weekly_until(week.changes, local)
    if week.form == _DATED or (
        week.form == _WEEKLY_BUT_HOLIDAYS and locale.holiday <= max(local, until)
    ):
        until, offset = _dated_until(table, number, local)
        if local + WEEK < until < NEVER_SHUTS:  # the table may not reach that far
            return until - offset
    if until == 0 or until == NEVER_SHUTS:
        return until
    if not shifted and until - locale.before < locale.shift:
        return until - locale.before
    # A closing time that the clocks skip takes effect as they do.
    return max(until - locale.after, locale.shift)
