"""What others' visits say: where the user's peers and companions went, and what comes next."""

import numpy as np

from flaneur.models.compute.fast_math import f32, i32, i64, u32, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.lanes import prefetch
from flaneur.models.features.portrait import fade, same_hour
from flaneur.models.features.state import CALLERS, COMPANIONS, LINKS, STOPS, Traces
from flaneur.models.features.traces import tag_of, trail_of
from flaneur.models.ranking.workspace import ECHO_WIDTH, PEER_SLOTS, Portrait, Request
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h

PEERS, PEERS_NOW, COMPANY, COMPANY_NOW, ONWARD, INWARD, RELATED, WITNESSES = range(ECHO_WIDTH)
"""The columns of `Portrait.echoes`. `WITNESSES` counts the peers behind a place."""
MOST_PEERS = 24
RELATED_SPOTS = 6


@part
def listen(
    request: Request, record: Array, places: Array, traces: Traces, portrait: Portrait
) -> None:
    """Fill in the echoes of the user's latest places."""
    sizes = portrait.sizes[0]
    for row in range(1, sizes.echoes):
        portrait.echo_of[portrait.echoed[row]] = 0
    for slot in portrait.peers[: sizes.peers]:
        portrait.peer_tags[slot] = 0
    sizes.echoes = 1
    tag = tag_of(u64(h.unsigned(record[h.PERSON])))
    then = min(request.time, traces.city_clock[request.city] + HOUR)

    for spot in portrait.spots[: sizes.spots]:
        prefetch(traces.callers[spot.place], 0)
    for spot in portrait.spots[: min(sizes.spots, RELATED_SPOTS)]:
        prefetch(traces.links[spot.place], 0)
        prefetch(traces.links[spot.place], 4 * LINKS)

    own = trail_of(traces, tag)
    if record[h.RECENT] and own >= 0:
        for seat in range(COMPANIONS):
            other, weight = traces.companions[own, 0, seat], f32(traces.companions[own, 1, seat])
            if other:
                _follow(traces, other, weight, i64(COMPANY), request.time, then, portrait)

    peers = sizes.peers = _find_peers(places, traces, tag, portrait)
    floor = _weakest_kept(portrait, peers)
    for slot in portrait.peers[:peers]:
        other, weight = portrait.peer_tags[slot], portrait.peer_weights[slot]
        if weight > floor:
            _follow(traces, other, weight, i64(PEERS), request.time, then, portrait)

    for spot in range(min(sizes.spots, RELATED_SPOTS)):
        place = portrait.spots[spot].place
        for way in range(2):
            column = ONWARD + way if place == sizes.last else RELATED
            weight = f32(1) if place == sizes.last else f32(4) / f32(4 + spot)
            for i in range(LINKS):
                link = traces.links[place, way, i]
                if not link:
                    break
                portrait.echoes[_row(portrait, link - 1), column] += weight


@inline
def of_callers(callers: Array, portrait: Portrait, now: int, then: int) -> tuple[float, ...]:
    """Means over a place's latest visitors: kinship, nearness to this hour, and √(seconds since).

    It misses a peer who was displaced from their slot of the table: one in sixteen at worst.
    """
    count = kin = hourly = age = f32(0)
    clock_ahead = f32((now - then) % DAY)
    for i in range(CALLERS):
        tag, ago = callers[0, i], f32(i32(u32(then) - callers[1, i]))
        slot, real = u32(tag >> u32(1)) & u32(PEER_SLOTS - 1), f32(tag != 0)
        weight = portrait.peer_weights[slot] * f32(portrait.peer_tags[slot] == tag)
        count += real
        kin += real * weight * weight
        hourly += real * (same_hour(ago + clock_ahead) + f32(1 / 37))
        age += real * np.sqrt(abs(ago))
    kin *= f32(10) / f32(portrait.sizes[0].spots + 5)
    each = f32(1) / (count + f32(1))
    return (kin + f32(0.05)) * each, (hourly + f32(0.3)) * each, age / max(count, f32(1)) + f32(300)


@inline
def loudness(echo: Array) -> float:
    """A rough measure of whether an echo alone makes its place worth scoring."""
    now = 20 * echo[PEERS_NOW] + 10 * echo[COMPANY_NOW]
    return now + echo[PEERS] + echo[ONWARD] + echo[INWARD] + (echo[COMPANY] + echo[RELATED]) / 2


@inline
def _row(portrait: Portrait, place: int) -> int:
    row = i64(portrait.echo_of[place])
    if not row:
        row = portrait.sizes[0].echoes
        portrait.sizes[0].echoes += 1
        portrait.echo_of[place], portrait.echoed[row] = row, place
        for column in range(ECHO_WIDTH):
            portrait.echoes[row, column] = 0
    return row


@part
def _follow(
    traces: Traces, tag: int, weight: float, column: int, now: int, then: int, portrait: Portrait
) -> None:
    """Add one person's latest stops, fading slowly in `column` and quickly in the next."""
    trail = trail_of(traces, tag)
    for stop in range(STOPS if trail >= 0 else 0):
        link = traces.stops[trail, 0, stop]
        if not link:
            break
        echo, time = portrait.echoes[_row(portrait, link - 1)], traces.stops[trail, 1, stop]
        echo[column] += weight * fade(then - time, 30 * DAY)
        echo[column + 1] += weight * fade(now - time, HOUR if stop == 0 else HOUR / 4)
        echo[WITNESSES] += f32(column == PEERS)


@part
def _find_peers(places: Array, traces: Traces, own_tag: int, portrait: Portrait) -> int:
    """Weigh the other recent visitors to the user's places. Sharing a rare place counts more."""
    peers = 0
    for spot in range(portrait.sizes[0].spots):
        place = portrait.spots[spot].place
        weight = f32(1) / np.sqrt(f32(places[place].visitors + 1))
        for i in range(CALLERS):
            tag = traces.callers[place, 0, i]
            if not tag:
                break
            if tag == own_tag:
                continue
            slot = (tag >> 1) % PEER_SLOTS
            while portrait.peer_tags[slot] and portrait.peer_tags[slot] != tag:
                slot = (slot + 1) % PEER_SLOTS
            if not portrait.peer_tags[slot]:
                portrait.peer_tags[slot], portrait.peer_weights[slot] = tag, 0
                portrait.peers[peers] = slot
                peers += 1
            portrait.peer_weights[slot] += weight
    return peers


@part
def _weakest_kept(portrait: Portrait, peers: int) -> float:
    """A weight that at most `MOST_PEERS` exceed, found by halving."""
    low, high = f32(0), f32(2)
    for _ in range(7 if peers > MOST_PEERS else 0):
        middle, above = (low + high) / f32(2), 0
        for i in range(peers):
            above += portrait.peer_weights[portrait.peers[i]] > middle
        low, high = (middle, high) if above > MOST_PEERS else (low, middle)
    return high if peers > MOST_PEERS else low
