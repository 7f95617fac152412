"""Turns any model's relevance into candidates for Chen's selection."""

import numpy as np

from flaneur.models.algorithms.coverage import category_weight, cover
from flaneur.models.algorithms.lc_poi import NO_CATEGORY
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.papers.data import Visits
from flaneur.models.papers.greedy import Candidates


class Coverage:
    """Equations 5 and 6 for every city, from the visits of one time slot."""

    def __init__(self, visits: Visits) -> None:
        self._places = places = visits.places
        owner = np.repeat(np.arange(len(places)), np.diff(places.starts))
        self._city = places.city[owner]
        count = np.bincount(visits.place, visits.count, len(places))[owner]
        shape = places.city.max(initial=0) + 1, places.category.max(initial=0) + 1
        self._checkins, visited = np.zeros(shape), np.zeros(shape)
        cell = self._city, places.category
        np.add.at(self._checkins, cell, count)
        np.add.at(visited, cell, count > 0)
        self._cover = _covers(count, self._checkins[cell], visited[cell])
        self._weight = _weights(self._checkins, (visited > 0).sum(axis=0))

    def knows(self, city: int) -> bool:
        """Whether the slot has a check-in with a category in this city."""
        return bool(self._checkins[city].any())

    def candidates(self, places: Array, relevance: Array, city: int) -> Candidates:
        """These places, of which only the city's own cover anything."""
        starts, entries = self._places.entries(places)
        covers = self._cover[entries] * (self._city[entries] == city)
        category = self._places.category[entries]
        return Candidates(relevance, starts, category, covers, self._weight[city])


def main_categories(candidates: Candidates, chosen: Array) -> Array:
    """The first category of each chosen candidate."""
    first, end = candidates.starts[chosen], candidates.starts[chosen + 1]
    mains = np.full(len(chosen), NO_CATEGORY, np.int32)
    mains[first < end] = candidates.category[first[first < end]]
    return mains


@kernel
def _covers(count: Array, checkins: Array, visited: Array) -> Array:
    covers = np.empty(len(count), np.float32)
    for i in range(len(count)):
        covers[i] = cover(count[i], checkins[i], visited[i])
    return covers


@kernel
def _weights(checkins: Array, cities: Array) -> Array:
    weights, all_cities = np.empty(checkins.shape, np.float32), cities.sum()
    for city in range(len(checkins)):
        total = checkins[city].sum()
        for a in range(len(cities)):
            weights[city, a] = category_weight(checkins[city, a], total, cities[a], all_cities)
    return weights
