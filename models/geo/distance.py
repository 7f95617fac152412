"""Positions and distances.

A coordinate is held as an int32 count of 10⁻⁷ degrees (about a centimetre), called E7.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from flaneur.models.compute.fast_math import f32, i32
from flaneur.models.compute.jit import Array, inline

E7 = 10_000_000
NOWHERE = -(2**31)
"""The coordinate of something that has no position."""
EARTH_KM = 6371.0088
RADIANS_PER_E7 = math.pi / 180 / E7
KM_PER_E7 = EARTH_KM * RADIANS_PER_E7


def to_e7(degrees: ArrayLike) -> Array:
    """Degrees as E7, with NaN and None as `NOWHERE`."""
    scaled = np.rint(np.asarray(degrees, np.float64) * E7)
    return np.where(np.isnan(scaled), NOWHERE, scaled).astype(np.int32)


@inline
def north_km(lat: int, from_lat: int) -> float:
    """How far north of `from_lat` a latitude lies."""
    return f32(i32(lat - from_lat)) * f32(KM_PER_E7)


@inline
def east_scale(lat: int) -> float:
    """Kilometres per E7 of longitude at this latitude."""
    return f32(math.cos(lat * RADIANS_PER_E7) * KM_PER_E7)


@inline
def east_km(lon: int, from_lon: int, scale: float) -> float:
    """How far east of `from_lon` a longitude lies, the short way round, given `east_scale`."""
    half = i32(i32(lon >> i32(1)) - i32(from_lon >> i32(1)))  # halves cannot overflow
    half = i32(half - i32(180 * E7)) if half > i32(90 * E7) else half
    half = i32(half + i32(180 * E7)) if half < i32(-90 * E7) else half
    return f32(half) * (scale + scale)


@inline
def squared_km(lat: int, lon: int, from_lat: int, from_lon: int, scale: float) -> float:
    """Squared distance on the plane that touches the globe at the second point."""
    north, east = north_km(lat, from_lat), east_km(lon, from_lon, scale)
    return north * north + east * east


@inline
def great_circle_km(lat: int, lon: int, from_lat: int, from_lon: int) -> float:
    """The haversine distance, for limits and figures that users see."""
    a, b = lat * RADIANS_PER_E7, from_lat * RADIANS_PER_E7
    turn = (float(lon) - float(from_lon)) * RADIANS_PER_E7
    h = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(turn / 2) ** 2
    return 2 * EARTH_KM * math.asin(math.sqrt(min(h, 1.0)))
