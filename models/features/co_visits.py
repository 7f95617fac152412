"""Where the user's peers go: the other recent visitors to the user's own places.

Each signal leaves out its largest single contribution, so none can tell what one person did.
"""

from typing import Any

import numpy as np

from flaneur.models.compute import sparse
from flaneur.models.compute.fast_math import below, f32, i32, i64, mix, u32, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.recency_lists import drop_pair, promote
from flaneur.models.compute.simd import LANES, prefetch
from flaneur.models.features.base import TRUSTED, Family, Reason, Table, Visit, tag_of
from flaneur.models.features.city_clock import city_time
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.summary import fade, same_hour
from flaneur.models.workspace import Workspace

RECENT_VISITORS, USER_PLACES = 16, 12
ACTIVE_USERS, _WAYS = 2**17, 4
"""The latest places are kept for about this many users, in a set-associative table."""
MOST_PEERS = 24
_PEER_SLOTS = 4096
_SUMS = [(name, "<f4") for name in ("slow", "slow_largest", "fast", "fast_largest", "peers")]

FAMILY = Family(
    logged=("peers", "peers_now", "kinship", "visitors_hour", "visitors_ago"),
    helpers=("peer_count",),
    state={
        "recent_visitors": Table("place", "<u4", (2, RECENT_VISITORS)),  # (tag, time)
        "user_tags": Table(ACTIVE_USERS, "<u4"),
        "user_places": Table(ACTIVE_USERS, "<u4", (2, USER_PLACES)),  # (place + 1, time)
    },
    scratch={
        "peer_tags": lambda _: np.zeros(_PEER_SLOTS, np.uint32),  # a hash table,
        "peer_weights": lambda _: np.zeros(_PEER_SLOTS, np.float32),
        "peer_slots": lambda _: np.zeros(_PEER_SLOTS, np.uint32),  # how many are in use, and which
        "peer_visits": lambda sizes: sparse.new_sums(sizes.places, MOST_PEERS * USER_PLACES, _SUMS),
    },
    reasons=(
        Reason(
            "popular with people like you",
            ("peers", "peers_now", "kinship"),
            at_least={"peer_count": 3},
            held_back="less visited by similar people",
        ),
    ),
)


@inline
def _first_way(tag: int) -> int:
    return below(mix(tag), ACTIVE_USERS // _WAYS) * _WAYS


@inline
def row_of_user(state: Any, tag: int) -> int:
    """The row that holds a user's latest places, or -1."""
    for row in range(_first_way(tag), _first_way(tag) + _WAYS):
        if state.user_tags[row] == tag:
            return row
    return -1


@inline
def learn(state: Any, visit: Visit) -> None:
    if visit.trust < TRUSTED:
        return
    row = row_of_user(state, visit.tag)
    if row < 0:  # take the row of whoever has been idle longest
        row = first = _first_way(visit.tag)
        for other in range(first + 1, first + _WAYS):
            if state.user_places[other, 1, 0] < state.user_places[row, 1, 0]:
                row = other
        state.user_tags[row] = visit.tag
        for i in range(USER_PLACES):
            state.user_places[row, 0, i] = state.user_places[row, 1, i] = 0
    promote(state.recent_visitors[visit.place], i64(visit.tag), visit.time)
    promote(state.user_places[row], visit.place + 1, visit.time)


@inline
def unlearn(state: Any, visit: Visit) -> None:
    if not visit.first:
        return
    drop_pair(state.recent_visitors[visit.place], i64(visit.tag))
    row = row_of_user(state, visit.tag)
    if row >= 0:
        drop_pair(state.user_places[row], visit.place + 1)
        if not state.user_places[row, 0, 0]:
            state.user_tags[row] = 0


@part
def prepare(work: Workspace, record: Array) -> None:
    """Find the peers, and sum up where the closest have been."""
    scratch, now = work.scratch, city_time(work.state.clocks[work.request.city], work.request.time)
    for slot in scratch.peer_slots[1 : 1 + scratch.peer_slots[0]]:
        scratch.peer_tags[slot] = 0
    sparse.empty(scratch.peer_visits)
    slots = scratch.peer_slots[1 : 1 + _weigh_peers(work, u64(h.unsigned(record[h.PERSON])))]
    scratch.peer_slots[0] = len(slots)

    weights = work.spare[0, : len(slots)]
    for i, slot in enumerate(slots):
        weights[i] = scratch.peer_weights[slot]
    low, high = _cut_off(weights)
    spare = MOST_PEERS - _count_above(weights, high)
    for i, weight in enumerate(weights):
        if weight > high or (weight > low and spare > 0):
            spare -= weight <= high
            _add_places(work, scratch.peer_tags[slots[i]], weight, now)


@inline
def _weigh_peers(work: Workspace, person: int) -> int:
    """Sharing a rare place counts for more. Returns how many peers there are."""
    scratch, visitors, peers = work.scratch, work.state.recent_visitors, 0
    for recent in work.recent[: work.user.recent]:
        prefetch(visitors[recent.place], 0)
    for recent in work.recent[: work.user.recent]:
        weight = f32(1) / np.sqrt(f32(work.places[recent.place].visitors + 1))
        for tag in visitors[recent.place, 0]:
            if not tag:
                break
            if tag == tag_of(person):
                continue
            slot = (tag >> 1) % _PEER_SLOTS
            while scratch.peer_tags[slot] and scratch.peer_tags[slot] != tag:
                slot = (slot + 1) % _PEER_SLOTS
            if not scratch.peer_tags[slot]:
                peers += 1
                scratch.peer_tags[slot], scratch.peer_weights[slot] = tag, 0
                scratch.peer_slots[peers] = slot
            scratch.peer_weights[slot] += weight
    return peers


@inline
def _count_above(weights: Array, limit: float) -> int:
    count = i32(0)
    for i in range(u64(len(weights))):
        count = i32(count + i32(weights[i] > limit))
    return count


@inline
def _cut_off(weights: Array) -> tuple[float, float]:
    """Close bounds on the weight of the last peer to follow, found by halving."""
    low, high = f32(0), f32(32 if len(weights) > MOST_PEERS else 0)
    for _ in range(11 if high else 0):
        middle = (low + high) / f32(2)
        low, high = (middle, high) if _count_above(weights, middle) > MOST_PEERS else (low, middle)
    return low, high


@inline
def _add_places(work: Workspace, tag: int, weight: float, now: int) -> None:
    row = row_of_user(work.state, tag)
    for i in range(USER_PLACES if row >= 0 else 0):
        place, time = work.state.user_places[row, 0, i], work.state.user_places[row, 1, i]
        if not place:
            break
        sums = sparse.sums_for(work.scratch.peer_visits, place - 1)
        slow = weight * fade(now - time, 30 * DAY)
        fast = weight * fade(now - time, HOUR if i == 0 else HOUR / 4)
        sums.slow, sums.slow_largest = sums.slow + slow, max(sums.slow_largest, slow)
        sums.fast, sums.fast_largest = sums.fast + fast, max(sums.fast_largest, fast)
        sums.peers += f32(1)


@inline
def promise(sums: Any) -> float:
    """A rough measure of whether the peers alone make a place worth scoring."""
    return sums.slow - sums.slow_largest + 20 * (sums.fast - sums.fast_largest)


@inline
def fetch(work: Workspace, place: int) -> None:
    for byte in (0, 64, 124):
        prefetch(work.state.recent_visitors[place], byte)
    prefetch(work.scratch.peer_visits.row_of, 2 * place)


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    """Kinship misses a peer who was displaced from their slot: one in sixteen at worst."""
    scratch, zero = work.scratch, f32(0)
    for lane in range(LANES):
        place, now = work.candidates.place[first + lane], work.candidates.about[first + lane].now
        sums = scratch.peer_visits.sums[scratch.peer_visits.row_of[place]]
        tile.peers[lane] = sums.slow - sums.slow_largest + f32(0.1)
        tile.peers_now[lane] = sums.fast - sums.fast_largest + f32(0.01)
        tile.peer_count[lane] = sums.peers

        visitors = work.state.recent_visitors[place]
        count = at_this_hour = age = kinship = largest = zero
        for i in range(RECENT_VISITORS):
            real, ago = f32(visitors[0, i] != 0), f32(i32(u32(now) - visitors[1, i]))
            count += real
            at_this_hour += real * same_hour(ago)
            age += real * np.sqrt(abs(ago))
        for i in range(u64(count if scratch.peer_slots[0] else 0)):
            slot = u32(visitors[0, i] >> u32(1)) & u32(_PEER_SLOTS - 1)
            weight = scratch.peer_weights[slot] * f32(scratch.peer_tags[slot] == visitors[0, i])
            kinship, largest = kinship + weight * weight, max(largest, weight * weight)
        kinship = max(kinship - largest, zero)
        kinship *= f32(10) / f32(work.user.recent + 5)
        tile.kinship[lane] = (kinship + f32(0.05)) / (count + f32(1))
        tile.visitors_hour[lane] = (at_this_hour + f32(0.3)) / (count + f32(1))
        tile.visitors_ago[lane] = (age / count if count else f32(1000)) + f32(300)
