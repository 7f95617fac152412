"""Why a place was picked: the signals without which it would have scored lower.

Each reason's signals are set to the candidates' mean in turn, and the picks are scored again. Of
the reasons that are true of a pick, those come first that lift it more than the other picks.
"""

import numpy as np

from flaneur.models.algorithms import lc_poi
from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.simd import LANES, load, spread, store, total
from flaneur.models.features.families import LOGGED, REASONS, ROWS
from flaneur.models.geo.distance import great_circle_km
from flaneur.models.places.hours import open_until
from flaneur.models.ranking.ranker import Ranker, score_tile
from flaneur.models.request import BLEND, POSITION
from flaneur.models.retrieval.filters import Filters
from flaneur.models.workspace import Workspace

LEAST_LIFT = 0.2
"""In units of the ranker's score: what a reason must add to a place."""
SHARED_LIFT = 0.8
"""How much of the picks' mean lift is held against a reason, since it sets none of them apart."""
_KEPT = 3


def _bound(name: str, value: float) -> float:
    return np.log(value) if LOGGED[ROWS.index(name)] else value


_COUNT, _ROW_COUNT = len(REASONS), len(ROWS)
_RESTS_ON = np.array([np.isin(ROWS, reason.signals) for reason in REASONS])
_AMONG_PICKS = np.array([reason.among_picks for reason in REASONS])
_LAST_RESORT = np.array([reason.last_resort for reason in REASONS])
_BOUNDS = np.array(
    [
        (number, ROWS.index(name), sign, sign * _bound(name, value) - 1e-4)
        for number, reason in enumerate(REASONS)
        for sign, bounds in ((1, reason.at_least), (-1, reason.at_most))
        for name, value in bounds.items()
    ]
)
"""Rows of (reason, row of the tile, sign, the least that sign × value may be)."""


@lean
def describe(work: Workspace, ranker: Ranker, filters: Filters, count: int) -> float:
    """Fill in the first `count` picks for the reply, and return their diversity."""
    request, selection, candidates = work.request, work.selection, work.candidates
    for n in range(count):
        i, pick = selection.chosen[n], selection.picks[n]
        row = work.places[candidates.place[i]]
        pick.place, pick.lat, pick.lon = candidates.place[i], row.lat, row.lon
        pick.hours, pick.attributes = row.hours, row.attributes
        pick.open_until = open_until(filters.hours, row.hours, request.time)
        pick.relevance, pick.gain, pick.reasons = candidates.relevance[i], selection.gains[n], 0
        if request.anchor == POSITION:
            pick.km = great_circle_km(row.lat, row.lon, request.lat, request.lon)
        selection.mains[n] = row.category if row.category else lc_poi.NO_CATEGORY
    if count and request.model == BLEND:
        _set_means(work, len(ranker.hidden))
        for first in range(0, count, LANES):
            _choose_reasons(
                work, ranker, selection.chosen[first : min(first + LANES, count)], first
            )
    return lc_poi.diversity(selection.mains[:count])


@inline
def _set_means(work: Workspace, signals: int) -> None:
    """Put the candidates' mean of each signal in `work.spare[0]`."""
    count = work.progress.scored
    tiles = (count + LANES - 1) // LANES
    for row in range(signals):
        sums = spread(0)
        for tile in range(tiles):
            sums = sums + load(work.signals[tile], row)
        padding = f32(tiles * LANES - count) * work.signals[tiles - 1, (row + 1) * LANES - 1]
        work.spare[0, row] = (total(sums) - padding) / f32(count)


@part
def _copy_tile(work: Workspace, which: Array, tile: Array) -> None:
    for lane in range(len(which)):
        source = work.signals[which[lane] // LANES, which[lane] % LANES :]
        for row in range(_ROW_COUNT):
            tile[row * LANES + lane] = source[row * LANES]


@part
def _lift(work: Workspace, ranker: Ranker, actual: Array, reason: int, lifts: Array) -> None:
    """Take from `lifts` the tile's scores when a reason's signals are at their means."""
    means, altered = work.spare[0], work.spare[2]
    for row in range(len(ranker.hidden)):
        is_replaced = _RESTS_ON[reason, row]
        store(altered[row * LANES :], spread(means[row]) if is_replaced else load(actual, row))
    store(lifts, load(lifts) - score_tile(ranker, work.weights[0], altered))


@inline
def _choose_reasons(work: Workspace, ranker: Ranker, chosen: Array, first: int) -> None:
    actual, lifts, untrue = work.spare[1], work.spare[3], work.spare[4]
    _copy_tile(work, chosen, actual)
    scores = score_tile(ranker, work.weights[0], actual)
    for reason in range(_COUNT):
        store(lifts[reason * LANES :], scores)
        store(untrue[reason * LANES :], spread(0))
    for bound in _BOUNDS:
        reason, row = int(bound[0]), int(bound[1])
        for lane in range(len(chosen)):
            untrue[reason * LANES + lane] += bound[2] * actual[row * LANES + lane] < bound[3]

    for reason in range(_COUNT):
        lift, wrong, any_true = lifts[reason * LANES :], untrue[reason * LANES :], False
        for lane in range(len(chosen)):
            any_true |= not wrong[lane]
        if any_true:
            _lift(work, ranker, actual, reason, lift)
        mean = f32(0)
        for lane in range(len(chosen)):
            mean += lift[lane] / f32(len(chosen))
        for lane in range(len(chosen)):
            counts = lift[lane] > max(LEAST_LIFT, _AMONG_PICKS[reason] * mean) and not wrong[lane]
            priority = -1e9 if _LAST_RESORT[reason] else lift[lane] - SHARED_LIFT * mean
            lift[lane] = priority if counts else -np.inf

    for lane in range(len(chosen)):
        for position in range(_KEPT):
            best = 0
            for reason in range(1, _COUNT):
                if lifts[reason * LANES + lane] > lifts[best * LANES + lane]:
                    best = reason
            if lifts[best * LANES + lane] > -np.inf and not (position and _LAST_RESORT[best]):
                work.selection.picks[first + lane].reasons |= (best + 1) << 8 * position
                lifts[best * LANES + lane] = -np.inf


@lean
def lifts_over_picks(work: Workspace, ranker: Ranker, which: Array, count: int) -> None:
    """For up to `LANES` candidates, what each reason's signals add to their scores beside the mean
    of the first `count` picks. Fills `work.spare[3]`, as [reason, candidate]."""
    means, actual, lifts = work.spare[0], work.spare[1], work.spare[3]
    for row in range(len(ranker.hidden)):
        means[row] = 0
        for i in work.selection.chosen[:count]:
            means[row] += work.signals[i // LANES, row * LANES + i % LANES] / f32(count)
    _copy_tile(work, which, actual)
    for reason in range(_COUNT):
        store(lifts[reason * LANES :], score_tile(ranker, work.weights[0], actual))
        _lift(work, ranker, actual, reason, lifts[reason * LANES :])
