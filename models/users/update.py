"""Adding visits to users' records: duplicates, first visits, centres, and what BPR should learn."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.fast_math import below, i32, mix, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.events.changes import HISTORY
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers

STEPS_PER_CHECKIN = 3
"""BPR steps per check-in: one for its own place, and the rest replay the user's latest visits."""
REPLAYED = 32


class Records(NamedTuple):
    """Users' records end to end. User u's is `words[starts[u]:starts[u + 1]]`."""

    words: Array
    starts: Array


class Arrivals(NamedTuple):
    """Visits in arrival order. User u's are `order[starts[u]:starts[u + 1]]`."""

    visits: Array
    received_ms: Array
    known_places: Array  # how many places had been visited by then, to draw negatives from
    order: Array
    starts: Array


class Verdicts(NamedTuple):
    """Which arrivals were not duplicates, and what follows for each of those."""

    accepted: Array
    first: Array
    previous: Array  # (place, time) of the user's visit before it, or -1
    history: Array
    steps: Array  # the user, then `STEPS_PER_CHECKIN` places they liked, then as many others


class Recorded(NamedTuple):
    """New records and archive additions, both empty for a user with nothing new."""

    records: Records
    spilled: Records
    verdicts: Verdicts


def join(records: Sequence[bytes | None]) -> Records:
    filled = [record or h.BLANK for record in records]
    starts = np.fromiter(accumulate(map(len, filled), initial=0), np.int64, len(filled) + 1)
    return Records(np.frombuffer(b"".join(filled), np.int32), starts // 4)


def split(records: Records, user_ids: Sequence[str]) -> dict[str, bytes]:
    """The records that are not empty, by user."""
    if not records.starts[-1]:
        return {}
    data = records.words[: records.starts[-1]].tobytes()
    spans = zip(user_ids, pairwise((4 * records.starts).tolist()), strict=True)
    return {user_id: data[start:end] for user_id, (start, end) in spans if end > start}


def arrivals(
    visits: Array, user: Array, users: int, received_ms: Array, known_places: int = 1
) -> Arrivals:
    known, order = np.empty(len(visits), np.int64), np.empty(len(visits), np.int64)
    starts = np.zeros(users + 1, np.int64)
    _line_up(visits, user, known_places, known, order, starts)
    return Arrivals(visits, received_ms, known, order, starts)


@lean
def _line_up(
    visits: Array, user: Array, known_places: int, known: Array, order: Array, starts: Array
) -> None:
    """A counting sort by user, which keeps each one's order of arrival."""
    for i in range(len(visits)):
        known_places = known[i] = max(known_places, visits[i].place + 1)
        starts[user[i]] += 1
    for each in range(1, len(starts)):
        starts[each] += starts[each - 1]
    for i in range(len(visits) - 1, -1, -1):
        starts[user[i]] -= 1
        order[starts[user[i]]] = i


def record(
    buffers: UserBuffers,
    places: Array,
    old: Records,
    new: Arrivals,
    stamp: int,
    vector_words: int = 0,
) -> Recorded:
    """Add arrivals to records, leaving `vector_words` in each for the caller to fill."""
    users, count = len(old.starts) - 1, len(new.visits)
    centres = (h.MAX_CENTRES + h.MAX_FINE_CENTRES) * mgm.CENTRE_WIDTH
    most = len(old.words) + users * (vector_words + centres + h.SPILL_AT) + count * h.TALLY_WORDS
    visit_words = len(old.words) + count * h.VISIT_WORDS
    result = Recorded(
        Records(np.empty(most, np.int32), np.zeros(users + 1, np.int64)),
        Records(np.empty(visit_words, np.int32), np.zeros(users + 1, np.int64)),
        Verdicts(
            np.zeros(count, np.bool_),
            np.empty(count, np.bool_),
            np.empty((count, 2), np.int64),
            np.empty(count, HISTORY),
            np.empty((count, 1 + 2 * STEPS_PER_CHECKIN), np.int32),
        ),
    )
    recent = np.empty(visit_words, np.int32)
    _record(buffers, places, old, new, u64(stamp), vector_words, recent, result)
    return result


@lean
def _record(
    buffers: UserBuffers,
    places: Array,
    old: Records,
    new: Arrivals,
    stamp: int,
    vector_words: int,
    recent: Array,
    result: Recorded,
) -> None:
    records, spilled, verdicts = result
    for user in range(len(old.starts) - 1):
        records.starts[user + 1], spilled.starts[user + 1] = (
            records.starts[user],
            spilled.starts[user],
        )
        before = old.words[old.starts[user] : old.starts[user + 1]]
        distinct = h.tally_all(buffers, before)
        size = _copy(before, h.recent_start(before), len(before), recent, 0)
        received = h.unsigned(before[h.RECEIVED_MS]) | np.int64(before[h.RECEIVED_MS + 1]) << 32
        oldest = h.unsigned(before[h.OLDEST] if before[h.RECENT] else -1)
        for i in new.order[new.starts[user] : new.starts[user + 1]]:
            at = _insert(recent, size, new.visits, i)
            if at < 0:
                continue
            size += h.VISIT_WORDS
            received = max(received, new.received_ms[i])
            known, distinct = distinct, h.tally_visit(buffers, distinct, recent, at, i32(1))
            verdicts.accepted[i], verdicts.first[i] = True, distinct > known
            oldest, history = min(oldest, np.int64(new.visits[i].time)), verdicts.history[i]
            history.places, history.since = known, oldest
            history.repeats = buffers.tally[buffers.row_of[new.visits[i].place], h.COUNT] - 1
            verdicts.previous[i, 0] = verdicts.previous[i, 1] = -1
            if at:
                verdicts.previous[i, 0] = recent[at - h.VISIT_WORDS + h.PLACE]
                verdicts.previous[i, 1] = h.unsigned(recent[at - h.VISIT_WORDS + h.TIME])
            verdicts.steps[i, 0] = user
            _draw_pairs(buffers, distinct, recent, at, new, i, verdicts.steps[i, 1:])
        if size == before[h.RECENT] * h.VISIT_WORDS:
            continue

        after = records.words[records.starts[user] :]
        _copy(before, 0, h.HEADER, after, 0)
        _put_long(after, h.STAMP, stamp)
        _put_long(after, h.PERSON, new.visits[new.order[new.starts[user]]].person)
        _put_long(after, h.RECEIVED_MS, u64(received))
        after[h.OLDEST] = np.int32(oldest)
        after[h.VECTOR_WORDS], after[h.TRAINING] = vector_words, 0
        end = _write_centres(buffers, distinct, places, after, h.HEADER + vector_words)
        end = _copy(before, _activity_start(before), h.tally_start(before), after, end)
        spill = size - h.KEPT * h.VISIT_WORDS if size > h.SPILL_AT * h.VISIT_WORDS else 0
        spilled.starts[user + 1] = _copy(recent, 0, spill, spilled.words, spilled.starts[user])
        end = _write_tally(buffers, before, recent[:spill], after, end)
        after[h.RECENT] = (size - spill) // h.VISIT_WORDS
        records.starts[user + 1] += _copy(recent, spill, size, after, end)


@inline
def _copy(source: Array, start: int, stop: int, target: Array, at: int) -> int:
    """Copy a run of words, and return where it ends in the target."""
    for i in range(np.uint64(stop - start)):
        target[np.uint64(at) + i] = source[np.uint64(start) + i]
    return at + stop - start


@inline
def _activity_start(record: Array) -> int:
    centres = record[h.CENTRES] + record[h.FINE_CENTRES]
    return h.HEADER + record[h.VECTOR_WORDS] + centres * mgm.CENTRE_WIDTH


@inline
def _put_long(words: Array, at: int, value: int) -> None:
    words[at], words[at + 1] = np.int32(value), np.int32(value >> np.uint64(32))


@part
def _insert(recent: Array, size: int, visits: Array, i: int) -> int:
    """Put a visit in its place by time, and return where, or -1 if it is a duplicate."""
    visit, at = visits[i], size
    while at and h.unsigned(recent[at - h.VISIT_WORDS + h.TIME]) > visit.time:
        at -= h.VISIT_WORDS
    for other in range(at - h.VISIT_WORDS, -1, -h.VISIT_WORDS):
        if h.unsigned(recent[other + h.TIME]) != visit.time:
            break
        if recent[other + h.PLACE] == visit.place:
            return -1
    for word in range(size - 1, at - 1, -1):
        recent[np.uint64(word + h.VISIT_WORDS)] = recent[np.uint64(word)]
    recent[at + h.TIME], recent[at + h.PLACE] = visit.time, visit.place
    recent[at + h.LAT], recent[at + h.LON] = visit.lat, visit.lon
    return at


@part
def _draw_pairs(
    buffers: UserBuffers, distinct: int, recent: Array, at: int, new: Arrivals, i: int, pairs: Array
) -> None:
    """Pairs of a place the user went to and one they have not, drawn from the visit's own seed."""
    bits = mix(new.visits[i].person + np.uint64(new.visits[i].time))
    for pair in range(STEPS_PER_CHECKIN):
        back = below(bits, min(at // h.VISIT_WORDS + 1, REPLAYED)) if pair else 0
        liked = pairs[pair] = recent[at - back * h.VISIT_WORDS + h.PLACE]
        other = below(mix(bits), new.known_places[i])
        pairs[STEPS_PER_CHECKIN + pair] = (
            other if h.row_in_tally(buffers, distinct, other) < 0 else liked
        )
        bits = mix(mix(bits))


@part
def _write_centres(
    buffers: UserBuffers, distinct: int, places: Array, record: Array, at: int
) -> int:
    spots, record[h.BASIS] = h.locate_tally(buffers, distinct, places)
    record[h.CENTRES] = h.find_centres(buffers, spots, np.bool_(False))
    record[h.FINE_CENTRES] = (
        h.find_centres(buffers, spots, np.bool_(True)) if spots > h.FEW_PLACES else 0
    )
    for centres, count in ((buffers.centres, h.CENTRES), (buffers.fine_centres, h.FINE_CENTRES)):
        for centre in range(record[count]):
            for column in range(mgm.CENTRE_WIDTH):
                record[at] = np.float32(centres[centre, column]).view(np.int32)
                at += 1
    return at


@part
def _write_tally(buffers: UserBuffers, before: Array, spill: Array, record: Array, at: int) -> int:
    """The tally of archived visits, with those that are spilling now."""
    if not len(spill):
        return _copy(before, h.tally_start(before), h.recent_start(before), record, at)
    distinct = h.tally_archived(buffers, before)
    for start in range(0, len(spill), h.VISIT_WORDS):
        distinct = h.tally_visit(buffers, distinct, spill, start, i32(1))
    newest = h.unsigned(spill[len(spill) - h.VISIT_WORDS + h.TIME])
    record[h.ARCHIVED_UNTIL] = max(newest, h.unsigned(before[h.ARCHIVED_UNTIL]))
    record[h.TALLIED] = distinct
    for row in range(distinct):
        for word in range(h.TALLY_WORDS):
            record[at + row * h.TALLY_WORDS + word] = buffers.tally[row, word]
    return at + distinct * h.TALLY_WORDS
