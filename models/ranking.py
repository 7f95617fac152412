"""One query, from a user's record to the picks: portray, retrieve, score, select, explain."""

from flaneur.models import bpr, reasons, selection
from flaneur.models import history as h
from flaneur.models.context import draw_context
from flaneur.models.counts import part_of
from flaneur.models.covering import fill_gaps, list_categories, weigh_categories
from flaneur.models.echoes import listen
from flaneur.models.geo import great_circle_km
from flaneur.models.history import Desk
from flaneur.models.index import Forest
from flaneur.models.jit import Array, inline, lean, part
from flaneur.models.lanes import LANES
from flaneur.models.network import Network, score_tile, set_context
from flaneur.models.numerics import exp, f32, i64, log, u64
from flaneur.models.online import load_vector
from flaneur.models.portrait import draw_genres, draw_habits
from flaneur.models.retrieval import retrieve, take_aim
from flaneur.models.search import Scene
from flaneur.models.signal_names import Signal
from flaneur.models.signals import at, measure
from flaneur.models.slate import BLEND, BPR, GIVEN, MGM, POPULAR, Ask, Filters, Portrait, Slate
from flaneur.models.state import Counts, Factors, Traces

BLEND_POWER = 2 / 3
"""Relevance is the blend's odds against the best place, to this power. The odds themselves fall so
steeply after a check-in that coverage alone would fill the end of the list."""


@lean
def rank(
    ask: Ask,
    record: Array,
    filters: Filters,
    places: Array,
    counts: Counts,
    traces: Traces,
    factors: Factors,
    forest: Forest,
    network: Network,
    desk: Desk,
    portrait: Portrait,
    slate: Slate,
) -> tuple[int, float, float, float]:
    """Fill `slate.picks`. Returns how many, and the list's score, coverage and diversity."""
    sizes = portrait.sizes[0]
    sizes.distinct = h.tally_all(desk, record)
    sizes.centres, sizes.fine_centres = h.load_centres(desk, record, sizes.distinct, places)
    load_vector(desk, record, sizes.distinct, factors, ask.training, ask.known_places)
    draw_habits(ask, record, places, desk, portrait)
    draw_genres(ask, places, counts, traces, portrait)
    draw_context(ask, record, places, counts, traces, desk, portrait)
    listen(ask, record, places, traces, portrait)

    scene = Scene(ask, filters, places, counts, forest, portrait, slate)
    aim = take_aim(scene, traces, desk)
    retrieve(scene, aim, traces, desk)
    if not sizes.candidates:
        return 0, 0.0, 0.0, 0.0
    weigh_categories(scene)
    done = i64(0)
    while done < sizes.candidates:  # once, and again if coverage calls for more candidates
        measure(scene, traces, factors, desk, done)
        _score(scene, network, done)
        list_categories(scene, done)
        first_round, done = done == 0, sizes.candidates
        count, score, coverage = selection.pruned_lazy_greedy(
            *(slate.relevance[:done], slate.starts, slate.category, slate.cover, slate.weight[0]),
            *(ask.k, ask.beta, ask.variety, slate.chosen, slate.gains),
        )
        if first_round and ask.beta > 0 and count == ask.k:
            fill_gaps(scene, aim, _least_gain(scene))
    mains = slate.mains[:count]
    _describe_picks(scene, mains)
    if ask.model == BLEND:
        reasons.explain(scene, network, part_of(ask.local), count)
    return count, score, coverage, selection.diversity(mains)


@part
def _score(scene: Scene, network: Network, start: int) -> None:
    """Score the candidates from `start` on. Scores are logarithms, and the best has relevance 1."""
    slate, n = scene.slate, scene.portrait.sizes[0].candidates
    start -= start % LANES
    if scene.ask.model == BLEND:
        set_context(network, scene.portrait.context, slate.layer)
        for tile in range(start // LANES, (n + LANES - 1) // LANES):
            score_tile(network, slate.layer[0], slate.signals[tile], slate.scores, tile)
    else:
        for i in range(start, n):
            slate.scores[i] = _plain_score(scene, i)
    # Left to itself, any model would send a traveller back to the places around their home.
    for i in range(u64(start), u64(n)):
        slate.scores[i] -= f32(5) * log(slate.geography[2, i])
    best = slate.scores[0]
    for i in range(n):
        best = max(best, slate.scores[i])
    power = f32(BLEND_POWER if scene.ask.model == BLEND else 1)
    for i in range(n):
        slate.relevance[i] = exp(power * (slate.scores[i] - best))


@inline
def _least_gain(scene: Scene) -> float:
    """About what the last pick added to the objective."""
    ask, slate, last = scene.ask, scene.slate, scene.ask.k - 1
    relevance = slate.relevance[slate.chosen[last]] * (1 - ask.variety)
    return (1 - ask.beta) * relevance + ask.beta * slate.gains[last]


@inline
def _plain_score(scene: Scene, i: int) -> float:
    """The papers' models. They know nothing of a stranger, who gets what is popular nearby."""
    ask, slate = scene.ask, scene.slate
    row, tile, lane = scene.places[slate.place[i]], slate.signals[i // LANES], i % LANES
    if ask.model == POPULAR or not scene.portrait.sizes[0].distinct:
        return log(f32(1 + row.visitors)) - f32(10) * f32(row.city != ask.city)
    preference = tile[at(Signal.BPR, lane)]
    geography = slate.geography[0, i] + slate.geography[1, i]
    if ask.model == MGM:
        return geography
    return preference if ask.model == BPR else bpr.fuse(preference, geography)


@part
def _describe_picks(scene: Scene, mains: Array) -> None:
    """Fill in what the reply needs, and the picks' main categories."""
    ask, slate = scene.ask, scene.slate
    for n in range(len(mains)):
        i, pick = slate.chosen[n], slate.picks[n]
        row = scene.places[slate.place[i]]
        pick.place, pick.lat, pick.lon = slate.place[i], row.lat, row.lon
        pick.km = great_circle_km(row.lat, row.lon, ask.lat, ask.lon) if ask.anchor == GIVEN else 0
        pick.relevance, pick.gain = slate.relevance[i], slate.gains[n]
        pick.reason, pick.second_reason = _plain_reasons(scene, row.visitors)
        named = slate.starts[i + 1] > slate.starts[i]
        mains[n] = slate.category[slate.starts[i]] if named else selection.NO_CATEGORY


@inline
def _plain_reasons(scene: Scene, visitors: int) -> tuple[int, int]:
    model = scene.ask.model
    if model == POPULAR or not scene.portrait.sizes[0].distinct:
        return (reasons.POPULAR if visitors >= reasons.CROWD else reasons.NONE), reasons.NONE
    if model == MGM:
        return reasons.USUAL_AREA, reasons.NONE
    return reasons.SIMILAR, (reasons.NONE if model == BPR else reasons.USUAL_AREA)
