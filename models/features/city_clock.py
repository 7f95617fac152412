"""Each city's own clock, by which its history fades. It skips the days when nothing happens.

By the wall clock, one check-in after a file of old ones would fade the whole city at once. Only
whole days are skipped, so the time of day is the same on both.
"""

from typing import Any

from flaneur.models.compute.fast_math import i64
from flaneur.models.compute.jit import inline
from flaneur.models.features.base import Family, Table
from flaneur.models.units import DAY

LONGEST_PAUSE = 2 * DAY
"""Whole days beyond this, with no trusted check-in in the city, do not count."""
LATEST_ARRIVAL = 120 * DAY
"""An older check-in counts as about this old, so that a backfill behind live traffic has weight."""

FAMILY = Family(state={"clocks": Table("city", [("newest", "<u4"), ("skipped", "<u4")])})


@inline
def city_time(clock: Any, time: int) -> int:
    """An epoch second on a city's clock."""
    newest = i64(clock.newest)
    if not newest:
        return time
    pause = time - newest
    if pause > LONGEST_PAUSE:
        pause = LONGEST_PAUSE + pause % DAY
    elif pause < -LATEST_ARRIVAL:
        pause = -LATEST_ARRIVAL - -pause % DAY
    return max(newest - i64(clock.skipped) + pause, 1)


@inline
def advance(clock: Any, time: int, is_young: bool) -> None:
    """A young clock goes back for a much older check-in: a stray one came before a backfill."""
    if time > clock.newest:
        clock.skipped, clock.newest = time - city_time(clock, time), time
    elif is_young and time < i64(clock.newest) - LATEST_ARRIVAL:
        clock.skipped, clock.newest = 0, time


@inline
def follow_place(clocks: Any, city: int) -> None:
    """A city whose places were all visited before they were located takes over their clock."""
    if not clocks[city].newest:
        clocks[city].newest, clocks[city].skipped = clocks[0].newest, clocks[0].skipped
