"""Generated cities: neighbourhoods with a character, and places along their streets."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flaneur.batch.generate.vocabulary import CATEGORIES, HOME, QUARTERS
from flaneur.models.compute.jit import Array
from flaneur.models.geo import gazetteer
from flaneur.models.geo.distance import E7, KM_PER_E7, to_e7

TRIBES = 8
"""People fall into tribes, and each place is in fashion with one."""
_PARIS = 2988507
_PLACES_PER_NEIGHBOURHOOD = 160
_NEIGHBOURHOOD_KM = 0.36
_BLOCK_KM = 0.17
_MAX_RADIUS_KM = 13.0


class Places(NamedTuple):
    """One row a place, in order of city and then of neighbourhood."""

    city: Array
    neighbourhood: Array
    lat: Array
    lon: Array
    category: Array
    appeal: Array
    tribe: Array
    name_draw: Array


def choose_cities(count: int) -> list[int]:
    """Gazetteer ids: the flâneur's own city, then the world's largest."""
    return [_PARIS, *(city for city in gazetteer.largest(count) if city != _PARIS)][:count]


def share_out(total: int, weights: Array) -> Array:
    """Whole numbers that add up to `total`: one each, and the rest in proportion."""
    edges = np.rint(np.cumsum(weights) / weights.sum() * (total - len(weights))).astype(np.int64)
    return np.diff(edges, prepend=0) + 1


def lay_out(city_ids: list[int], sizes: Array, rng: Generator) -> Places:
    """Cities with the given numbers of places."""
    hoods = np.maximum(sizes // _PLACES_PER_NEIGHBOURHOOD, np.minimum(sizes, 3))
    parts = [_city(*city, rng) for city in zip(city_ids, sizes, hoods, strict=True)]
    hood, lat, lon, category = map(np.concatenate, zip(*parts, strict=True))
    city = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return Places(
        city=city,
        neighbourhood=(hood + (np.cumsum(hoods) - hoods)[city]).astype(np.int32),
        lat=lat,
        lon=lon,
        category=category.astype(np.int16),
        appeal=rng.lognormal(0, 1.1, len(city)),
        tribe=rng.integers(TRIBES, size=len(city), dtype=np.int8),
        name_draw=rng.integers(2**62, size=len(city)),
    )


def _city(city_id: int, size: int, hoods: int, rng: Generator) -> tuple[Array, ...]:
    # Positions are complex kilometres from the centre. Neighbourhoods sit on a sunflower spiral.
    turn = np.arange(hoods)
    spacing = min(0.62, _MAX_RADIUS_KM / np.sqrt(hoods))
    middles = spacing * np.sqrt(turn) * np.exp(2.4j * turn + 1j * rng.normal(0, 0.15, hoods))
    middles = _pull_inside(city_id, middles)
    counts = share_out(size, rng.uniform(0.6, 1.4, hoods) / (1 + turn / hoods))
    hood = np.repeat(turn, counts)

    along, across = rng.normal(0, _NEIGHBOURHOOD_KM, (2, size))
    street = np.rint(across * 0.7 / _BLOCK_KM) * _BLOCK_KM + rng.normal(0, 0.005, size)
    heading = np.exp(1j * rng.uniform(0, np.pi, hoods))[hood] * rng.choice([1, 1j], size)
    lat, lon = _degrees(
        city_id, _pull_inside(city_id, middles[hood] + (along + 1j * street) * heading)
    )

    quarter = np.where(turn < len(QUARTERS), turn, rng.choice([0, 1, 2, 3, 4, 4, 4], hoods))
    category = np.empty(size, np.int64)
    for number, name in enumerate(QUARTERS):
        odds = np.array([c.share * (3.5 if c.quarter == name else 1) for c in CATEGORIES])
        here = quarter[hood] == number
        category[here] = rng.choice(len(odds), here.sum(), p=odds / odds.sum())
    category[np.cumsum(counts) - counts] = (
        HOME + 1
    )  # so that every neighbourhood has somewhere to go
    return hood, lat, lon, category


def _degrees(city_id: int, km: Array) -> tuple[Array, Array]:
    city = gazetteer.describe(city_id)
    degrees = km / (KM_PER_E7 * E7)
    lon = city.lon + degrees.real / np.cos(np.radians(city.lat))
    return np.round(city.lat + degrees.imag, 6), np.round(lon, 6)


def _pull_inside(city_id: int, km: Array) -> Array:
    """Move what strays into another city towards the centre, so the number of cities is exact."""
    strays = np.arange(len(km))
    for _ in range(60):
        strays = strays[gazetteer.city_of(*map(to_e7, _degrees(city_id, km[strays]))) != city_id]
        if not len(strays):
            break
        km[strays] *= 0.8
    return km
