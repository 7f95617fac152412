"""Cheng's Multi-centre Gaussian Model: where a user's life is centred, and what lies near it."""

import math

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, i32, log, u64
from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.geo.distance import E7, KM_PER_E7, east_km, east_scale, north_km

CENTRE_WIDTH = 6
"""A centre is a float32 row: its mean in degrees, its covariance in km², and its check-ins."""
LAT, LON, VAR_EAST, VAR_NORTH, COVARIANCE, FREQUENCY = range(CENTRE_WIDTH)
VARIANCE_FLOOR = 0.25
"""Added to both variances, in km², since a centre of one or two places has no area."""

_STEPS = 2**14  # offsets count in steps of radius / _STEPS, as whole numbers sum in any order
_LAT, _LON, _COUNT, _REGION = range(4)  # the rows of the working table
_FREE = -1


@kernel
def find_centres(
    lat: Array, lon: Array, count: Array, radius_km: float, share: float, out: Array
) -> int:
    """Algorithm 1 over one user's places. Fills `out`, busiest first, and returns how many.

    The most visited free place claims the free places within the radius, and that region is a
    centre if it holds `share` of the check-ins. If none does, the first region stands in. Ties go
    to the south and then the west, so the order of the input changes no bit of the result.
    """
    if len(lat) == 0 or len(out) == 0:
        return 0
    # Places are filed in bands of latitude, so that a scattered user's sweeps stay short.
    bands = 1 if len(lat) < 400 else int(math.sqrt(len(lat)))
    reach = int(min(radius_km, 1e5) / KM_PER_E7 * 1.001) + 1
    places = np.empty((4, len(lat)), np.int32)
    index = np.zeros((2, bands + 1), np.int64)
    starts, best = index[0], index[1]
    left = _file(lat, lon, count, 2 * reach, places, starts)
    for band in range(bands):
        best[band] = _best_free(places, starts[band], starts[band + 1])

    needed, found, region = max(share * left, 1.0), 0, 0
    while left > 0 and (region == 0 or left >= needed):
        seed_lat, seed_lon = _seed(places, starts, best)
        scale = east_scale(seed_lat)
        first = (seed_lat - reach) // (2 * reach) if bands > 1 else 0
        near = (first % bands, (first + 1) % bands)
        frequency = 0
        for side in range(min(bands, 2)):
            start, end = starts[near[side]], starts[near[side] + 1]
            frequency += _claim(places, start, end, seed_lat, seed_lon, scale, radius_km, region)
            best[near[side]] = _best_free(places, start, end)
        if frequency >= needed or region == 0:
            row = _make_room(out, found, frequency)
            _describe(places, starts, near, region, seed_lat, seed_lon, scale, radius_km, out, row)
            if frequency >= needed:
                found = min(found + 1, len(out))
            if found == len(out):
                needed = out[found - 1, FREQUENCY] + 1.0
        left -= frequency
        region += 1
    return max(found, min(region, 1))


@inline
def _file(lat: Array, lon: Array, count: Array, height: int, places: Array, starts: Array) -> int:
    """Counting-sort the places into bands that wrap round. Returns the sum of their counts."""
    bands, total = len(starts) - 1, 0
    if bands > 1:
        for i in range(len(lat)):
            starts[lat[i] // height % bands] += 1
        for band in range(bands):
            starts[band + 1] += starts[band]
    starts[bands] = len(lat)
    for i in range(len(lat)):
        at = i
        if bands > 1:
            band = lat[i] // height % bands
            starts[band] -= 1
            at = starts[band]
        places[_LAT, at], places[_LON, at], places[_COUNT, at] = lat[i], lon[i], count[i]
        places[_REGION, at] = _FREE
        total += count[i]
    return total


@inline
def _priority(places: Array, i: int) -> int:
    """Orders free places by count and then southwards. Claimed places have 0."""
    key = (np.int64(places[_COUNT, i]) << 32) + (90 * E7 - places[_LAT, i])
    return key if places[_REGION, i] == _FREE else 0


@inline
def _best_free(places: Array, start: int, end: int) -> int:
    best = 0
    for i in range(u64(start), u64(end)):  # unsigned indexes need no test for wrapping round
        best = max(best, _priority(places, i))
    return best


@inline
def _seed(places: Array, starts: Array, best: Array) -> tuple[int, int]:
    """The position of the free place that comes first."""
    band, top = 0, best[0]
    for other in range(1, len(starts) - 1):
        if best[other] > top:
            band, top = other, best[other]
    lon = i32(180 * E7)
    for i in range(u64(starts[band]), u64(starts[band + 1])):
        here = places[_LON, i]
        lon = min(lon, here if _priority(places, i) == top else i32(180 * E7))
    return 90 * E7 - (top & 0xFFFFFFFF), lon


@inline
def _claim(
    places: Array, start: int, end: int, lat: int, lon: int, scale: float, km: float, region: int
) -> int:
    """Give a band's free places within `km` of the seed to its region. Returns their check-ins."""
    frequency, limit = 0, f32(km * km)
    for i in range(u64(start), u64(end)):
        north, east = north_km(places[_LAT, i], lat), east_km(places[_LON, i], lon, scale)
        owner = places[_REGION, i]
        claimed = (owner == _FREE) & (north * north <= limit - east * east)
        places[_REGION, i] = i32(region) if claimed else owner
        frequency += places[_COUNT, i] * claimed
    return frequency


@inline
def _make_room(out: Array, found: int, frequency: int) -> int:
    """Move quieter centres down a row, and return the row that this frees."""
    row = min(found, len(out) - 1)
    while row > 0 and out[row - 1, FREQUENCY] < frequency:
        for column in range(CENTRE_WIDTH):
            out[row, column] = out[row - 1, column]
        row -= 1
    return row


@inline
def _describe(
    places: Array,
    starts: Array,
    near: tuple[int, int],
    region: int,
    lat: int,
    lon: int,
    scale: float,
    km: float,
    out: Array,
    row: int,
) -> None:
    """Write the mean and covariance of a region's check-ins."""
    n = x = y = xx = yy = xy = 0
    per_km = f32(_STEPS / km)
    for side in range(min(len(starts) - 1, 2)):
        for i in range(u64(starts[near[side]]), u64(starts[near[side] + 1])):
            if places[_REGION, i] == region:
                east = int(np.rint(east_km(places[_LON, i], lon, scale) * per_km))
                north = int(np.rint(north_km(places[_LAT, i], lat) * per_km))
                count = places[_COUNT, i]
                n, x, y = n + count, x + count * east, y + count * north
                xx += count * east * east
                yy += count * north * north
                xy += count * east * north
    step = km / _STEPS
    mean_lon = (lon + x / n * step / scale) / E7
    out[row, LAT] = (lat + y / n * step / KM_PER_E7) / E7
    out[row, LON] = mean_lon - 360 * np.rint(mean_lon / 360)
    out[row, VAR_EAST] = max(xx / n - (x / n) ** 2, 0.0) * step**2
    out[row, VAR_NORTH] = max(yy / n - (y / n) ** 2, 0.0) * step**2
    out[row, COVARIANCE] = (xy / n - x / n * y / n) * step**2
    out[row, FREQUENCY] = n


@kernel
def log_probability(centres: Array, alpha: float, lat: Array, lon: Array, out: Array) -> None:
    """Equation 2 in logs: ln Σ_c 1/(1 + d_c) · f_c^α/Σf^α · N_c/ΣN. With no centre it is 0.

    Far from every centre each N_c underflows, so they are held relative to the largest so far.
    """
    if len(centres) == 0:
        for i in range(len(lat)):
            out[i] = 0
        return
    sums = np.zeros((2, len(lat)), np.float32)
    weighted, plain, largest = sums[0], sums[1], out
    for i in range(len(lat)):
        largest[i] = -1e30
    pulls = f32(0)
    for c in range(len(centres)):
        at_lat, at_lon = i32(centres[c, LAT] * float(E7)), i32(centres[c, LON] * float(E7))
        scale = east_scale(at_lat)
        pull = exp(f32(alpha) * log(centres[c, FREQUENCY]))
        pulls += pull
        # The Gaussian of east, times that of north given east.
        var_east = centres[c, VAR_EAST] + f32(VARIANCE_FLOOR)
        slope = centres[c, COVARIANCE] / var_east
        unexplained = centres[c, VAR_NORTH] - slope * centres[c, COVARIANCE]
        var_north = max(unexplained, f32(0)) + f32(VARIANCE_FLOOR)
        log_area = log(var_east * var_north)
        for i in range(len(lat)):
            north, east = north_km(lat[i], at_lat), east_km(lon[i], at_lon, scale)
            off = north - slope * east
            log_density = f32(-0.5) * (east * east / var_east + off * off / var_north + log_area)
            ratio = exp(-abs(log_density - largest[i]))
            leads = log_density > largest[i]
            old, new = (ratio if leads else f32(1)), (f32(1) if leads else ratio)
            nearness = f32(1) / (f32(1) + np.sqrt(north * north + east * east))
            weighted[i] = old * weighted[i] + new * pull * nearness
            plain[i] = old * plain[i] + new
            largest[i] = log_density if leads else largest[i]
    for i in range(len(lat)):
        out[i] = log(weighted[i] / (plain[i] * pulls))
