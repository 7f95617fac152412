"""A spatial index that finds the places that are best by popularity and distance together.

It is a forest of quadtrees: tree 0 holds every place that may be shown, and tree c those of
category c. A node keeps the most visited places of its square and passes the rest down, so a search
meets popular places first and opens only the squares that could hold something better.
"""

from typing import NamedTuple

import numpy as np

from flaneur.models.geo import E7
from flaneur.models.jit import Array, inline, lean, part
from flaneur.models.numerics import f32, log
from flaneur.models.places import Places
from flaneur.models.state import with_room

SEATS = 16
PLACE, LAT, LON, WEIGHT, LINKS = range(5)
"""A node is five rows of `SEATS` words. The last row holds what follows."""
CHILD, HEAVIEST = 0, 4
"""For each quadrant: its node, and a bound on the weights from there down."""
MID_LAT, MID_LON, HALF, SIZE = range(8, 12)
WEIGHT_SCALE = 256
"""A weight is ln(1 + visitors) in these units."""
_FILED = np.dtype([("lat", "<i4"), ("lon", "<i4"), ("profile", "<i4"), ("weight", "<i4")])
_MOST_NEW_NODES = 17  # one for each tree that a place can be in


class Forest(NamedTuple):
    nodes: Array
    roots: Array
    filed: Array  # [place]: as the trees hold it, with 1 added to the weight, or zeros
    used: Array  # how many nodes are taken; node 0 stands for none


class Index:
    """The forest, kept in step with the place table."""

    def __init__(self, places: Places) -> None:
        nodes = np.zeros((len(places) // 2 + 64, 5, SEATS), np.int32)
        self.forest = Forest(
            nodes, np.zeros(1, np.int32), np.zeros(1, _FILED), np.ones(1, np.int64)
        )
        self.update(places, np.argsort(-places.rows["visitors"][: len(places)]))

    def update(self, places: Places, changed: Array) -> None:
        nodes, roots, filed, used = self.forest
        roots = with_room(roots, len(places.categories.numbers))
        filed, changed = with_room(filed, len(places)), changed.astype(np.int32)
        while True:
            self.forest = Forest(with_room(nodes, used[0] + _MOST_NEW_NODES), roots, filed, used)
            counts = places.counts
            done = _refile(self.forest, places.rows, counts.profiles, counts.shelves, changed)
            if done == len(changed):
                return
            nodes, changed = self.forest.nodes, changed[done:]


@lean
def _refile(forest: Forest, places: Array, profiles: Array, shelves: Array, changed: Array) -> int:
    """Refile places until nodes run short, and return how many were done."""
    for done, place in enumerate(changed):
        if forest.used[0] + _MOST_NEW_NODES > len(forest.nodes):
            return done
        was, row = forest.filed[place], places[place]
        weight = 1 + int(log(f32(1 + row.visitors)) * f32(WEIGHT_SCALE))
        weight = weight if row.visitors >= row.quorum else 0
        if (was.lat, was.lon, was.profile) == (
            row.lat,
            row.lon,
            row.profile,
        ) and was.weight == weight:
            continue
        for i in range(profiles[was.profile, 0] + 1 if was.weight else 0):
            tree = shelves[profiles[was.profile, i]].category if i else 0
            _remove(forest.nodes, forest.roots[tree], place, was.lat, was.lon)
        was.lat, was.lon, was.profile, was.weight = row.lat, row.lon, row.profile, weight
        for i in range(profiles[row.profile, 0] + 1 if weight else 0):
            tree = shelves[profiles[row.profile, i]].category if i else 0
            if not forest.roots[tree]:
                forest.roots[tree] = _new_node(forest, 0, 0, 180 * E7)
            _insert(forest, forest.roots[tree], place, row.lat, row.lon, np.int32(weight - 1))
    return len(changed)


@inline
def _new_node(forest: Forest, lat: int, lon: int, half: int) -> int:
    node = forest.used[0]
    forest.used[0] += 1
    links = forest.nodes[node, LINKS]
    links[MID_LAT], links[MID_LON], links[HALF] = lat, lon, half
    return node


@inline
def _quadrant(links: Array, place: int, lat: int, lon: int) -> int:
    """Squares stop shrinking at a metre or so, and places that share a spot go by their number."""
    if links[HALF] < 128:
        return place >> (128 - links[HALF]) % 16 * 2 & 3
    return 2 * int(lat >= links[MID_LAT]) + int(lon >= links[MID_LON])


@inline
def square_of(links: Array, quadrant: int) -> tuple[int, int, int]:
    """The middle and half side of a quadrant."""
    if links[HALF] < 128:
        return np.int64(links[MID_LAT]), np.int64(links[MID_LON]), links[HALF] - 1
    half = (links[HALF] + 1) // 2
    north, east = (half if quadrant & 2 else -half), (half if quadrant & 1 else -half)
    return links[MID_LAT] + north, links[MID_LON] + east, half


@part
def _insert(forest: Forest, node: int, place: int, lat: int, lon: int, weight: int) -> None:
    nodes = forest.nodes
    while True:
        links = nodes[node, LINKS]
        seat = links[SIZE]
        if seat == SEATS:
            seat = 0
            for other in range(1, SEATS):
                seat = other if nodes[node, WEIGHT, other] < nodes[node, WEIGHT, seat] else seat
        if links[SIZE] < SEATS or weight > nodes[node, WEIGHT, seat]:
            place, nodes[node, PLACE, seat] = nodes[node, PLACE, seat], place
            lat, nodes[node, LAT, seat] = nodes[node, LAT, seat], lat
            lon, nodes[node, LON, seat] = nodes[node, LON, seat], lon
            weight, nodes[node, WEIGHT, seat] = nodes[node, WEIGHT, seat], weight
        if links[SIZE] < SEATS:
            links[SIZE] += 1
            return
        quadrant = _quadrant(links, place, lat, lon)
        if not links[CHILD + quadrant]:
            mid_lat, mid_lon, half = square_of(links, quadrant)
            links[CHILD + quadrant] = _new_node(forest, mid_lat, mid_lon, half)
        links[HEAVIEST + quadrant] = max(links[HEAVIEST + quadrant], weight)
        node = links[CHILD + quadrant]


@part
def _remove(nodes: Array, node: int, place: int, lat: int, lon: int) -> None:
    while node:
        links = nodes[node, LINKS]
        for seat in range(links[SIZE]):
            if nodes[node, PLACE, seat] == place:
                links[SIZE] -= 1
                for row in range(LINKS):
                    nodes[node, row, seat] = nodes[node, row, links[SIZE]]
                return
        node = links[CHILD + _quadrant(links, place, lat, lon)]
