"""Choosing the few hundred places that are worth scoring."""

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.fast_math import f32, i64, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.features import echoes
from flaneur.models.features.portrait import DAY_TRIP_KM, FOLLOWS, TIMELY, TRIED
from flaneur.models.features.signal_names import Context
from flaneur.models.features.state import Traces
from flaneur.models.geo.distance import E7, east_km, east_scale, north_km
from flaneur.models.places.arrays import CATEGORY_ROWS
from flaneur.models.ranking.workspace import BLEND, HAUNTS, POPULAR
from flaneur.models.retrieval import quadtree
from flaneur.models.retrieval.best_first import MOST_APT, Aim, Scene, offer, search
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers

WANTED = 300
"""How many places the search takes, besides three for each that is asked for."""
JUST_TRIED = 24
"""How many of the city's latest first visits are candidates."""
FEW_CATEGORIES = 8
"""A filter with no more categories than this searches their own trees."""


@part
def take_aim(scene: Scene, traces: Traces, buffers: UserBuffers) -> Aim:
    """Look close to the anchor just after a check-in, and later also where the user often goes."""
    request, portrait, haunts = scene.request, scene.portrait, scene.slate.haunts
    sizes, scale, fresh = (
        portrait.sizes[0],
        east_scale(request.lat),
        portrait.context[Context.HOURS],
    )
    anchored = portrait.context[Context.ANCHORED] if request.model != POPULAR else 0
    count = _haunt(haunts, 0, 0.0, 0.0, anchored * (0.4 + fresh), 0.4)
    for centre in buffers.fine_centres[
        : min(sizes.fine_centres, 2 if request.model == BLEND else 6)
    ]:
        east = east_km(int(centre[mgm.LON] * float(E7)), request.lon, scale)
        north = north_km(int(centre[mgm.LAT] * float(E7)), request.lat)
        count = _haunt(haunts, count, east, north, 0.07 if request.model == BLEND else 0.5, 0.4)
    for spot in portrait.spots[1 : sizes.spots]:
        pull = spot.hourly + spot.lately + f32(0.2) * spot.usual
        if count < HAUNTS and pull > 0.5:
            count = _haunt(haunts, count, spot.east, spot.north, 0.03 * np.sqrt(pull), 0.1)

    apt, genres = scene.slate.apt, portrait.genres
    # Places' rhythms are against an even day, so take out how busy this hour is for everyone.
    busyness = f32(24 * sizes.in_hour / sizes.checkins + 0.1)
    for category_row in range(CATEGORY_ROWS):
        timely = np.sqrt(genres[TIMELY, category_row] * genres[FOLLOWS, category_row])
        fit = np.sqrt(genres[TRIED, category_row] * timely / busyness)
        apt[category_row] = fit if request.model == BLEND else f32(100 * MOST_APT)
    clock = i64(traces.city_clock[request.city]) if request.city else request.time
    return Aim(f32(anchored * (0.2 + 2 * fresh)), count, clock)


@inline
def _haunt(haunts: Array, row: int, east: float, north: float, pull: float, km: float) -> int:
    if east * east + north * north > DAY_TRIP_KM**2:
        return row
    haunts[row, 0], haunts[row, 1], haunts[row, 2], haunts[row, 3] = east, north, pull, km * km
    return row + 1


@part
def retrieve(scene: Scene, aim: Aim, traces: Traces, buffers: UserBuffers) -> None:
    """Fill the slate with candidates: at least `k`, or all that pass the filters."""
    request, slate, portrait, sizes = (
        scene.request,
        scene.slate,
        scene.portrait,
        scene.portrait.sizes[0],
    )
    sizes.candidates, sizes.mark = 0, sizes.mark % (2**31 - 1) + 1
    for place in scene.filters.not_places:
        slate.marks[place] = sizes.mark
    if request.include_visited:
        for spot in range(sizes.spots):
            offer(scene, u64(portrait.spots[spot].place))
        for row in range(max(sizes.distinct - 1024, 0), sizes.distinct):
            if buffers.tally[row, h.COUNT] > 1 or sizes.distinct < 100:
                offer(scene, u64(buffers.tally[row, h.PLACE]))
    else:
        for row in range(sizes.distinct):
            slate.marks[u64(buffers.tally[row, h.PLACE])] = sizes.mark
    if request.exhaustive:
        for place in range(len(scene.forest.filed)):
            if scene.forest.filed[place, quadtree.WEIGHT]:
                offer(scene, u64(place))
        return

    # Just after a check-in the next is nearly always close by, and fewer candidates will do.
    wanted = int(WANTED * (1 - 0.4 * portrait.context[Context.HOURS])) + 3 * request.k
    wanted *= 1 if request.model == BLEND else 4
    categories, anything = scene.filters.categories, i64(0)
    own_trees = 0 < len(categories) <= FEW_CATEGORIES
    for i in range(len(categories) if own_trees else 1):
        search(scene, categories[i] if own_trees else anything, aim, wanted, anything)
    for row in range(1, sizes.echoes):
        if echoes.loudness(portrait.echoes[row]) > 0.8:
            offer(scene, u64(portrait.echoed[row]))
    for link in traces.latest[request.city, :JUST_TRIED]:
        if link:
            offer(scene, u64(link - 1))
