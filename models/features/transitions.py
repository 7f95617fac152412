"""Where people go next: from the user's last place, around their other places, and by category.

Each signal between places leaves out its largest single contribution, so none can tell what one
person did.
"""

from typing import Any

import numpy as np

from flaneur.models.compute import sparse
from flaneur.models.compute.fast_math import f32, i64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.recency_lists import drop, push
from flaneur.models.compute.simd import LANES, gather, load, prefetch, store
from flaneur.models.features.base import TRUSTED, Family, Reason, Table, Visit, smoothed
from flaneur.models.features.categories import ALL_ROWS
from flaneur.models.units import HOUR
from flaneur.models.workspace import Workspace

KEPT = 16
ONWARD, INWARD, RELATED = range(3)
OUTING = 12 * HOUR
"""Check-ins closer than this are a transition from one place to the next."""
ON_THE_WAY = 3 * HOUR
"""Transitions to a new place within this time are counted apart too."""
RELATED_PLACES = 6
_MOST = (RELATED_PLACES + 1) * 2 * KEPT
_SUMS = [("total", "<f4", 3), ("largest", "<f4", 3), ("newest", "<i4")]
_SHARE = [("person", "<i4"), ("weight", "<f4"), ("older", "<i4")]

FAMILY = Family(
    logged=("onward", "inward", "related", "category_next", "first_visit_next"),
    state={
        # A place's latest transitions, onward and inward: place + 1, and 16 bits of who made it.
        "transitions": Table("place", "<u4", (2, KEPT)),
        "transition_tags": Table("place", "<u2", (2, KEPT)),
        # By category row, then by the next one: all transitions, and those to a new place.
        "category_transitions": Table(ALL_ROWS, "<f4", (2, ALL_ROWS + 1)),
    },
    scratch={
        "linked": lambda sizes: sparse.new_sums(sizes.places, _MOST, _SUMS),
        # What each person adds to a place's sums, as a list linked from its `newest`.
        "shares": lambda _: np.zeros(_MOST + 1, _SHARE),
    },
    reasons=(
        Reason(
            "a common next stop",
            ("onward", "inward"),
            at_least={"onward": 2.4},
            held_back="seldom the next stop",
        ),
        Reason("goes with places you have been", ("related",), at_least={"related": 1.4}),
    ),
)


@inline
def _short_tag(tag: int) -> int:
    return tag >> 16 | 1


@part
def _link(state: Any, place: int, way: int, other: int, tag: int) -> None:
    """One person has one entry for a pair of places, however often they go that way."""
    others, tags, at = state.transitions[place, way], state.transition_tags[place, way], 0
    while at < KEPT - 1 and not (others[at] == other + 1 and tags[at] == tag):
        at += 1
    push(others, other + 1, at)
    push(tags, tag, at)


@inline
def learn(state: Any, places: Array, visit: Visit) -> None:
    if visit.trust < TRUSTED or visit.previous < 0 or visit.gap >= OUTING:
        return
    _link(state, visit.previous, i64(ONWARD), visit.place, _short_tag(visit.tag))
    _link(state, visit.place, i64(INWARD), visit.previous, _short_tag(visit.tag))
    counts = state.category_transitions[places[visit.previous].category_row]
    for kind in range(1 + (visit.first and visit.gap < ON_THE_WAY)):
        counts[kind, places[visit.place].category_row] += visit.trust
        counts[kind, ALL_ROWS] += visit.trust


@part
def _unlink(state: Any, place: int, way: int, other: int, tag: int) -> None:
    """Drop a person's entries for another place, or with -1 for all. Tag 0 may be anyone."""
    others, tags = state.transitions[place, way], state.transition_tags[place, way]
    for at in range(KEPT - 1, -1, -1):
        if (tags[at] == tag and other < 0) or (others[at] == other + 1 and tags[at] in (tag, 0)):
            drop(others, at)
            drop(tags, at)


@inline
def unlearn(state: Any, visit: Visit) -> None:
    tag = _short_tag(visit.tag)
    if visit.previous >= 0:
        _unlink(state, visit.previous, i64(ONWARD), visit.place, tag)
        _unlink(state, visit.place, i64(INWARD), visit.previous, tag)
    for way in range(2 if visit.first else 0):
        for at in range(KEPT):
            if state.transition_tags[visit.place, way, at] == tag:
                _unlink(
                    state, state.transitions[visit.place, way, at] - 1, 1 - way, visit.place, tag
                )
        _unlink(state, visit.place, way, i64(-1), tag)


@part
def prepare(work: Workspace) -> None:
    sparse.empty(work.scratch.linked)
    last, others, shares = work.user.last, work.recent[: min(work.user.recent, RELATED_PLACES)], 0
    for recent in others:
        prefetch(work.state.transitions[recent.place], 0)
        prefetch(work.state.transitions[recent.place], 4 * KEPT)
        prefetch(work.state.transition_tags[recent.place], 0)
    for i in range(-1 if last >= 0 else 0, len(others)):
        place = last if i < 0 else i64(others[i].place)
        for way in range(2 if i < 0 or place != last else 0):
            signal, weight = (way, f32(1)) if i < 0 else (RELATED, f32(4) / f32(4 + i))
            shares = _add_transitions(work, place, way, signal, weight, shares)


@inline
def _add_transitions(
    work: Workspace, place: int, way: int, signal: int, weight: float, used: int
) -> int:
    """Returns how many shares are then in use."""
    shares = work.scratch.shares
    for i in range(KEPT):
        other = work.state.transitions[place, way, i]
        if not other:
            break
        sums = sparse.sums_for(work.scratch.linked, other - 1)
        person, at = signal << 16 | work.state.transition_tags[place, way, i], i64(sums.newest)
        while at and shares[at].person != person:
            at = shares[at].older
        if not at:
            at = used = used + 1
            shares[at].person, shares[at].weight, shares[at].older = person, 0, sums.newest
            sums.newest = at
        shares[at].weight += weight
        sums.total[signal] += weight
        sums.largest[signal] = max(sums.largest[signal], shares[at].weight)
    return used


@inline
def _of_others(sums: Any, signal: int) -> float:
    return sums.total[signal] - sums.largest[signal]


@inline
def promise(sums: Any) -> float:
    """A rough measure of whether transitions alone make a place worth scoring."""
    return _of_others(sums, ONWARD) + _of_others(sums, INWARD) + _of_others(sums, RELATED) / 2


@inline
def from_last_category(work: Workspace) -> tuple[Array, float]:
    """The counts of what follows the last place's category, and 0 if that is not known, else 1."""
    known = work.user.last >= 0 and work.context.has_categories > 0
    row = work.places[work.user.last].category_row if known else 0
    return work.state.category_transitions[row], f32(known)


@inline
def fetch(work: Workspace, place: int) -> None:
    prefetch(work.scratch.linked.row_of, 2 * place)


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    linked, row = work.scratch.linked, work.candidates.about.category_row[first:]
    for lane in range(LANES):
        sums = linked.sums[linked.row_of[work.candidates.place[first + lane]]]
        tile.onward[lane] = _of_others(sums, ONWARD) + f32(0.5)
        tile.inward[lane] = _of_others(sums, INWARD) + f32(0.5)
        tile.related[lane] = _of_others(sums, RELATED) + f32(0.5)

    counts, known = from_last_category(work)
    seen = gather(counts[0], row) * known / load(tile.category_share)
    store(tile.category_next, smoothed(seen, counts[0, ALL_ROWS] * known, 100.0))
    tries = work.state.first_visit_hours[24]
    share = gather(tries, row) / (tries[ALL_ROWS] + 1) + 0.0005
    seen = gather(counts[1], row) * known / share
    store(tile.first_visit_next, smoothed(seen, counts[1, ALL_ROWS] * known, 50.0))
