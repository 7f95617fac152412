"""Stored visits as one array, for work on whole histories."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import HISTORY, VISIT, Entry, Removed, Visited, parts
from flaneur.models.places.visit_times import visit_keys
from flaneur.models.users import record as h

_STORED = np.dtype(VISIT.descr[1:])


def person_of(user_id: str) -> bytes:
    """The 64 bits that stand for a user in visits."""
    return hashlib.blake2s(user_id.encode(), digest_size=8).digest()


def hash_ids(user_ids: Iterable[str]) -> Array:
    """Each user's `person`."""
    return np.frombuffer(b"".join(map(person_of, user_ids)), "<u8")


def header_word(record: bytes, word: int, words: int = 1) -> int:
    return int.from_bytes(record[4 * word : 4 * (word + words)], "little")


def collect(records: Sequence[bytes], archives: Sequence[bytes | None]) -> Array:
    """All the visits of these users, user by user."""
    histories = [
        (archive or b"") + record[len(record) - _STORED.itemsize * header_word(record, h.RECENT) :]
        for record, archive in zip(records, archives, strict=True)
    ]
    stored = np.frombuffer(b"".join(histories), _STORED)
    persons = np.array([header_word(record, h.PERSON, 2) for record in records], np.uint64)
    visits = np.empty(len(stored), VISIT)
    visits["person"] = np.repeat(persons, [len(each) // _STORED.itemsize for each in histories])
    visits[list(_STORED.fields or ())] = stored
    return visits


def latest_visit(record: bytes) -> int:
    """Its epoch second, or -1."""
    return header_word(record, h.TIME - h.VISIT_WORDS) if header_word(record, h.RECENT) else -1


def places_of(record: bytes) -> Array:
    """The places of a record's visits, the archived ones included. Some may be repeated."""
    words = np.frombuffer(record, np.int32)
    recent = len(words) - words[h.RECENT] * h.VISIT_WORDS
    tally = words[recent - words[h.TALLIED] * h.TALLY_WORDS : recent]
    return np.append(tally[h.PLACE :: h.TALLY_WORDS], words[recent + h.PLACE :: h.VISIT_WORDS])


def reconcile(scanned: Array, entries: Iterable[Entry]) -> Array:
    """The visits as of the last entry, given a scan made while the entries were being written.

    Whatever the scan saw of a visit, the last entry that names it decides.
    """
    moves = [
        each for entry in entries for each in parts(entry) if isinstance(each, Visited | Removed)
    ]
    visits = np.concatenate([scanned, *(entry.visits for entry in moves)])
    present = np.repeat(
        [True, *(isinstance(entry, Visited) for entry in moves)],
        [len(scanned), *(len(entry.visits) for entry in moves)],
    )
    order, starts_run = _runs(visits["person"], visit_keys(visits))
    final = order[np.roll(starts_run, -1)]
    return visits[np.sort(final[present[final]])]


def first_visits(visits: Array) -> Array:
    """Marks the first entry of each pair of user and place."""
    order, starts_run = _runs(visits["person"], visits["place"])
    first = np.zeros(len(visits), np.bool_)
    first[order[starts_run]] = True
    return first


def repeats(visits: Array, counted: Array | None = None) -> Array:
    """For each visit, how many its user has at its place: in all, or of those that a mask picks."""
    order, starts_run = _runs(visits["person"], visits["place"])
    pair = np.empty(len(visits), np.int64)
    pair[order] = np.cumsum(starts_run) - 1
    return np.bincount(pair, counted)[pair].astype(np.int32)


def histories(visits: Array) -> Array:
    """The `HISTORY` of each of some visits, which are in time order and are all that there are."""
    found, steps = np.empty(len(visits), HISTORY), np.arange(len(visits), dtype=np.int32)
    order, starts_run = _runs(visits["person"], visits["place"])
    found["repeats"][order] = steps - np.maximum.accumulate(steps * starts_run)
    order, starts_run = _runs(visits["person"])
    start, new = np.maximum.accumulate(steps * starts_run), found["repeats"][order] == 0
    places = np.cumsum(new, dtype=np.int32) - new
    found["places"][order] = places - places[start]
    found["since"][order] = visits["time"][order[start]]
    return found


def _runs(*keys: Array) -> tuple[Array, Array]:
    """A stable order by some keys, major first, and where in it each run of equal keys starts."""
    order = np.lexsort(keys[::-1])
    starts_run = np.zeros(len(order), np.bool_)
    starts_run[:1] = True
    for key in keys:
        ordered = key[order]
        starts_run[1:] |= ordered[1:] != ordered[:-1]
    return order, starts_run
