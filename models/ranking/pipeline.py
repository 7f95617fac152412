"""One query, from a user's record to the picks: portray, retrieve, score, select, explain."""

from flaneur.models.algorithms import bpr, lc_poi
from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.algorithms.bpr_online import load_vector
from flaneur.models.compute.fast_math import exp, f32, i64, log, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.lanes import LANES
from flaneur.models.features.context import draw_context
from flaneur.models.features.echoes import listen
from flaneur.models.features.portrait import draw_genres, draw_habits
from flaneur.models.features.signal_names import Signal
from flaneur.models.features.signals import at, measure
from flaneur.models.features.state import Traces
from flaneur.models.geo.distance import great_circle_km
from flaneur.models.places.arrays import Counts
from flaneur.models.places.slot_counts import part_of
from flaneur.models.ranking import reasons
from flaneur.models.ranking.covering import fill_gaps, list_categories, weigh_categories
from flaneur.models.ranking.ranker import Ranker, score_tile, set_context
from flaneur.models.ranking.workspace import (
    BLEND,
    BPR,
    GIVEN,
    MGM,
    POPULAR,
    Filters,
    Portrait,
    Request,
    Slate,
)
from flaneur.models.retrieval.best_first import Scene
from flaneur.models.retrieval.candidates import retrieve, take_aim
from flaneur.models.retrieval.quadtree import Forest
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers

BLEND_POWER = 2 / 3
"""Relevance is the blend's odds against the best place, to this power. The odds themselves fall so
steeply after a check-in that coverage alone would fill the end of the list."""


@lean
def rank(
    request: Request,
    record: Array,
    filters: Filters,
    places: Array,
    counts: Counts,
    traces: Traces,
    factors: PlaceFactors,
    forest: Forest,
    ranker: Ranker,
    buffers: UserBuffers,
    portrait: Portrait,
    slate: Slate,
) -> tuple[int, float, float, float]:
    """Fill `slate.picks`. Returns how many, and the list's score, coverage and diversity."""
    sizes = portrait.sizes[0]
    sizes.distinct = h.tally_all(buffers, record)
    sizes.centres, sizes.fine_centres = h.load_centres(buffers, record, sizes.distinct, places)
    load_vector(buffers, record, sizes.distinct, factors, request.training, request.known_places)
    draw_habits(request, record, places, buffers, portrait)
    draw_genres(request, places, counts, traces, portrait)
    draw_context(request, record, places, counts, traces, buffers, portrait)
    listen(request, record, places, traces, portrait)

    scene = Scene(request, filters, places, counts, forest, portrait, slate)
    aim = take_aim(scene, traces, buffers)
    retrieve(scene, aim, traces, buffers)
    if not sizes.candidates:
        return 0, 0.0, 0.0, 0.0
    weigh_categories(scene)
    done = i64(0)
    while done < sizes.candidates:  # once, and again if coverage calls for more candidates
        measure(scene, traces, factors, buffers, done)
        _score(scene, ranker, done)
        list_categories(scene, done)
        first_round, done = done == 0, sizes.candidates
        count, score, coverage = lc_poi.pruned_lazy_greedy(
            *(slate.relevance[:done], slate.starts, slate.category, slate.cover, slate.weight[0]),
            *(request.k, request.beta, request.variety, slate.chosen, slate.gains),
        )
        if first_round and request.beta > 0 and count == request.k:
            fill_gaps(scene, aim, _least_gain(scene))
    mains = slate.mains[:count]
    _describe_picks(scene, mains)
    if request.model == BLEND:
        reasons.explain(scene, ranker, part_of(request.local), count)
    return count, score, coverage, lc_poi.diversity(mains)


@part
def _score(scene: Scene, ranker: Ranker, start: int) -> None:
    """Score the candidates from `start` on. Scores are logarithms, and the best has relevance 1."""
    slate, n = scene.slate, scene.portrait.sizes[0].candidates
    start -= start % LANES
    if scene.request.model == BLEND:
        set_context(ranker, scene.portrait.context, slate.layer)
        for tile in range(start // LANES, (n + LANES - 1) // LANES):
            score_tile(ranker, slate.layer[0], slate.signals[tile], slate.scores, tile)
    else:
        for i in range(start, n):
            slate.scores[i] = _plain_score(scene, i)
    # Left to itself, any model would send a traveller back to the places around their home.
    for i in range(u64(start), u64(n)):
        slate.scores[i] -= f32(5) * log(slate.geography[2, i])
    best = slate.scores[0]
    for i in range(n):
        best = max(best, slate.scores[i])
    power = f32(BLEND_POWER if scene.request.model == BLEND else 1)
    for i in range(n):
        slate.relevance[i] = exp(power * (slate.scores[i] - best))


@inline
def _least_gain(scene: Scene) -> float:
    """About what the last pick added to the objective."""
    request, slate, last = scene.request, scene.slate, scene.request.k - 1
    relevance = slate.relevance[slate.chosen[last]] * (1 - request.variety)
    return (1 - request.beta) * relevance + request.beta * slate.gains[last]


@inline
def _plain_score(scene: Scene, i: int) -> float:
    """The papers' models. They know nothing of a stranger, who gets what is popular nearby."""
    request, slate = scene.request, scene.slate
    row, tile, lane = scene.places[slate.place[i]], slate.signals[i // LANES], i % LANES
    if request.model == POPULAR or not scene.portrait.sizes[0].distinct:
        return log(f32(1 + row.visitors)) - f32(10) * f32(row.city != request.city)
    preference = tile[at(Signal.BPR, lane)]
    geography = slate.geography[0, i] + slate.geography[1, i]
    if request.model == MGM:
        return geography
    return preference if request.model == BPR else bpr.fuse(preference, geography)


@part
def _describe_picks(scene: Scene, mains: Array) -> None:
    """Fill in what the reply needs, and the picks' main categories."""
    request, slate = scene.request, scene.slate
    for n in range(len(mains)):
        i, pick = slate.chosen[n], slate.picks[n]
        row = scene.places[slate.place[i]]
        pick.place, pick.lat, pick.lon = slate.place[i], row.lat, row.lon
        pick.km = (
            great_circle_km(row.lat, row.lon, request.lat, request.lon)
            if request.anchor == GIVEN
            else 0
        )
        pick.relevance, pick.gain = slate.relevance[i], slate.gains[n]
        pick.reason, pick.second_reason = _plain_reasons(scene, row.visitors)
        named = slate.starts[i + 1] > slate.starts[i]
        mains[n] = slate.category[slate.starts[i]] if named else lc_poi.NO_CATEGORY


@inline
def _plain_reasons(scene: Scene, visitors: int) -> tuple[int, int]:
    model = scene.request.model
    if model == POPULAR or not scene.portrait.sizes[0].distinct:
        return (reasons.POPULAR if visitors >= reasons.CROWD else reasons.NONE), reasons.NONE
    if model == MGM:
        return reasons.USUAL_AREA, reasons.NONE
    return reasons.SIMILAR, (reasons.NONE if model == BPR else reasons.USUAL_AREA)
