"""A spatial index that finds the places that are best by popularity and distance together.

It is a forest of quadtrees: one of destinations, one of errands, one of the catalogue's untried
places, and one for each category. A node keeps the most popular places of its square and passes the
rest down, so a search meets popular places first and opens only the squares that could hold better.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.growth import grown
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.compute.simd import LANES
from flaneur.models.features.popularity import HABIT
from flaneur.models.geo.distance import E7
from flaneur.models.limits import MAX_CATEGORIES
from flaneur.models.places.arrays import DESTINATION, ERRAND, Counts

if TYPE_CHECKING:  # so that they are no part of the source that compiled kernels are cached by
    from flaneur.models.features.store import FeatureStore
    from flaneur.models.places.table import Places

ITEM, LAT, LON, WEIGHT, CATEGORY_ROW, RHYTHM = range(6)
"""A node is these rows of `LANES` words, so that a search weighs all its columns at once."""
SEATS = LANES - 4
"""Columns that hold places. The last four hold its quadrants: the node negated, the square's
middle, and a bound on the weights from there down."""
WEIGHT_SCALE = 256
SMALLEST = 128
"""Squares stop shrinking at a metre or so. Places that share a spot then go by their number."""

_ROWS = 6
_SQUARE = np.dtype([(name, "<i4") for name in ("lat", "lon", "half", "seated")])
_CATEGORY_SET, _KIND, _UNTRIED = range(_ROWS, _ROWS + 3)

DESTINATIONS, ERRANDS, UNTRIED, FIRST_CATEGORY = DESTINATION, ERRAND, 2, 3
"""The trees' numbers. A category's is `FIRST_CATEGORY` more than its own."""
FEW_VISITORS, FEW_CHECKINS = 3, 5
"""A catalogue place with fewer than both is untried."""
_MOST_TREES = 2 + MAX_CATEGORIES


class Forest(NamedTuple):
    nodes: Array
    squares: Array  # [node]: its middle, half its side, and how many places it seats
    roots: Array  # [tree]
    sizes: Array  # [tree]: how many places it holds
    filed: Array  # [place]: its column, with weight 0 if no tree holds it, then what says which do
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

    def __init__(self, places: "Places", features: "FeatureStore") -> None:
        self._places, self._features = places, features
        self.forest = Forest(
            nodes=np.zeros((1, _ROWS, LANES), np.int32),
            squares=np.zeros(1, _SQUARE),
            roots=np.zeros(1, np.int32),
            sizes=np.zeros(1, np.int32),
            filed=np.zeros((1, _UNTRIED + 1), np.int32),
            used=np.ones(1, np.int64),
        )
        self._column = np.zeros(_ROWS, np.int32)
        self.update(np.argsort(places.rows["city"][: len(places)]))

    def update(self, changed: Array) -> None:
        places, changed = self._places, changed.astype(np.int32)
        trees = FIRST_CATEGORY + len(places.categories.numbers)
        self.forest = grown(grown(self.forest, trees, "roots", "sizes"), len(places), "filed")
        while True:
            needed = self.forest.used[0] + 2 * _MOST_TREES + len(changed) // 8
            self.forest = grown(self.forest, needed, "nodes", "squares")
            about = places.rows, places.counts, self._features.state.popularity
            done = _refile(
                self.forest, *about, changed, places.fields.listed[changed], self._column
            )
            if done == len(changed):
                return
            changed = changed[done:]

    def untried(self, places: Array) -> Array:
        return self.forest.filed[places, _UNTRIED] > 0


@inline
def _tree(filed: Array, counts: Counts, i: int) -> int:
    """The i-th of the trees that hold a place, or -1 after the last."""
    categories, nth = counts.category_sets[filed[_CATEGORY_SET]], i - filed[_UNTRIED]
    if not filed[WEIGHT] or nth > categories[0]:
        return -1
    if nth <= 0:
        return UNTRIED if i else filed[_KIND]
    return FIRST_CATEGORY + counts.city_categories[categories[nth]].category


@lean
def _refile(
    forest: Forest,
    places: Array,
    counts: Counts,
    popularity: Array,
    changed: Array,
    listed: Array,
    column: Array,
) -> int:
    """Refile places until nodes run short, and return how many were done."""
    for done, place in enumerate(changed):
        if forest.used[0] + _MOST_TREES > len(forest.nodes):
            return done
        filed, row = forest.filed[place], places[place]
        for i in range(_MOST_TREES):
            tree = _tree(filed, counts, i)
            if tree < 0:
                break
            _remove(forest, forest.roots[tree], filed)
            forest.sizes[tree] -= 1

        key = popularity_key(popularity[place].habit, popularity[place].seen)
        few = row.visitors < FEW_VISITORS and row.checkins < FEW_CHECKINS
        filed[ITEM], filed[LAT], filed[LON] = place, row.lat, row.lon
        filed[WEIGHT], filed[CATEGORY_ROW] = key if row.kind <= ERRAND else 0, row.category_row
        filed[RHYTHM] = _rhythm_of(counts.hours[place], row.checkins)
        filed[_CATEGORY_SET], filed[_KIND] = row.category_set, row.kind
        filed[_UNTRIED] = listed[done] and few and row.kind == DESTINATION
        for i in range(_MOST_TREES):
            tree = _tree(filed, counts, i)
            if tree < 0:
                break
            if not forest.roots[tree]:
                forest.roots[tree] = _new_node(forest, 0, 0, 180 * E7)
            for word in range(_ROWS):
                column[word] = filed[word]
            _insert(forest, forest.roots[tree], column)
            forest.sizes[tree] += 1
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
