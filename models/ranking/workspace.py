"""A query as kernels see it, and the working space in which it is answered."""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.compute.lanes import LANES
from flaneur.models.features.signal_names import CONTEXT_WIDTH, SIGNAL_COUNT
from flaneur.models.limits import MAX_CATEGORIES, MAX_K
from flaneur.models.places.arrays import CATEGORY_ROWS

BLEND, MGM, POPULAR, BPR, BPRLR1 = range(5)
GUESSED, REMEMBERED, GIVEN = range(3)
"""The anchor is a city's centre, the user's last place, or the query's own position."""


class Request(NamedTuple):
    """Coordinates are E7. No candidate lies outside the fence, a box that bounds the search."""

    time: int
    local: int
    lat: int
    lon: int
    anchor: int
    city: int
    in_city: bool
    radius_km: float
    fence_lat: int
    fence_lon: int
    fence_height: int
    fence_width: int
    k: int
    beta: float
    variety: float
    include_visited: bool
    model: int
    by_part: bool
    alpha: float
    training: int
    known_places: int
    exhaustive: bool
    """Score every place, to measure what retrieval loses."""


class Filters(NamedTuple):
    """Sorted category numbers to keep and to drop, and place numbers to drop."""

    categories: Array
    not_categories: Array
    not_places: Array


SPOTS = 32
"""How many of a user's latest distinct places describe where they go."""
HAUNTS = 16
BUCKETS = 1024
PEER_SLOTS = 4096
MOST_ECHOES = 8192
ECHO_WIDTH = 8
GENRE_SIGNALS = 12


class Portrait(NamedTuple):
    """What a query knows of its user, worked out once for all candidates."""

    context: Array
    spots: Array  # [spot]: latest first, then the user's most visited place
    genres: Array  # [GENRE_SIGNALS, genre]: the signals that depend only on the category
    peer_tags: Array  # a small hash table, and the weight in each slot
    peer_weights: Array
    peers: Array  # the slots in use
    echo_of: Array  # [place]: its row of `echoes`, or 0
    echoes: Array  # [row, ECHO_WIDTH]: what other people's visits say for a place
    echoed: Array  # [row]: the place
    sizes: Array  # one record of running sizes and positions


SPOT = np.dtype(
    [(name, "<i4") for name in ("place", "time", "count", "follows")]
    + [(name, "<f4") for name in ("east", "north", "usual", "hourly", "lately")]
)
SIZES = np.dtype(
    [
        (name, "<i8")
        for name in (
            *("distinct", "spots", "centres", "fine_centres", "last", "echoes", "peers"),
            *("candidates", "slot", "mark", "hour", "checkins", "in_hour"),
        )
    ]
)


class Slate(NamedTuple):
    """The candidates, and everything worked out about them."""

    marks: Array  # [place]: equals the query's mark once the place is taken or barred
    heads: Array  # the search's queue: a linked list for each bucket of cost
    queue: Array
    costs: Array
    waiting: Array  # places that the search has reached and not yet offered
    haunts: Array  # [haunt, (east, north, pull, squared softness)]
    apt: Array  # [genre]: how well it suits the user and the hour
    place: Array
    position: Array  # [(lat, lon), candidate]
    geography: Array  # [(coarse MGM, fine MGM, squared day trips away, at least 1), candidate]
    signals: Array  # [tile, signal × LANES]
    spare: Array  # more tiles, for work on the side
    layer: Array  # the network's weights as this query's context sets them
    scores: Array
    relevance: Array
    starts: Array  # the candidates' categories, as `selection` takes them
    category: Array
    cover: Array
    weight: Array  # [(weight, best cover so far), category]
    chosen: Array
    gains: Array
    mains: Array
    picks: Array  # [pick]: what the reply needs


PICK = np.dtype(
    [(name, "<i4") for name in ("place", "reason", "second_reason", "lat", "lon")]
    + [(name, "<f8") for name in ("km", "relevance", "gain")]
)


def new_portrait(places: int) -> Portrait:
    return Portrait(
        context=np.zeros(CONTEXT_WIDTH, np.float32),
        spots=np.zeros(SPOTS + 1, SPOT),
        genres=np.zeros((GENRE_SIGNALS, CATEGORY_ROWS), np.float32),
        peer_tags=np.zeros(PEER_SLOTS, np.uint32),
        peer_weights=np.zeros(PEER_SLOTS, np.float32),
        peers=np.zeros(PEER_SLOTS, np.uint32),
        echo_of=np.zeros(places, np.uint16),
        echoes=np.zeros((MOST_ECHOES, ECHO_WIDTH), np.float32),
        echoed=np.zeros(MOST_ECHOES, np.uint32),
        sizes=np.zeros(1, SIZES),
    )


def new_slate(places: int, categories: int, nodes: int) -> Slate:
    """Room for every place and node. The system backs only the few pages that queries touch."""
    tiles = places // LANES + 1
    most = tiles * LANES
    return Slate(
        marks=np.zeros(places, np.int32),
        heads=np.zeros(BUCKETS, np.uint32),
        queue=np.zeros(places + nodes + 2, [("item", "<i4"), ("next", "<u4")]),
        costs=np.zeros(LANES, np.uint32),
        waiting=np.zeros(most, np.int32),
        haunts=np.zeros((HAUNTS, 4), np.float32),
        apt=np.zeros(CATEGORY_ROWS, np.float32),
        place=np.zeros(most, np.uint32),
        position=np.zeros((2, most), np.int32),
        geography=np.zeros((3, most), np.float32),
        signals=_aligned(tiles, SIGNAL_COUNT * LANES),
        spare=_aligned(4, SIGNAL_COUNT * LANES),
        layer=np.zeros((2, 1024), np.float32),
        scores=np.zeros(most, np.float32),
        relevance=np.zeros(most, np.float32),
        starts=np.zeros(most + 1, np.int32),
        category=np.zeros(most * MAX_CATEGORIES, np.int32),
        cover=np.zeros(most * MAX_CATEGORIES, np.float32),
        weight=np.zeros((2, categories), np.float32),
        chosen=np.zeros(MAX_K, np.int32),
        gains=np.zeros(MAX_K, np.float32),
        mains=np.zeros(MAX_K, np.int32),
        picks=np.zeros(MAX_K, PICK),
    )


def _aligned(rows: int, width: int) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    flat = np.zeros(rows * width + 16, np.float32)
    skip = -flat.ctypes.data % 64 // 4
    return flat[skip : skip + rows * width].reshape(rows, width)
