"""Why a place was picked: the signals without which it would have scored lower.

Each family of signals is set to the candidates' average in turn, and the picks are scored again.
No reason rests on fewer than `CROWD` other people, so none can point at one of them.
"""

import numpy as np

from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.lanes import LANES, load, spread, store
from flaneur.models.compute.simd import total
from flaneur.models.features import echoes
from flaneur.models.features import portrait as habits
from flaneur.models.features.signal_names import Signal
from flaneur.models.features.signals import at
from flaneur.models.ranking.ranker import Ranker, score_tile
from flaneur.models.ranking.workspace import GIVEN, GUESSED
from flaneur.models.retrieval.best_first import Scene

NONE, NEARBY, USUAL_AREA, POPULAR, TRENDING, BUSY, TASTE, PEERS, NEXT, REGULAR, SIMILAR = range(11)
CROWD = 3
LEAST_LIFT = 0.2
"""In units of score: a family must make a place this much likelier to count as a reason."""

_FAMILIES = {
    NEARBY: (Signal.NEAR, Signal.AREA),
    USUAL_AREA: (*range(Signal.SECOND_LAST, Signal.LATELY + 1), Signal.MGM, Signal.FINE_MGM),
    POPULAR: (Signal.VISITORS, Signal.LOYALTY, Signal.HABIT, Signal.BPR),
    TRENDING: (Signal.BURST, Signal.TODAY, Signal.TREND, Signal.IDLE, Signal.CALLED_AGO),
    BUSY: (Signal.HOUR, Signal.PART, Signal.GENRE_HOUR, Signal.TRY_HOUR, Signal.CALLED_NOW),
    TASTE: (Signal.TASTE, Signal.RECENT_TASTE, Signal.HOURLY_TASTE),
    PEERS: (Signal.PEERS, Signal.PEERS_NOW, Signal.KIN),
    NEXT: (Signal.ONWARD, Signal.INWARD, Signal.RELATED),
    REGULAR: range(Signal.VISITS, Signal.KNOWN + 1),
}
_FAMILY_OF = np.zeros(len(Signal), np.int8)
for _reason, _signals in _FAMILIES.items():
    _FAMILY_OF[list(_signals)] = _reason


@part
def explain(scene: Scene, ranker: Ranker, part_of_week: int, picks: int) -> None:
    """Give each pick its two strongest reasons, or fewer."""
    slate, signals = scene.slate, len(ranker.hidden)
    means, actual, altered, scores = slate.spare[0], slate.spare[1], slate.spare[2], slate.spare[3]
    candidates = scene.portrait.sizes[0].candidates
    tiles = (candidates + LANES - 1) // LANES
    for s in range(signals):
        sums = spread(0)
        for tile in range(tiles):
            sums = sums + load(slate.signals[tile], s)
        padding = f32(tiles * LANES - candidates) * slate.signals[tiles - 1, (s + 1) * LANES - 1]
        means[s] = (total(sums) - padding) / f32(candidates)

    for first in range(0, picks, LANES):
        count = min(LANES, picks - first)
        for lane in range(count):
            i = slate.chosen[first + lane]
            for s in range(signals):
                actual[s * LANES + lane] = slate.signals[i // LANES, s * LANES + i % LANES]
        last = REGULAR if scene.request.include_visited else NEXT
        for reason in range(NEARBY, last + 1):
            for s in range(signals):
                store(altered, s, spread(means[s]) if _FAMILY_OF[s] == reason else load(actual, s))
            score_tile(ranker, slate.layer[0], altered, scores, reason)
        for lane in range(count):
            pick, score = slate.picks[first + lane], slate.scores[slate.chosen[first + lane]]
            best = second = f32(LEAST_LIFT)
            pick.reason = pick.second_reason = NONE
            for reason in range(NEARBY, last + 1):
                lift = score - scores[reason * LANES + lane]
                if lift > second and _is_true(
                    scene, reason, pick.place, part_of_week, actual, lane
                ):
                    if lift > best:
                        pick.second_reason, second = pick.reason, best
                        pick.reason, best = reason, lift
                    else:
                        pick.second_reason, second = reason, lift


@inline
def _is_true(
    scene: Scene, reason: int, place: int, part_of_week: int, tile: Array, lane: int
) -> bool:
    """Whether the words for a reason would be a fair thing to say of this place."""
    row, portrait = scene.places[place], scene.portrait
    if reason == NEARBY:
        near = scene.request.anchor != GUESSED and tile[at(Signal.AREA, lane)] < log(f32(1 + 3**2))
        return near or scene.request.anchor == GIVEN
    if reason == USUAL_AREA:
        return tile[at(Signal.CLOSEST, lane)] < log(f32(2**2))
    if reason == TASTE:
        return row.category_row > 0 and portrait.genres[habits.TRIED, row.category_row] > 1
    if reason == REGULAR:
        return tile[at(Signal.KNOWN, lane)] > 0
    if row.visitors < CROWD:
        return False
    if reason == TRENDING:
        return tile[at(Signal.TREND, lane)] > log(f32(CROWD - 0.5))
    if reason == BUSY:
        return scene.counts.parts[place, part_of_week] >= CROWD and tile[at(Signal.PART, lane)] > 0
    echo = portrait.echoes[portrait.echo_of[place]]
    if reason == PEERS:
        return echo[echoes.WITNESSES] >= CROWD
    return reason == POPULAR or echo[echoes.ONWARD] + echo[echoes.INWARD] + echo[echoes.RELATED] > 0
