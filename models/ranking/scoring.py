"""Candidates' scores from their signals, by the ranker or by one of the papers' models."""

from typing import Any

from flaneur.models.algorithms import bpr
from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.jit import inline, lean
from flaneur.models.compute.simd import LANES, store
from flaneur.models.ranking.ranker import Ranker, score_tile, set_context
from flaneur.models.request import BLEND, BPR, MGM, POPULAR
from flaneur.models.workspace import Workspace

BLEND_POWER = 2 / 3
"""Relevance is the ranker's odds against the best place, to this power. The odds themselves fall so
steeply after a check-in that coverage alone would fill the end of the list."""


@lean
def score(work: Workspace, ranker: Ranker) -> None:
    """Score the candidates that are new since the last call. A score is ln(relevance) + c."""
    progress, is_blend = work.progress, work.request.model == BLEND
    if is_blend and not progress.scored:
        set_context(ranker, work.context_values, work.weights)
    for first in range(progress.scored // LANES * LANES, progress.retrieved, LANES):
        tile, raw = work.tiles[first // LANES], work.spare[0]
        if is_blend:
            store(raw, score_tile(ranker, work.weights[0], work.signals[first // LANES]))
        for i in range(max(first, progress.scored), min(first + LANES, progress.retrieved)):
            lane = i - first
            if is_blend:
                value = f32(BLEND_POWER) * (raw[lane] - tile.too_far[lane]) - tile.likely_shut[lane]
            else:
                value = _plain_score(work, i, tile, lane) - tile.too_far[lane]
            work.candidates.score[i] = value
    progress.scored = progress.retrieved


@inline
def _plain_score(work: Workspace, i: int, tile: Any, lane: int) -> float:
    """The papers' models. They know nothing of a stranger, who gets what is popular nearby."""
    model, row = work.request.model, work.places[work.candidates.place[i]]
    if model == POPULAR or not work.user.distinct:
        return log(f32(1 + row.visitors)) - f32(10) * f32(row.city != work.request.city)
    if model == MGM:
        return work.scratch.log_mgm[0, i] + work.scratch.log_mgm[1, i]
    if model == BPR:
        return tile.bpr_score[lane]
    # As in GeoMF, activity draws a user to what is near it. Here that is the latest, as it fades.
    activity = -work.context.within_hours * tile.from_anchor[lane]
    return bpr.fuse(tile.bpr_score[lane], (work.scratch.log_mgm[0, i] + activity) / f32(2))
