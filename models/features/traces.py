"""Signals that follow the order of check-ins: trends, where people go next, and with whom."""

import numpy as np

from flaneur.models.compute.fast_math import below, exp, f32, i64, log, mix, u32, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.features.state import CALLS, FINDS, REACH, TRAIL_ROWS, TRAIL_WAYS, TRIES, Traces
from flaneur.models.geo.distance import E7, NOWHERE, east_scale, squared_km
from flaneur.models.units import DAY, HOUR

BURST, TODAY, TREND, HABIT = HOUR, 16 * HOUR, 7 * DAY, 60 * DAY
"""The time constants over which first visits fade."""
OUTING = 12 * HOUR
"""Check-ins closer than this are a move from one place to the next."""
ON_THE_WAY = 3 * HOUR
"""Moves to a new place within this time are counted apart too."""
TOGETHER = 15 * 60
"""Two people who check in at one place closer than this have met."""
ONWARD, INWARD = 0, 1


@inline
def tag_of(person: int) -> int:
    return u32(person | u64(1))


@inline
def solar_hour(time: int, lon: int) -> int:
    """The hour of the day by the sun, which needs no time zone."""
    return (time + i64(lon) * 240 // E7) // HOUR % 24


@inline
def trail_of(traces: Traces, tag: int) -> int:
    """The row that holds a user's trail, or -1."""
    first = below(mix(tag), TRAIL_ROWS // TRAIL_WAYS) * TRAIL_WAYS
    for row in range(first, first + TRAIL_WAYS):
        if traces.tags[row] == tag:
            return row
    return -1


@part
def _claim_trail(traces: Traces, tag: int) -> int:
    """A user's row, taken from whoever has been idle longest if they have none."""
    row = trail_of(traces, tag)
    if row < 0:
        row = first = below(mix(tag), TRAIL_ROWS // TRAIL_WAYS) * TRAIL_WAYS
        for other in range(first + 1, first + TRAIL_WAYS):
            if traces.stops[other, 1, 0] < traces.stops[row, 1, 0]:
                row = other
        traces.tags[row] = tag
        _clear(traces.stops[row])
        _clear(traces.companions[row])
    return row


@inline
def _clear(pairs: Array) -> None:
    for i in range(pairs.shape[1]):
        pairs[0, i] = pairs[1, i] = 0


@inline
def _push(newest_first: Array, value: int, over: int) -> None:
    """Put a value first, in place of the one at index `over`."""
    for i in range(over, 0, -1):
        newest_first[i] = newest_first[i - 1]
    newest_first[0] = value


@inline
def _find(values: Array, value: int) -> int:
    """The index of a value, or else the last index, whose holder is the one to lose."""
    i = 0
    while i < len(values) - 1 and values[i] != value:
        i += 1
    return i


@part
def _promote(pairs: Array, key: int, value: int) -> None:
    at = _find(pairs[0], key)
    _push(pairs[0], key, at)
    _push(pairs[1], value, at)


@inline
def _drop(newest_first: Array, at: int) -> None:
    for i in range(at, len(newest_first) - 1):
        newest_first[i] = newest_first[i + 1]
    newest_first[-1] = 0


@part
def _drop_pair(pairs: Array, key: int, latest: int) -> None:
    at = _find(pairs[0], key)
    if pairs[0, at] == key and pairs[1, at] <= latest:
        _drop(pairs[0], at)
        _drop(pairs[1], at)


@part
def _meet(companions: Array, tag: int) -> None:
    """Count a meeting. A stranger takes the seat of whoever has been met least."""
    seat = _find(companions[0], tag)
    if companions[0, seat] != tag:
        for other in range(seat - 1, -1, -1):
            if companions[1, other] < companions[1, seat]:
                seat = other
        companions[0, seat], companions[1, seat] = tag, 0
    companions[1, seat] += 1


@part
def _beat(places: Array, place: int, time: int, first: float) -> None:
    """Bring a place's pulse up to a check-in. A late one is added already faded."""
    row = places[place]
    row.born = min(row.born, time) if row.seen else time
    idle, late = f32(max(time - row.seen, 0)), f32(max(row.seen - time, 0))
    row.burst = row.burst * exp(-idle / f32(BURST)) + first * exp(-late / f32(BURST))
    row.today = row.today * exp(-idle / f32(TODAY)) + first * exp(-late / f32(TODAY))
    row.trend = row.trend * exp(-idle / f32(TREND)) + first * exp(-late / f32(TREND))
    row.habit = row.habit * exp(-idle / f32(HABIT)) + first * exp(-late / f32(HABIT))
    row.seen = max(row.seen, time)


@lean
def trace_visits(
    places: Array, traces: Traces, visits: Array, first: Array, previous: Array
) -> None:
    """Learn from check-ins, one by one. `previous` holds each user's place and time before."""
    for i in range(len(visits)):
        place, time, tag = visits[i].place, i64(visits[i].time), tag_of(visits[i].person)
        row, tries = places[place], traces.tries[:, places[place].category_row]
        tries[CALLS] += 1
        if first[i]:
            tries[solar_hour(time, row.lon)] += 1
            tries[TRIES] += 1
            tries[FINDS] += row.seen == 0
        _beat(places, place, time, f32(first[i]))
        traces.city_clock[row.city] = max(traces.city_clock[row.city], time)
        if first[i]:
            _push(traces.latest[row.city], place + 1, _find(traces.latest[row.city], place + 1))

        trail, callers = _claim_trail(traces, tag), traces.callers[place]
        for j in range(3):
            other = callers[0, j]
            if other and other != tag and abs(time - callers[1, j]) < TOGETHER:
                _meet(traces.companions[trail], other)
                theirs = trail_of(traces, other)
                if theirs >= 0:
                    _meet(traces.companions[theirs], tag)
        _promote(callers, tag, time)
        _promote(traces.stops[trail], place + 1, time)

        last = previous[i, 0]
        if last < 0 or last == place:
            continue
        origin = places[last]
        if first[i] and row.lat != NOWHERE and origin.lat != NOWHERE:
            hop = squared_km(row.lat, row.lon, origin.lat, origin.lon, east_scale(origin.lat))
            reach = log(min(hop, f32(2500)) + f32(0.01))
            row.draw += reach
            tries[REACH] += reach
            row.wait += log(f32(min(time - previous[i, 1], 7 * DAY) + 60) / f32(4 * HOUR))
        if time - previous[i, 1] < OUTING:
            oldest = traces.links.shape[2] - 1
            _push(traces.links[last, ONWARD], place + 1, oldest)
            _push(traces.links[place, INWARD], last + 1, oldest)
            for kind in range(1 + (first[i] and time - previous[i, 1] < ON_THE_WAY)):
                traces.moves[kind, origin.category_row, row.category_row] += 1
                traces.moves_from[kind, origin.category_row] += 1


@part
def _unlink(links: Array, place: int) -> None:
    at = _find(links, place + 1)
    if links[at] == place + 1:
        _drop(links, at)


@lean
def untrace_visits(places: Array, traces: Traces, visits: Array, first: Array) -> None:
    """Take back what can be taken back of visits, which come by user and then by time."""
    for i in range(len(visits)):
        place, time, tag = visits[i].place, i64(visits[i].time), tag_of(visits[i].person)
        if first[i]:
            _beat(places, place, time, f32(-1))
            row = places[place]
            row.burst, row.trend, row.habit = (
                max(row.burst, 0),
                max(row.trend, 0),
                max(row.habit, 0),
            )
        _drop_pair(traces.callers[place], tag, time)
        trail = trail_of(traces, tag)
        if trail >= 0:
            _drop_pair(traces.stops[trail], place + 1, time)
            if traces.stops[trail, 0, 0] == 0:
                traces.tags[trail] = 0
                _clear(traces.companions[trail])
        if i and visits[i - 1].person == visits[i].person and time - visits[i - 1].time < OUTING:
            _unlink(traces.links[visits[i - 1].place, ONWARD], place)
            _unlink(traces.links[place, INWARD], visits[i - 1].place)


def part_company(traces: Traces, persons: Array) -> None:
    """Remove erased users from everyone's companions."""
    used = np.flatnonzero(traces.tags)
    row, seat = np.nonzero(np.isin(traces.companions[used, 0], (persons | 1).astype(np.uint32)))
    traces.companions[used[row], :, seat] = 0
