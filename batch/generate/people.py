"""Generated people: where they live, work and go out, what they like and who with."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flaneur.batch.generate.places import TRIBES, Places
from flaneur.batch.generate.vocabulary import CATEGORIES, HOME
from flaneur.models.compute.jit import Array

CIRCLE = 4
"""This many users in a row are friends, if they share a city."""


class People(NamedTuple):
    """One row a user, in order of city."""

    city: Array
    home: Array
    """The private place they check in at, or -1 for those who keep it to themselves."""
    areas: Array
    """The neighbourhoods where they live, work and go out."""
    tribe: Array
    taste: Array
    """Log-odds by category."""


def any_neighbourhood(places: Places, city: Array, draw: Array) -> Array:
    """The neighbourhood a share `draw` of the way out from each city's centre."""
    sizes = np.bincount(places.city)
    place = (np.cumsum(sizes) - sizes)[city] + (draw * sizes[city]).astype(np.int64)
    return places.neighbourhood[place]


def populate(places: Places, sizes: Array, rng: Generator) -> People:
    """The given number of residents for each city."""
    city = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    count = len(city)
    circle = np.arange(count) // CIRCLE
    draws = [rng.random(count) ** 0.6, rng.random(count) ** 2, rng.random(count)[circle] ** 1.5]
    areas = np.stack([any_neighbourhood(places, city, draw) for draw in draws], axis=1)

    homes = np.flatnonzero(places.category == HOME)
    home_city = places.city[homes]
    rank = np.arange(len(homes)) - np.searchsorted(home_city, home_city)
    owned = rank < sizes[home_city]
    homes, home_city, rank = homes[owned], home_city[owned], rank[owned]
    stride = sizes[home_city] // np.bincount(home_city, minlength=len(sizes))[home_city]
    owners = (np.cumsum(sizes) - sizes)[home_city] + rank * stride
    home = np.full(count, -1)
    home[owners] = homes
    areas[owners, 0] = places.neighbourhood[homes]

    tribe = rng.integers(TRIBES, size=count, dtype=np.int8)[circle]
    taste = rng.standard_normal((count, len(CATEGORIES)), np.float32)
    taste *= 0.7
    taste += rng.standard_normal((TRIBES, len(CATEGORIES)), np.float32)[tribe]
    return People(city, home, areas, tribe, taste)
