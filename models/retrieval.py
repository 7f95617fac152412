"""Choosing the few hundred places worth scoring, and what each would add to coverage."""

import numpy as np

from flaneur.models import history as h
from flaneur.models import mgm
from flaneur.models.counts import busy_slot, cover_of, weight_of
from flaneur.models.geo import E7
from flaneur.models.history import Desk
from flaneur.models.jit import part
from flaneur.models.numerics import f32
from flaneur.models.search import Aim, Scene, offer, search
from flaneur.models.slate import BLEND, GUESSED
from flaneur.models.state import Traces

FEW_CATEGORIES = 8
"""A filter with no more categories than this searches their own trees."""


@part
def retrieve(scene: Scene, traces: Traces, desk: Desk) -> None:
    """Fill the slate with candidates: at least `k`, or all that pass the filters."""
    ask, slate, portrait, sizes = scene.ask, scene.slate, scene.portrait, scene.portrait.sizes[0]
    sizes.candidates, sizes.mark = 0, sizes.mark % (2**31 - 1) + 1
    sizes.slot = busy_slot(scene.counts, ask.city, ask.local, ask.by_part)
    for place in scene.filters.not_places:
        slate.marks[place] = sizes.mark
    if ask.include_visited:
        for spot in range(sizes.spots):
            offer(scene, portrait.spots[spot].place)
        for row in range(max(sizes.distinct - 1024, 0), sizes.distinct):
            if desk.tally[row, h.COUNT] > 1 or sizes.distinct < 100:
                offer(scene, desk.tally[row, h.PLACE])
    else:
        for row in range(sizes.distinct):
            slate.marks[desk.tally[row, h.PLACE]] = sizes.mark
    if ask.exhaustive:
        for place in range(len(scene.forest.filed)):
            if scene.forest.filed[place].weight:
                offer(scene, place)
        return

    more = (1 if ask.model == BLEND else 4) + ask.k / 50
    if ask.anchor != GUESSED:
        _gather(scene, Aim(ask.lat, ask.lon, 0.03, 0.3), int(80 * more))
        _gather(scene, Aim(ask.lat, ask.lon, 0.3, 1.0), int(80 * more))
    _gather(scene, Aim(ask.lat, ask.lon, 10.0, 1.5), int(50 * more) + ask.k)
    for centre in range(min(sizes.fine_centres, 3)):
        lat, lon = desk.fine_centres[centre, mgm.LAT], desk.fine_centres[centre, mgm.LON]
        _gather(scene, Aim(int(lat * float(E7)), int(lon * float(E7)), 0.3, 0.7), int(20 * more))
    for row in range(1, sizes.echoes):
        offer(scene, portrait.echoed[row])
    for link in traces.latest[ask.city]:
        if link:
            offer(scene, link - 1)


@part
def _gather(scene: Scene, aim: Aim, wanted: int) -> None:
    categories, anything = scene.filters.categories, np.int64(0)
    if 0 < len(categories) <= FEW_CATEGORIES:
        for category in categories:
            search(scene, np.int64(category), aim, wanted, anything)
    else:
        search(scene, anything, aim, wanted, anything)


@part
def weigh_categories(scene: Scene) -> None:
    """Work out the city's weights and the candidates' cover, and add what coverage lacks."""
    ask, counts, slate, sizes = scene.ask, scene.counts, scene.slate, scene.portrait.sizes[0]
    weight, best, slot = slate.weight[0], slate.weight[1], sizes.slot
    # The heaviest shelves, kept in order in spare room.
    leaders, most = slate.chosen, ask.k if ask.beta > 0 else 0
    count, shelf = 0, counts.first_shelf[ask.city]
    while shelf:
        category = counts.shelves[shelf].category
        best[category], weight[category] = 0, weight_of(counts, shelf, slot)
        at = count
        while at and weight[counts.shelves[leaders[at - 1]].category] < weight[category]:
            if at < most:
                leaders[at] = leaders[at - 1]
            at -= 1
        if at < most and weight[category] > 0:
            leaders[at], count = shelf, min(count + 1, most)
        shelf = counts.shelves[shelf].next

    done = _list_categories(scene, np.int64(0))
    aim = Aim(ask.lat, ask.lon, 1.0, 1.5)
    for shelf in leaders[:count]:
        category = np.int64(counts.shelves[shelf].category)
        if best[category] < 1 and not search(scene, category, aim, np.int64(1), np.int64(shelf)):
            search(scene, category, aim, np.int64(8), np.int64(0))
    _list_categories(scene, done)


@part
def _list_categories(scene: Scene, start: int) -> int:
    """List the categories of candidates from `start` on. One in another city covers nothing."""
    counts, slate, sizes = scene.counts, scene.slate, scene.portrait.sizes[0]
    entry = slate.starts[start]
    for i in range(start, sizes.candidates):
        row = scene.places[slate.place[i]]
        for j in range(counts.profiles[row.profile, 0]):
            shelf = counts.profiles[row.profile, 1 + j]
            category, cover = counts.shelves[shelf].category, f32(0)
            if row.city == scene.ask.city:
                cover = cover_of(counts, slate.place[i], shelf, sizes.slot)
            slate.category[entry], slate.cover[entry] = category, cover
            slate.weight[1, category] = max(slate.weight[1, category], cover)
            entry += 1
        slate.starts[i + 1] = entry
    return sizes.candidates
