"""A spatial index that finds the places that are best by popularity and distance together.

It is a forest of quadtrees: tree 0 holds every place that may be shown, and tree c those of
category c. A node keeps the most popular places of its square and passes the rest down, so a search
meets popular places first and opens only the squares that could hold something better.
"""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.lanes import LANES
from flaneur.models.features.store import FeatureStore
from flaneur.models.features.traces import HABIT
from flaneur.models.geo.distance import E7
from flaneur.models.limits import MAX_CATEGORIES
from flaneur.models.places.arrays import Counts
from flaneur.models.places.table import Places

ITEM, LAT, LON, WEIGHT, GENRE, RHYTHM = range(6)
"""A node is these rows of `LANES` words, so that a search weighs all its columns at once."""
SEATS = LANES - 4
"""Columns that hold places. The last four hold its quadrants: the node negated, the square's
middle, and a bound on the weights from there down."""
WEIGHT_SCALE = 256
SMALLEST = 128
"""Squares stop shrinking at a metre or so. Places that share a spot then go by their number."""

_ROWS = 6
_SQUARE = np.dtype([(name, "<i4") for name in ("lat", "lon", "half", "seated")])
_CATEGORY_SET = _ROWS


class Forest(NamedTuple):
    nodes: Array
    squares: Array  # [node]: its middle, half its side, and how many places it seats
    roots: Array
    filed: Array  # [place]: its column, with weight 0 if no tree holds it, and then its profile
    used: Array  # how many nodes are taken; node 0 stands for none


@inline
def popularity_key(habit: float, seen: int) -> int:
    """ln of a place's `habit`, faded back to the epoch so that places can be compared for good."""
    return max(int((log(max(habit, 1e-3)) + seen / HABIT) * WEIGHT_SCALE), 1)


@inline
def _rhythm_of(hours: Array, checkins: int) -> int:
    """Four bits for each three hours of the day: five times the root of its share against even."""
    rhythm = 0
    for span in range(8):
        count = 0
        for hour in range(3 * span, 3 * span + 3):
            count += hours[hour] + hours[24 + hour]
        share = f32(8 * count + 4) / f32(checkins + 4)
        rhythm |= min(int(f32(5) * np.sqrt(share) + f32(0.5)), 15) << 4 * span
    return rhythm


class Index:
    """The forest, kept in step with the place table."""

    def __init__(self, places: Places, features: FeatureStore) -> None:
        self._places, self._features = places, features
        nodes, roots = np.zeros((1, _ROWS, LANES), np.int32), np.zeros(1, np.int32)
        squares, filed = np.zeros(1, _SQUARE), np.zeros((1, _ROWS + 1), np.int32)
        self.forest = Forest(nodes, squares, roots, filed, np.ones(1, np.int64))
        self._column = np.zeros(_ROWS, np.int32)
        self.update(np.argsort(places.rows["city"][: len(places)]))

    def update(self, changed: Array) -> None:
        places = self._places
        nodes, squares, roots, filed, used = self.forest
        roots = with_room(roots, len(places.categories.numbers))
        filed, changed = with_room(filed, len(places)), changed.astype(np.int32)
        while True:
            needed = used[0] + 2 * (1 + MAX_CATEGORIES) + len(changed) // 8
            nodes, squares = with_room(nodes, needed), with_room(squares, needed)
            self.forest = Forest(nodes, squares, roots, filed, used)
            done = _refile(self.forest, places.rows, places.counts, changed, self._column)
            if done == len(changed):
                return
            changed = changed[done:]


@lean
def _refile(forest: Forest, places: Array, counts: Counts, changed: Array, column: Array) -> int:
    """Refile places until nodes run short, and return how many were done."""
    for done, place in enumerate(changed):
        if forest.used[0] + 1 + MAX_CATEGORIES > len(forest.nodes):
            return done
        filed, row = forest.filed[place], places[place]
        category_set = counts.category_sets[filed[_CATEGORY_SET]]
        for i in range(category_set[0] + 1 if filed[WEIGHT] else 0):
            _remove(
                forest,
                forest.roots[counts.city_categories[category_set[i]].category if i else 0],
                filed,
            )

        filed[ITEM], filed[LAT], filed[LON], filed[GENRE] = (
            place,
            row.lat,
            row.lon,
            row.category_row,
        )
        filed[WEIGHT] = (
            popularity_key(row.habit, row.seen) if row.visitors >= row.visitors_needed else 0
        )
        filed[RHYTHM], filed[_CATEGORY_SET] = (
            _rhythm_of(counts.hours[place], row.checkins),
            row.category_set,
        )
        category_set = counts.category_sets[row.category_set]
        for i in range(category_set[0] + 1 if filed[WEIGHT] else 0):
            tree = counts.city_categories[category_set[i]].category if i else 0
            if not forest.roots[tree]:
                forest.roots[tree] = _new_node(forest, 0, 0, 180 * E7)
            for word in range(_ROWS):
                column[word] = filed[word]
            _insert(forest, forest.roots[tree], column)
    return len(changed)


@inline
def _new_node(forest: Forest, lat: int, lon: int, half: int) -> int:
    node = forest.used[0]
    forest.used[0] += 1
    forest.squares[node].lat, forest.squares[node].lon, forest.squares[node].half = lat, lon, half
    return node


@inline
def _quadrant(squares: Array, node: int, column: Array) -> int:
    square = squares[node]
    if square.half < SMALLEST:
        return column[ITEM] >> (SMALLEST - square.half) % 16 * 2 & 3
    return 2 * int(column[LAT] >= square.lat) + int(column[LON] >= square.lon)


@inline
def _branch(forest: Forest, node: int, quadrant: int) -> None:
    square, columns, column = forest.squares[node], forest.nodes[node], SEATS + quadrant
    half = (square.half + 1) // 2 if square.half >= SMALLEST else square.half - 1
    step = half if square.half >= SMALLEST else 0
    columns[LAT, column] = lat = square.lat + (step if quadrant & 2 else -step)
    columns[LON, column] = lon = square.lon + (step if quadrant & 1 else -step)
    columns[ITEM, column] = -_new_node(forest, lat, lon, half)


@part
def _insert(forest: Forest, node: int, column: Array) -> None:
    """Seat a place. In a full node it unseats a lighter one, which goes on down in its stead."""
    while True:
        columns, square = forest.nodes[node], forest.squares[node]
        seat, lightest = square.seated, column[WEIGHT]
        if seat == SEATS:
            for other in range(SEATS):
                lightest = min(lightest, columns[WEIGHT, other])
        if lightest < column[WEIGHT]:
            seat = 0
            while columns[WEIGHT, seat] != lightest:
                seat += 1
        for row in range(_ROWS if seat < SEATS else 0):
            column[row], columns[row, seat] = columns[row, seat], column[row]
        if square.seated < SEATS:
            square.seated += 1
            return
        below = SEATS + _quadrant(forest.squares, node, column)
        if not columns[ITEM, below]:
            _branch(forest, node, below - SEATS)
        columns[WEIGHT, below] = max(columns[WEIGHT, below], column[WEIGHT])
        node = -columns[ITEM, below]


@part
def _remove(forest: Forest, node: int, column: Array) -> None:
    while node:
        columns, square, found = forest.nodes[node], forest.squares[node], -1
        for seat in range(SEATS):
            found = max(
                found, seat if columns[ITEM, seat] == column[ITEM] and seat < square.seated else -1
            )
        if found >= 0:
            square.seated -= 1
            for row in range(_ROWS):
                columns[row, found] = columns[row, square.seated]
            return
        node = -columns[ITEM, SEATS + _quadrant(forest.squares, node, column)]
