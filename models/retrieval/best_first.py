"""A best-first search of the index, with the query's filters applied as it goes.

It orders places by a rough likeness of the ranker, simple enough to be bounded over a whole square.
With h for a place's faded first visits, and d for kilometres from the anchor or from a centre of
the user's activity, a place is worth

    nearness·√h / (d² + 0.03²)  +  h·Σ pull / (d² + softness²)  +  13·h^1.5 / (d² + 10²)

times how well its category and daily rhythm suit the user and the hour.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, i32, i64, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.simd import LANES, larger, load, prefetch, store
from flaneur.models.geo.distance import KM_PER_E7, east_km, east_scale, north_km
from flaneur.models.places.arrays import CATEGORY_ROWS
from flaneur.models.places.slot_counts import cover_of
from flaneur.models.retrieval import quadtree as ix
from flaneur.models.retrieval.filters import Filters, inside_box, offer, outside_box
from flaneur.models.workspace import Workspace

MOST_APT = 2.0
"""The most that suiting the user and the hour can multiply a place's worth by."""
MOST_CENTRES = 16
_BUCKETS = 1024
_TOP = (127 + 64) * 8
_COLUMN = ("east", "north", "half_east", "half_north", "habit", "root", "category", "apt", "worth")


class Search(NamedTuple):
    priorities: Any  # a record: `nearness`, how many `centres`, and the city's time `now`
    centres: Array
    apt: Array  # [category row]: how well it suits the user and the hour
    cell: Any  # a record: the part of the request's box that is being searched
    columns: Any  # a record of rows, with a lane for each column of a node
    buckets: Array  # [column of a node]
    heads: Array  # the queue: a linked list for each bucket
    queue: Array
    waiting: Array  # places that the search has reached and not yet offered


def new_search(places: int, nodes: int) -> Search:
    return Search(
        priorities=np.zeros(1, [("centres", "<i8"), ("now", "<i8"), ("nearness", "<f4")])[0],
        centres=np.zeros(MOST_CENTRES, [(n, "<f4") for n in ("east", "north", "pull", "softness")]),
        apt=np.zeros(CATEGORY_ROWS, np.float32),
        cell=np.zeros(1, [(name, "<i8") for name in ("south", "north", "west", "width")])[0],
        columns=np.zeros(1, [(name, "<f4", LANES) for name in _COLUMN])[0],
        buckets=np.zeros(LANES, np.uint32),
        heads=np.zeros(_BUCKETS, np.uint32),
        queue=np.zeros(nodes * (ix.SEATS + 1) + 2, [("item", "<i4"), ("next", "<u4")]),
        waiting=np.zeros(nodes * ix.SEATS + places, np.int32),
    )


@lean
def search(
    work: Workspace, filters: Filters, trees: Array, wanted: int, covering: int, grid: int
) -> int:
    """Offer the trees' places, best first, until `wanted` are taken. Returns how many were.

    `covering` is 0, or a city's category: then only places that cover it fully are offered. The
    request's box is cut into `grid` × `grid` cells, and `wanted` are taken from each.
    """
    request, cell, taken = work.request, work.search.cell, 0
    height, width = (request.north - request.south) // grid + 1, request.width // grid + 1
    for row in range(grid):
        for column in range(grid):
            cell.south, cell.west = request.south + row * height, request.west + column * width
            cell.north, cell.width = cell.south + height, width
            taken += _search_cell(work, filters, trees, wanted, covering)
    return taken


@part
def _search_cell(
    work: Workspace, filters: Filters, trees: Array, wanted: int, covering: int
) -> int:
    """A bucket is taken whole, so the result does not depend on the shape of the trees."""
    forest, heads, queue = work.index, work.search.heads, work.search.queue
    buckets, cell = work.search.buckets, work.search.cell
    for bucket in range(_BUCKETS):
        heads[bucket] = 0
    size, bucket, taken, waiting, scale = u64(1), u64(0), 0, 0, east_scale(work.request.lat)
    for tree in trees:
        if forest.sizes[tree]:
            size = _enqueue(heads, queue, size, -forest.roots[tree], bucket)
    while bucket < _BUCKETS and taken < 2 * wanted + 16:
        entry = heads[bucket]
        if not entry:
            if taken >= wanted:
                break
            bucket += u64(1)
            continue
        item, heads[bucket] = queue[entry].item, queue[entry].next
        if item >= 0:
            # Places wait for their rows to reach the cache, until they could end the search.
            for byte in (0, work.places.itemsize - 1):
                prefetch(work.places, work.places.itemsize * i64(item) + byte)
            prefetch(work.candidates.seen_by, 4 * i64(item))
            work.search.waiting[waiting] = item
            waiting += 1
            if taken + waiting >= wanted:
                taken, waiting = taken + _offer_waiting(work, filters, waiting, covering), 0
            continue

        node, square = forest.nodes[u64(-item)], forest.squares[u64(-item)]
        half = max(square.half // 2, 0) + 2 * ix.SMALLEST
        _weigh(work, node, half, scale)
        is_within = inside_box(cell, square.lat, square.lon, 2 * half)
        for column in range(square.seated):
            if is_within or not outside_box(cell, node[ix.LAT, column], node[ix.LON, column], 0):
                size = _enqueue(
                    heads, queue, size, node[ix.ITEM, column], max(buckets[column], bucket)
                )
        for column in range(ix.SEATS, LANES):
            child = node[ix.ITEM, column]
            if child and not outside_box(cell, node[ix.LAT, column], node[ix.LON, column], half):
                size = _enqueue(heads, queue, size, child, max(buckets[column], bucket))
                for line in range(0, node.size * 4 if buckets[column] < bucket + 24 else 0, 64):
                    prefetch(forest.nodes[u64(-child)], line)
    return taken + _offer_waiting(work, filters, waiting, covering)


@inline
def _squared_gap(columns: Any, east: float, north: float) -> Any:
    """Squared kilometres from a point to each place, and to the nearest edge of each square."""
    x, y = load(columns.east) - east, load(columns.north) - north
    x = larger(larger(x, 0.0 - x) - load(columns.half_east), 0)
    y = larger(larger(y, 0.0 - y) - load(columns.half_north), 0)
    return x * x + y * y


@inline
def _weigh(work: Workspace, node: Array, half: int, scale: float) -> None:
    """Give each column of a node its bucket: the more it is or could be worth, the lower."""
    lat, lon, columns = work.request.lat, work.request.lon, work.search.columns
    priorities, shift = work.search.priorities, i32(work.progress.hour % 24 // 3 * 4)
    today = i32(ix.popularity_key(f32(1), priorities.now))
    for i in range(LANES):
        columns.category[i] = work.search.apt[u64(node[ix.CATEGORY_ROW, i])]
    for i in range(LANES):
        columns.east[i] = east_km(node[ix.LON, i], lon, scale)
        columns.north[i] = north_km(node[ix.LAT, i], lat)
        side = f32(half) if i >= ix.SEATS else f32(0)
        columns.half_east[i], columns.half_north[i] = side * scale, side * f32(KM_PER_E7)
        habit = exp(min(f32(i32(node[ix.WEIGHT, i] - today)) * f32(1 / ix.WEIGHT_SCALE), f32(16)))
        columns.habit[i], columns.root[i] = habit + f32(0.2), np.sqrt(habit + f32(0.2))
        rhythm = (f32(i32(node[ix.RHYTHM, i] >> shift) & i32(15)) + f32(0.5)) * f32(0.2)
        apt = min(columns.category[i] * rhythm, f32(MOST_APT))
        columns.apt[i] = apt if i < ix.SEATS else f32(MOST_APT)

    squared, root = _squared_gap(columns, 0, 0), load(columns.root)
    drawn = 13.0 * root / (squared + 10.0**2)
    for centre in work.search.centres[: priorities.centres]:
        gap = _squared_gap(columns, centre.east, centre.north)
        drawn = drawn + centre.pull / (gap + centre.softness * centre.softness)
    worth = priorities.nearness * root / (squared + 0.03**2) + load(columns.habit) * drawn
    store(columns.worth, worth * load(columns.apt))
    for i in range(LANES):
        # A float's leading bits are its logarithm: eight buckets to each doubling.
        bucket = i32(_TOP - (f32(columns.worth[i]).view(np.int32) >> i32(20)))
        work.search.buckets[i] = min(max(bucket, i32(0)), i32(_BUCKETS - 1))


@part
def _offer_waiting(work: Workspace, filters: Filters, count: int, covering: int) -> int:
    taken = 0
    for place in work.search.waiting[:count]:
        if not covering or _covers(work, place, covering):
            taken += offer(work, filters, u64(place))
    return taken


@inline
def _enqueue(heads: Array, queue: Array, size: int, item: int, bucket: int) -> int:
    queue[size].item, queue[size].next = item, heads[bucket]
    heads[bucket] = size
    return size + u64(1)


@inline
def _covers(work: Workspace, place: int, city_category: int) -> bool:
    in_city = work.places[place].city == work.request.city
    return in_city and cover_of(work.counts, place, city_category, work.progress.slot) >= 1
