"""A best-first search of the index, with the query's filters applied as it goes."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, i32, i64, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.lanes import LANES, load, prefetch, store
from flaneur.models.compute.simd import larger
from flaneur.models.geo.distance import (
    E7,
    KM_PER_E7,
    east_km,
    east_scale,
    great_circle_km,
    north_km,
)
from flaneur.models.places.arrays import Counts
from flaneur.models.places.slot_counts import cover_of
from flaneur.models.ranking.workspace import BUCKETS, Filters, Portrait, Request, Slate
from flaneur.models.retrieval import quadtree as ix
from flaneur.models.retrieval.quadtree import Forest

MOST_APT = 2.0
"""The most that suiting the user and the hour can multiply a place's worth by."""
_EAST, _NORTH, _HALF_EAST, _HALF_NORTH, _HABIT, _ROOT, _APT = range(7)
_TOP = (127 + 64) * 8


class Scene(NamedTuple):
    """Everything that one query's searches read and write."""

    request: Request
    filters: Filters
    places: Array
    counts: Counts
    forest: Forest
    portrait: Portrait
    slate: Slate


class Aim(NamedTuple):
    """A rough likeness of the blend, simple enough to be bounded over a whole square.

    With h for a place's faded first visits, and d for kilometres from the anchor or a haunt, it is
    worth  near·√h / (d² + 0.03²)  +  h·Σ pull / (d² + softness²)  +  13·h^1.5 / (d² + 10²),
    times how well its category and daily rhythm suit the user and the hour.
    """

    near: float
    haunts: int
    """How many rows of `Slate.haunts` are filled."""
    clock: int
    """When popularity is judged."""


@inline
def holds(numbers: Array, number: int) -> bool:
    low, high = 0, len(numbers)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if numbers[middle] < number else (low, middle)
    return low < len(numbers) and numbers[low] == number


@part
def _passes(scene: Scene, place: int) -> bool:
    request, filters, counts, row = scene.request, scene.filters, scene.counts, scene.places[place]
    if request.in_city and row.city != request.city:
        return False
    wanted = not len(filters.categories)
    for i in range(counts.category_sets[row.category_set, 0]):
        category = counts.city_categories[counts.category_sets[row.category_set, 1 + i]].category
        if holds(filters.not_categories, category):
            return False
        wanted = wanted or holds(filters.categories, category)
    if wanted and request.radius_km:
        return great_circle_km(row.lat, row.lon, request.lat, request.lon) <= request.radius_km
    return wanted


@inline
def offer(scene: Scene, place: int) -> bool:
    """Make a place a candidate, unless it is one already or may not be shown."""
    request, filters, slate, sizes = (
        scene.request,
        scene.filters,
        scene.slate,
        scene.portrait.sizes[0],
    )
    if slate.marks[place] == sizes.mark:
        return False
    slate.marks[place] = sizes.mark
    if scene.places[place].visitors < scene.places[place].visitors_needed:
        return False
    filtered = (
        request.in_city
        or request.radius_km
        or len(filters.categories) + len(filters.not_categories)
    )
    if filtered and not _passes(scene, i64(place)):
        return False
    slate.place[sizes.candidates] = place
    sizes.candidates += 1
    return True


@inline
def _squared_gap(sheet: Array, east: float, north: float) -> Any:
    """Squared kilometres from a point to each place, and to the nearest edge of each square."""
    x, y = load(sheet, _EAST) - east, load(sheet, _NORTH) - north
    x = larger(larger(x, 0.0 - x) - load(sheet, _HALF_EAST), 0)
    y = larger(larger(y, 0.0 - y) - load(sheet, _HALF_NORTH), 0)
    return x * x + y * y


@inline
def _weigh(scene: Scene, aim: Aim, node: Array, half: int, scale: float) -> None:
    """Give each column of a node its bucket: the more it is or could be worth, the lower."""
    request, slate, sheet = scene.request, scene.slate, scene.slate.spare[0]
    today, shift = (
        i32(ix.popularity_key(f32(1), aim.clock)),
        i32(scene.portrait.sizes[0].hour % 24 // 3 * 4),
    )
    for i in range(LANES):
        sheet[_APT * LANES + i] = slate.apt[u64(node[ix.GENRE, i])]
    for i in range(LANES):
        sheet[_EAST * LANES + i] = east_km(node[ix.LON, i], request.lon, scale)
        sheet[_NORTH * LANES + i] = north_km(node[ix.LAT, i], request.lat)
        side = f32(half) if i >= ix.SEATS else f32(0)
        sheet[_HALF_EAST * LANES + i], sheet[_HALF_NORTH * LANES + i] = (
            side * scale,
            side * f32(KM_PER_E7),
        )
        habit = exp(f32(i32(node[ix.WEIGHT, i] - today)) * f32(1 / ix.WEIGHT_SCALE)) + f32(0.2)
        sheet[_HABIT * LANES + i], sheet[_ROOT * LANES + i] = habit, np.sqrt(habit)
        apt = (
            sheet[_APT * LANES + i]
            * (f32(i32(node[ix.RHYTHM, i] >> shift) & i32(15)) + f32(0.5))
            * f32(0.2)
        )
        sheet[_APT * LANES + i] = min(apt, f32(MOST_APT)) if i < ix.SEATS else MOST_APT

    squared, root = _squared_gap(sheet, 0, 0), load(sheet, _ROOT)
    drawn = 13.0 * root / (squared + 10.0**2)
    for haunt in slate.haunts[: aim.haunts]:
        drawn = drawn + haunt[2] / (_squared_gap(sheet, haunt[0], haunt[1]) + haunt[3])
    worth = aim.near * root / (squared + 0.03**2) + load(sheet, _HABIT) * drawn
    store(sheet, 0, worth * load(sheet, _APT))
    for i in range(LANES):
        # A float's leading bits are its logarithm: eight buckets to each doubling.
        bucket = i32(_TOP - (f32(sheet[i]).view(np.int32) >> i32(20)))
        slate.costs[i] = min(max(bucket, i32(0)), i32(BUCKETS - 1))


@inline
def _outside(request: Request, lat: int, lon: int, half: int) -> bool:
    turn = abs(lon - request.fence_lon)
    too_wide = min(turn, 360 * E7 - turn) - half > request.fence_width
    return too_wide or abs(lat - request.fence_lat) - half > request.fence_height


@part
def search(scene: Scene, tree: int, aim: Aim, wanted: int, covering: int) -> int:
    """Offer a tree's places, best first, until `wanted` are taken. Returns how many were.

    A bucket is taken whole, so the result does not depend on the shape of the tree.
    `covering` is 0, or a shelf: then only places that cover it fully are offered.
    """
    request, forest = scene.request, scene.forest
    heads, queue, costs = scene.slate.heads, scene.slate.queue, scene.slate.costs
    if tree < 0 or not forest.roots[tree]:
        return 0
    for bucket in range(BUCKETS):
        heads[bucket] = 0
    queue[1].item, queue[1].next, heads[0] = -forest.roots[tree], 0, 1
    size, bucket, taken, waiting, scale = u64(2), u64(0), 0, 0, east_scale(request.lat)
    while bucket < BUCKETS and taken < 2 * wanted + 16:
        entry = heads[bucket]
        if not entry:
            if taken >= wanted:
                break
            bucket += u64(1)
            continue
        item, heads[bucket] = queue[entry].item, queue[entry].next
        if item >= 0:
            # Places wait for their rows to reach the cache, until they could end the search.
            for byte in (0, scene.places.itemsize - 1):
                prefetch(scene.places, scene.places.itemsize * i64(item) + byte)
            prefetch(scene.slate.marks, 4 * i64(item))
            scene.slate.waiting[waiting] = item
            waiting += 1
            if taken + waiting >= wanted:
                taken, waiting = taken + _offer_waiting(scene, waiting, covering), 0
            continue

        node, square = forest.nodes[u64(-item)], forest.squares[u64(-item)]
        half = max(square.half // 2, 0) + 2 * ix.SMALLEST
        _weigh(scene, aim, node, half, scale)
        for column in range(square.seated):
            size = _enqueue(heads, queue, size, node[ix.ITEM, column], max(costs[column], bucket))
        for column in range(ix.SEATS, LANES):
            if node[ix.ITEM, column] and not _outside(
                request, node[ix.LAT, column], node[ix.LON, column], half
            ):
                size = _enqueue(
                    heads, queue, size, node[ix.ITEM, column], max(costs[column], bucket)
                )
                for line in range(0, node.size * 4 if costs[column] < bucket + 24 else 0, 64):
                    prefetch(forest.nodes[u64(-node[ix.ITEM, column])], line)
    return taken + _offer_waiting(scene, waiting, covering)


@inline
def _offer_waiting(scene: Scene, count: int, covering: int) -> int:
    taken = 0
    for place in scene.slate.waiting[:count]:
        if not covering or _covers(scene, place, covering):
            taken += offer(scene, u64(place))
    return taken


@inline
def _enqueue(heads: Array, queue: Array, size: int, item: int, bucket: int) -> int:
    queue[size].item, queue[size].next = item, heads[bucket]
    heads[bucket] = size
    return size + u64(1)


@inline
def _covers(scene: Scene, place: int, city_category: int) -> bool:
    slot = scene.portrait.sizes[0].slot
    in_city = scene.places[place].city == scene.request.city
    return in_city and cover_of(scene.counts, place, city_category, slot) >= 1
