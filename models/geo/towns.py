"""The town or district of a city that a position is in.

GeoNames gives points and no borders. So a position goes to the nearest town of its city, with
distances shortened for a populous town, which spreads further. Where `outlines.toml` has a border,
a position never goes to a town on the other side of it.
"""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.geo.distance import KM_PER_E7, east_scale, squared_km, to_e7
from flaneur.models.geo.gazetteer import COLUMNS, TOWN_KM, atlas, cells_within, city_of

_MOST_PEOPLE = 300_000  # a town any larger is mostly districts, which have points of their own
_HAS_DISTRICTS = 500_000
_PEOPLE_PER_KM2 = 10_000


class _Outlines(NamedTuple):
    """Outline i has the corners from starts[i] to starts[i + 1], the first repeated last."""

    starts: Array
    lat: Array
    lon: Array
    boxes: Array  # [outline]: south, north, west, east


class _Map(NamedTuple):
    outlines: _Outlines
    names: list[str]
    outline_of_town: Array
    spread: Array
    """By town: what its squared distances are divided by, at most 1."""


def town_of(lat: Array, lon: Array, city: Array) -> Array:
    """The town number at each E7 position, given its city's id. It is 0 far from any town."""
    known, chart = atlas(), _map()
    positions = (np.ascontiguousarray(each, np.int32) for each in (lat, lon, city))
    towns = (known.city_of_town, chart.outline_of_town, chart.spread)
    return _locate(*known.grid, *towns, chart.outlines, *positions) + 1


def covered_by(town: int) -> list[int]:
    """A town, and those that are its neighbourhoods."""
    known, chart, row = atlas(), _map(), town - 1
    outline, people = chart.outline_of_town[row], known.population[row]
    if outline >= 0 and chart.names[outline] == known.towns[row].name:
        inside = chart.outline_of_town == outline
    elif people >= _HAS_DISTRICTS:
        lat, lon = known.grid.lat.astype(float), known.grid.lon.astype(float)
        east = (lon - lon[row]) * math.cos(math.radians(known.towns[row].lat))
        km2 = math.pi * (np.hypot(lat - lat[row], east) * KM_PER_E7) ** 2
        inside = (km2 * _PEOPLE_PER_KM2 < people) & (known.population < people / 3)
    else:
        return [town]
    inside &= known.city_of_town == known.city_of_town[row]
    return sorted({town, *(np.flatnonzero(inside) + 1).tolist()})


def warm() -> None:
    """Load the towns and the kernels, so that no query has to."""
    zero = np.zeros(1)
    town_of(zero, zero, city_of(zero, zero))


@cache
def _map() -> _Map:
    drawn = tomllib.loads(files(__package__).joinpath("outlines.toml").read_text("utf-8"))
    rings = [to_e7(np.array(text.split(), float)).reshape(-1, 2) for text in drawn.values()]
    lon, lat = np.concatenate([each for ring in rings for each in (ring, ring[:1])]).T
    boxes = [(r[:, 1].min(), r[:, 1].max(), r[:, 0].min(), r[:, 0].max()) for r in rings]
    starts = np.cumsum([0, *(len(ring) + 1 for ring in rings)])
    outlines = _Outlines(starts, lat.astype(float), lon.astype(float), np.array(boxes))
    known = atlas()
    spread = np.clip(known.population, 15_000, _MOST_PEOPLE) / _MOST_PEOPLE
    return _Map(outlines, list(drawn), _outline_each(outlines, *known.grid[1:]), spread)


@inline
def _outline_at(outlines: _Outlines, lat: int, lon: int) -> int:
    """The outline around a position, or -1: a ray east from inside one crosses it an odd count."""
    for outline in range(len(outlines.boxes)):
        box, inside = outlines.boxes[outline], False
        if box[0] <= lat <= box[1] and box[2] <= lon <= box[3]:
            for i in range(outlines.starts[outline], outlines.starts[outline + 1] - 1):
                if (outlines.lat[i] > lat) != (outlines.lat[i + 1] > lat):
                    along = (lat - outlines.lat[i]) / (outlines.lat[i + 1] - outlines.lat[i])
                    if lon < outlines.lon[i] + along * (outlines.lon[i + 1] - outlines.lon[i]):
                        inside = not inside
        if inside:
            return outline
    return -1


@kernel
def _outline_each(outlines: _Outlines, lat: Array, lon: Array) -> Array:
    found = np.empty(len(lat), np.int32)
    for i in range(len(lat)):
        found[i] = _outline_at(outlines, lat[i], lon[i])
    return found


@kernel
def _locate(
    starts: Array,
    town_lat: Array,
    town_lon: Array,
    town_city: Array,
    town_outline: Array,
    spread: Array,
    outlines: _Outlines,
    lat: Array,
    lon: Array,
    city: Array,
) -> Array:
    found = np.full(len(lat), -1, np.int32)
    for i in range(len(lat)):
        scale, outline = east_scale(lat[i]), _outline_at(outlines, lat[i], lon[i])
        least = 1e30
        for km in (TOWN_KM / 5, TOWN_KM):
            low, high, west, east = cells_within(lat[i], lon[i], km)
            for row in range(low, high + 1):
                for column in range(west, east + 1):
                    cell = row * COLUMNS + column % COLUMNS
                    for town in range(starts[cell], starts[cell + 1]):
                        if town_city[town] == city[i] and town_outline[town] == outline:
                            gap = squared_km(town_lat[town], town_lon[town], lat[i], lon[i], scale)
                            if gap / spread[town] < least:
                                found[i], least = town, gap / spread[town]
            if least <= km * km:  # no town further off can do better
                break
    return found
