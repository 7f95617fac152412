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
def advance(clock: Any, time: int) -> None:
    if time > clock.newest:
        clock.skipped, clock.newest = time - city_time(clock, time), time
