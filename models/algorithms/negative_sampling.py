"""BPRLR2's negatives: places near those that the user has been to."""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import below, mix, u64
from flaneur.models.compute.jit import Array, inline
from flaneur.models.geo.distance import E7, KM_PER_E7, NOWHERE, RADIANS_PER_E7

NEARBY_KM = 15.0
FAR_SHARE = 0.5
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
