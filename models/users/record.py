"""A user's record: one run of 32-bit words that kernels read in place.

    header | BPR vector | centres | fine centres | activity | archived tally | recent visits

Only a heavy user has archived visits. They sit apart, and the tally sums them up by place, so
reading or extending a record costs in proportion to distinct places, not visits.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.fast_math import f32, i32, mix, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.geo.distance import NOWHERE

STAMP, PERSON, RECEIVED_MS = 0, 2, 4  # two words each
(
    TRAINING,  # which training the vector belongs to
    BASIS,  # a digest of what the centres were computed from, besides the visits
    OLDEST,
    ARCHIVED_UNTIL,
    VECTOR_WORDS,
    CENTRES,
    FINE_CENTRES,
    TALLIED,
    RECENT,
    HEADER,
) = range(6, 16)

TIME, PLACE, LAT, LON = range(4)
"""A visit's words. Times are unsigned."""
COUNT = 4
"""A tally row is the earliest visit with a position of its own, if any, then a count."""
VISIT_WORDS, TALLY_WORDS = 4, 5

KEPT, SPILL_AT = 128, 160
"""Past `SPILL_AT` recent visits, all but the latest `KEPT` move to the archive."""
MAX_CENTRES, MAX_FINE_CENTRES = 50, 6
FEW_PLACES = 24
"""With no more places than this, finding fine centres is cheaper than storing them."""
VECTOR_SCALE = 2048
"""Vectors are stored as 16-bit counts of 1 / `VECTOR_SCALE`."""


class UserBuffers(NamedTuple):
    """Working space for one user at a time."""

    tally: Array  # [distinct place, TALLY_WORDS], in order of first visit
    row_of: Array  # [place]: its row of `tally`, if that row names it back
    spots: Array  # [(lat, lon, count), located place]
    centres: Array
    fine_centres: Array
    vector: Array
    radii: Array  # d, the finer d, θ


def new_buffers(places: int, factors: int, radii: tuple[float, float, float]) -> UserBuffers:
    return UserBuffers(
        tally=np.zeros((places, TALLY_WORDS), np.int32),
        row_of=np.zeros(places, np.int32),
        spots=np.zeros((3, places), np.int32),
        centres=np.zeros((MAX_CENTRES, mgm.CENTRE_WIDTH), np.float32),
        fine_centres=np.zeros((MAX_FINE_CENTRES, mgm.CENTRE_WIDTH), np.float32),
        vector=np.zeros(factors, np.float32),
        radii=np.array(radii),
    )


BLANK = bytes(4 * HEADER)
"""The record of a user with no visits."""


@inline
def unsigned(word: Any) -> Any:
    return np.int64(word) & 0xFFFFFFFF


@inline
def recent_start(record: Array) -> int:
    return len(record) - record[RECENT] * VISIT_WORDS


@inline
def tally_start(record: Array) -> int:
    return recent_start(record) - record[TALLIED] * TALLY_WORDS


@inline
def row_in_tally(buffers: UserBuffers, distinct: int, place: int) -> int:
    """A place's row among the first `distinct`, or -1."""
    row = buffers.row_of[place]
    return row if row < distinct and buffers.tally[row, PLACE] == place else -1


@inline
def tally_visit(buffers: UserBuffers, distinct: int, words: Array, at: int, count: int) -> int:
    """Count the visit that starts at `words[at]`, and return the number of distinct places."""
    row = row_in_tally(buffers, distinct, words[at + PLACE])
    tally = buffers.tally
    if row < 0:
        row = buffers.row_of[words[at + PLACE]] = distinct
        distinct += 1
        tally[row, COUNT], tally[row, LAT] = 0, NOWHERE
    tally[row, COUNT] += count
    earlier = unsigned(words[at + TIME]) < unsigned(tally[row, TIME])
    if tally[row, LAT] == NOWHERE or (earlier and words[at + LAT] != NOWHERE):
        for word in range(VISIT_WORDS):
            tally[row, word] = words[at + word]
    return distinct


@part
def tally_archived(buffers: UserBuffers, record: Array) -> int:
    distinct: Any = np.int64(0)
    for at in range(tally_start(record), recent_start(record), TALLY_WORDS):
        distinct = tally_visit(buffers, distinct, record, at, record[at + COUNT])
    return distinct


@part
def tally_all(buffers: UserBuffers, record: Array) -> int:
    """Fill the buffers' tally with every place the user has been to, and return how many."""
    distinct = tally_archived(buffers, record)
    for at in range(recent_start(record), len(record), VISIT_WORDS):
        distinct = tally_visit(buffers, distinct, record, at, i32(1))
    return distinct


@part
def locate_tally(buffers: UserBuffers, distinct: int, places: Array) -> tuple[int, int]:
    """Fill `spots`, and return how many there are and the basis of centres found from them.

    A visit's own position comes first, so editing a place seldom touches its visitors' centres.
    Where the place's position stands in, it joins the basis, and a change shows as a mismatch.
    """
    basis = u64(0)
    for setting in buffers.radii:
        basis = mix(basis + np.uint64(setting * 1e6))
    spots = 0
    for row in range(distinct):
        lat, lon = buffers.tally[row, LAT], buffers.tally[row, LON]
        if lat == NOWHERE:
            place = buffers.tally[row, PLACE]
            lat, lon = places[place].lat, places[place].lon
            basis += mix(mix(u64(unsigned(lat) << 32 | unsigned(lon))) + u64(place))
        if lat != NOWHERE:
            buffers.spots[0, spots], buffers.spots[1, spots] = lat, lon
            buffers.spots[2, spots] = buffers.tally[row, COUNT]
            spots += 1
    return spots, i32(basis >> np.uint64(33))


@part
def find_centres(buffers: UserBuffers, spots: int, fine: np.bool_) -> int:
    lat, lon, count = buffers.spots[0, :spots], buffers.spots[1, :spots], buffers.spots[2, :spots]
    out = buffers.fine_centres if fine else buffers.centres
    return mgm.find_centres(lat, lon, count, buffers.radii[int(fine)], buffers.radii[2], out)


@part
def _read_centres(record: Array, at: int, count: int, out: Array) -> int:
    for centre in range(count):
        for column in range(mgm.CENTRE_WIDTH):
            word = record[at + centre * mgm.CENTRE_WIDTH + column]
            out[centre, column] = np.int32(word).view(np.float32)
    return count


@part
def load_centres(
    buffers: UserBuffers, record: Array, distinct: int, places: Array
) -> tuple[int, int]:
    """Put a tallied user's centres in the buffers, and return how many of each kind."""
    spots, basis = locate_tally(buffers, distinct, places)
    current = basis == record[BASIS]
    at = HEADER + record[VECTOR_WORDS]
    if current:
        centres = _read_centres(record, at, record[CENTRES], buffers.centres)
    else:
        centres = find_centres(buffers, spots, np.bool_(False))
    if current and record[FINE_CENTRES]:
        at += record[CENTRES] * mgm.CENTRE_WIDTH
        return centres, _read_centres(record, at, record[FINE_CENTRES], buffers.fine_centres)
    return centres, find_centres(buffers, spots, np.bool_(True))


@part
def read_vector(record: Array, vector: Array) -> None:
    for i in range(len(vector)):
        vector[i] = f32(np.int16(record[HEADER + i // 2] >> 16 * (i % 2))) / f32(VECTOR_SCALE)


@inline
def stored(component: float) -> np.int16:
    """A vector's component as it is stored."""
    return np.int16(np.rint(min(max(component * f32(VECTOR_SCALE), f32(-32767)), f32(32767))))
