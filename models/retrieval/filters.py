"""Filters as rows of (column, operator, value), which the search applies to each place it meets."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.pinned import Pinned
from flaneur.models.geo.distance import E7, great_circle_km
from flaneur.models.places.arrays import ERRAND, PLACE, PRIVATE
from flaneur.models.places.hours import HoursTable, open_until
from flaneur.models.users import record as h
from flaneur.models.workspace import Workspace

EQUALS, AT_MOST, AT_LEAST, AMONG, OPEN, IN_BOX, IN_RADIUS = range(7)
"""`AMONG` takes an array of booleans by the column's value. The last three take the request's time,
box and radius."""
PASSES = -1

_ROW = np.dtype([(name, "<i8") for name in ("column", "operator", "value")])
_MOST_MASKS = 8
_NO_MASKS = (np.zeros(0, np.bool_),) * _MOST_MASKS


class Condition(NamedTuple):
    name: str
    """The query field to blame for a place that fails it."""
    column: str
    operator: int
    value: Any = 0


class Filters(NamedTuple):
    """Conditions as kernels take them, pinned."""

    rows: Array
    masks: tuple[Array, ...]
    hours: HoursTable


def compile_filters(conditions: list[Condition], hours: HoursTable) -> Pinned:
    masks: list[Array] = []
    rows = []
    for _, column, operator, value in conditions:
        rows.append((column, operator, len(masks) if operator == AMONG else value))
        if operator == AMONG:
            masks.append(value)
    return Pinned(Filters(_as_array(tuple(rows)), (*masks, *_NO_MASKS[len(masks) :]), hours))


@lru_cache(1024)
def _as_array(rows: tuple[tuple[str, int, int], ...]) -> Array:
    columns = PLACE.names or ()
    return np.array([(columns.index(column), *rest) for column, *rest in rows], _ROW)


@inline
def outside_box(box: Any, lat: int, lon: int, margin: int) -> bool:
    """Whether all of a square round a position is."""
    east_of_west = (lon + margin - box.west + 720 * E7) % (360 * E7)
    return (
        lat + margin < box.south
        or lat - margin > box.north
        or east_of_west > box.width + 2 * margin
    )


@inline
def inside_box(box: Any, lat: int, lon: int, margin: int) -> bool:
    """Whether all of a square round a position is."""
    east_of_west = (lon - margin - box.west + 720 * E7) % (360 * E7)
    fits = east_of_west + 2 * margin <= box.width
    return fits and lat - margin >= box.south and lat + margin <= box.north


@inline
def _in_radius(request: Any, lat: int, lon: int) -> bool:
    # No path is longer than going along a meridian and then the equator, which spares most sines.
    if (abs(lat - request.lat) + abs(lon - request.lon)) * (111.2 / E7) <= request.radius_km:
        return True
    return great_circle_km(lat, lon, request.lat, request.lon) <= request.radius_km


@part
def first_failed(work: Workspace, filters: Filters, place: int) -> int:
    """The index of the first condition that a place fails, or `PASSES`."""
    row, request = work.places[place], work.request
    for i in range(len(filters.rows)):
        condition = filters.rows[i]
        found, operator = work.place_words[place, u64(condition.column)], condition.operator
        if operator == AT_MOST:
            holds = found <= condition.value
        elif operator == IN_RADIUS:
            holds = _in_radius(request, row.lat, row.lon)
        elif operator == OPEN:
            holds = open_until(filters.hours, found, request.time) > 0
        elif operator == AMONG:
            marks = filters.masks[condition.value]
            holds = found < len(marks) and marks[found]
        elif operator == EQUALS:
            holds = found == condition.value
        elif operator == AT_LEAST:
            holds = found >= condition.value
        else:
            holds = not outside_box(request, row.lat, row.lon, 0)
        if not holds:
            return i
    return PASSES


@inline
def may_see(work: Workspace, place: int) -> bool:
    """A private place is shown only to someone who has been there and is checking in."""
    kind = work.places[place].kind
    if kind == PRIVATE and work.request.checking_in:
        return h.row_in_tally(work.buffers, work.user.distinct, place) >= 0
    return kind <= ERRAND


@inline
def offer(work: Workspace, filters: Filters, place: int) -> bool:
    """Make a place a candidate, unless it is one already, is barred, or may not be shown."""
    candidates, progress = work.candidates, work.progress
    if candidates.seen_by[place] == progress.query or not may_see(work, place):
        return False
    if first_failed(work, filters, place) != PASSES:
        return False
    candidates.seen_by[place], candidates.place[progress.retrieved] = progress.query, place
    progress.retrieved += 1
    return True


@lean
def offer_all(work: Workspace, filters: Filters, places: Array) -> None:
    for place in places:
        offer(work, filters, u64(place))


@lean
def examine(work: Workspace, filters: Filters, place: int) -> tuple[bool, bool, int]:
    """Whether the user may see a place and has been there, and the first condition it fails."""
    visited = h.row_in_tally(work.buffers, work.user.distinct, place) >= 0
    return may_see(work, place), visited, first_failed(work, filters, u64(place))
