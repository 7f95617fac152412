"""A best-first search of the index, with the query's filters applied as it goes."""

from typing import NamedTuple

import numpy as np

from flaneur.models import index as ix
from flaneur.models.counts import cover_of
from flaneur.models.geo import E7, KM_PER_E7, east_scale, great_circle_km, squared_km
from flaneur.models.index import Forest
from flaneur.models.jit import Array, inline, part
from flaneur.models.numerics import f32, i32, log
from flaneur.models.slate import BUCKETS, Ask, Filters, Portrait, Slate
from flaneur.models.state import Counts

_PER_NAT = 16


class Scene(NamedTuple):
    """Everything that one query's searches read and write."""

    ask: Ask
    filters: Filters
    places: Array
    counts: Counts
    forest: Forest
    portrait: Portrait
    slate: Slate


class Aim(NamedTuple):
    """A search takes the places with the highest (1 + visitors)^fame / √(km² + softness²)."""

    lat: int
    lon: int
    softness_km: float
    fame: float


@inline
def _holds(numbers: Array, number: int) -> bool:
    low, high = 0, len(numbers)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if numbers[middle] < number else (low, middle)
    return low < len(numbers) and numbers[low] == number


@part
def _passes(scene: Scene, place: int) -> bool:
    ask, filters, counts, row = scene.ask, scene.filters, scene.counts, scene.places[place]
    if ask.in_city and row.city != ask.city:
        return False
    wanted = not len(filters.categories)
    for i in range(counts.profiles[row.profile, 0]):
        category = counts.shelves[counts.profiles[row.profile, 1 + i]].category
        if _holds(filters.not_categories, category):
            return False
        wanted = wanted or _holds(filters.categories, category)
    if wanted and ask.radius_km:
        return great_circle_km(row.lat, row.lon, ask.lat, ask.lon) <= ask.radius_km
    return wanted


@inline
def offer(scene: Scene, place: int) -> bool:
    """Make a place a candidate, unless it is one already or may not be shown."""
    ask, filters, slate, sizes = scene.ask, scene.filters, scene.slate, scene.portrait.sizes[0]
    if slate.marks[place] == sizes.mark:
        return False
    slate.marks[place] = sizes.mark
    if scene.places[place].visitors < scene.places[place].quorum:
        return False
    filtered = ask.in_city or ask.radius_km or len(filters.categories) + len(filters.not_categories)
    if filtered and not _passes(scene, np.int64(place)):
        return False
    slate.place[sizes.candidates] = place
    sizes.candidates += 1
    return True


@inline
def _cost(aim: Aim, squared: float, weight: int) -> int:
    """Minus the log of the aim's measure, as a bucket."""
    nats = f32(0.5) * log(f32(1) + squared * f32(1 / aim.softness_km**2))
    nats += f32(aim.fame) * (f32(16) - f32(weight) * f32(1 / ix.WEIGHT_SCALE))
    return i32(min(max(nats * f32(_PER_NAT), f32(0)), f32(BUCKETS - 1)))


@inline
def _apart(lon: int, other: int) -> int:
    turn = abs(lon - other)
    return min(turn, 360 * E7 - turn)


@part
def search(scene: Scene, tree: int, aim: Aim, wanted: int, covering: int) -> int:
    """Offer a tree's places, best first, until `wanted` are taken. Returns how many were.

    A bucket of equal cost is taken whole, so the result does not depend on the shape of the tree.
    `covering` is 0, or a shelf: then only places that cover it fully are offered.
    """
    ask, nodes = scene.ask, scene.forest.nodes
    heads, queue, costs = scene.slate.heads, scene.slate.queue, scene.slate.costs
    if tree < 0 or not scene.forest.roots[tree]:
        return 0
    for bucket in range(BUCKETS):
        heads[bucket] = 0
    # An entry of the queue is a place, or a node negated, and then the next entry of its bucket.
    queue[1, 0], queue[1, 1], heads[0] = -scene.forest.roots[tree], 0, 1
    size, bucket, taken, scale = 2, 0, 0, east_scale(aim.lat)
    while bucket < BUCKETS and taken < 2 * wanted + 16:
        entry = heads[bucket]
        if not entry:
            if taken >= wanted:
                break
            bucket += 1
            continue
        item, heads[bucket] = queue[entry, 0], queue[entry, 1]
        if item >= 0:
            if not covering or _covers(scene, item, covering):
                taken += offer(scene, item)
            continue

        node = nodes[-item]
        for seat in range(ix.SEATS):
            squared = squared_km(node[ix.LAT, seat], node[ix.LON, seat], aim.lat, aim.lon, scale)
            costs[seat] = max(_cost(aim, squared, node[ix.WEIGHT, seat]), i32(bucket))
        links = node[ix.LINKS]
        for seat in range(links[ix.SIZE]):
            queue[size, 0], queue[size, 1] = node[ix.PLACE, seat], heads[costs[seat]]
            heads[costs[seat]] = size
            size += 1
        for quadrant in range(4):
            if not links[ix.CHILD + quadrant]:
                continue
            lat, lon, half = ix.square_of(links, quadrant)
            half = max(half, 256)
            if abs(lat - ask.fence_lat) - half > ask.fence_height:
                continue
            if _apart(lon, ask.fence_lon) - half > ask.fence_width:
                continue
            north = f32(max(abs(lat - aim.lat) - half, 0)) * f32(KM_PER_E7)
            east = f32(max(_apart(lon, aim.lon) - half, 0)) * scale
            squared = (north * north + east * east) * f32(0.999)
            cost = max(_cost(aim, squared, links[ix.HEAVIEST + quadrant]), bucket)
            queue[size, 0], queue[size, 1] = -links[ix.CHILD + quadrant], heads[cost]
            heads[cost] = size
            size += 1
    return taken


@inline
def _covers(scene: Scene, place: int, shelf: int) -> bool:
    slot = scene.portrait.sizes[0].slot
    in_city = scene.places[place].city == scene.ask.city
    return in_city and cover_of(scene.counts, place, shelf, slot) >= 1
