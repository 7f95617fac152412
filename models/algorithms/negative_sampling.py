"""BPR's negatives: places in the user's region, or for BPRLR2 near those that they have been to.

A place in another city is too easy a negative. Steps spent on those teach the factors which city a
user lives in, and nothing about which of its places they like.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import below, mix, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.geo.distance import E7, KM_PER_E7, NOWHERE, RADIANS_PER_E7

NEARBY_KM = 15.0
FAR_SHARE = 0.5
REGION_KM = 100.0
_REGION_E7 = int(REGION_KM / KM_PER_E7)
_MOST_DRAWS = 1024
_BAND = 1 << 34  # a sort key is band × _BAND + longitude, with room for a whole turn either side


class Nearby(NamedTuple):
    """Places sorted by band of latitude and then longitude, so that a box is three runs."""

    order: Array
    runs: Array
    """For each place, the start and length in `order` of its run in three bands."""
    far_share: float


ANYWHERE = Nearby(np.empty(0, np.int32), np.empty((0, 3, 2), np.int32), 1.0)
"""Plain BPR's negatives."""


def find_nearby(
    lat: Array, lon: Array, radius_km: float = NEARBY_KM, far_share: float = FAR_SHARE
) -> Nearby:
    """Index a box round each place that reaches at least `radius_km` each way.

    `far_share` of the negatives still come from anywhere, or nothing would rank a far place below
    a near one. A box stops at the antimeridian, and a place with no position has none.
    """
    located = np.flatnonzero(lat != NOWHERE)
    height = max(radius_km / KM_PER_E7, 10)
    key = np.floor(lat[located] / height).astype(np.int64) * _BAND + lon[located]
    by_key = np.argsort(key, kind="stable")
    order, key = located[by_key], key[by_key]
    width = np.minimum(height / np.cos(lat[order] * RADIANS_PER_E7), 360 * E7).astype(np.int64)
    runs = np.zeros((len(lat), 3, 2), np.int32)
    for band in range(3):
        middle = key + (band - 1) * _BAND
        start = np.searchsorted(key, middle - width)
        runs[order, band, 0] = start
        runs[order, band, 1] = np.searchsorted(key, middle + width, side="right") - start
    return Nearby(order.astype(np.int32), runs, float(far_share))


@inline
def draw_near(nearby: Nearby, anchor: int, far: int, seed: int) -> int:
    """A random place in the anchor's box, or now and then the `far` one."""
    bits, runs = mix(seed ^ u64(1)), nearby.runs
    south, level, north = runs[anchor, 0, 1], runs[anchor, 1, 1], runs[anchor, 2, 1]
    if level == 0 or (bits & u64(0xFFFF)) < nearby.far_share * 0x10000:
        return far
    nth = below(bits, south + level + north)
    if nth < south:
        return nearby.order[runs[anchor, 0, 0] + nth]
    if nth < south + level:
        return nearby.order[runs[anchor, 1, 0] + nth - south]
    return nearby.order[runs[anchor, 2, 0] + nth - south - level]


def find_regions(lat: Array, lon: Array) -> Nearby:
    """Plain BPR's negatives, from within about `REGION_KM` of a place that the user has been to."""
    located = lat != NOWHERE
    extents = (np.ptp(each[located].astype(np.int64)) for each in (lat, lon) if located.any())
    is_one_region = all(extent <= _REGION_E7 for extent in extents)
    return ANYWHERE if is_one_region else find_nearby(lat, lon, REGION_KM, far_share=0)


@inline
def _is_foreign(one: Any, other: Any) -> bool:
    """Whether two rows of the place table are known to be in different regions."""
    if one.city == other.city or not (one.city and other.city):
        return False
    return max(abs(one.lat - other.lat), abs(one.lon - other.lon)) > _REGION_E7


@part
def draw_from_region(rows: Array, visited: Array, count: int, seed: int, out: Array) -> int:
    """Fill `out` from the first `count` places, as far as `_MOST_DRAWS` do. Returns how far."""
    drawn, bits = 0, mix(seed)
    for _ in range(_MOST_DRAWS if len(visited) else 0):
        if drawn == len(out):
            break
        bits = mix(bits)
        out[drawn] = below(bits, count)
        drawn += not _is_foreign(rows[visited[below(mix(bits), len(visited))]], rows[out[drawn]])
    return drawn


class Regions:
    """The places in order of city, to draw from. It lags new places by up to a twentieth."""

    def __init__(self) -> None:
        self._order, self._starts = np.zeros(0, np.int64), np.zeros(1, np.int64)

    def keep_negatives_in(self, rows: Array, known: int, steps: Array) -> None:
        """Draw again those negatives of `bpr_online`'s steps that are in another region."""
        if known > 1.05 * len(self._order):
            self._order = np.argsort(rows["city"][:known], kind="stable")
            self._starts = np.concatenate(([0], np.bincount(rows["city"][:known]).cumsum()))
        redraw_foreign(rows, self._order, self._starts, steps)


@lean
def redraw_foreign(rows: Array, order: Array, starts: Array, steps: Array) -> None:
    half = steps.shape[1] // 2
    for i in range(len(steps)):
        for j in range(1, 1 + half):
            liked, other = steps[i, j], steps[i, half + j]
            if _is_foreign(rows[liked], rows[other]):
                city = rows[liked].city
                size = starts[city + 1] - starts[city] if city + 1 < len(starts) else 0
                steps[i, half + j] = (
                    order[starts[city] + below(mix(other), size)] if size else liked
                )
