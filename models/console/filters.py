"""The categories and attributes that a city's public places have, to filter by."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.console.lookups import is_public
from flaneur.models.geo import gazetteer
from flaneur.models.geo.distance import E7
from flaneur.models.inspection import Plain
from flaneur.models.places.attributes import Attributes
from flaneur.models.places.categories import Categories
from flaneur.models.shared_state import SharedState
from flaneur.models.taxonomy.tree import GROUPS, ROOTS

MAX_CHILDREN, MAX_ATTRIBUTES, MAX_VALUES = 50, 12, 20
MOST_READ = 1000
"""Only this many of the commonest sets of attributes are read."""


def filters_near(shared: SharedState, lat: float, lon: float) -> Plain:
    """For the city at a position."""
    places = shared.places
    [found] = gazetteer.city_of(np.array([round(lat * E7)]), np.array([round(lon * E7)]))
    local = np.flatnonzero(places.rows["city"] == places.cities.numbers.get(int(found), 0))
    local = local[is_public(places.rows[["kind", "city"]][local])]
    return {
        "categories": _tree(places.categories, places.rows["category"][local]),
        "attributes": _attributes(places.attributes, places.rows["attributes"][local]),
    }


def _tree(categories: Categories, main: Array) -> list[Plain]:
    """Roots, groups and categories, each with its number of places. Unrecognised ones are last."""
    below: defaultdict[int, list[Plain]] = defaultdict(list)
    for number, count in _commonest(main):
        leaf = {"name": categories.name(number), "places": count, "children": []}
        below[int(categories.traits["group"][number])].append(leaf)
    roots = [
        _branch(root.name, [_branch(GROUPS[n].name, below[n]) for n in root.groups if below[n]])
        for root in ROOTS[1:]
    ]
    return [root for root in [*roots, _branch(None, below[0])] if root["places"]]


def _branch(name: str | None, children: list[Plain]) -> Plain:
    others = [child for child in children if child["name"] != name or child["children"]]
    return {
        "name": name,
        "places": sum(child["places"] for child in children),
        "children": sorted(others, key=lambda child: -child["places"])[:MAX_CHILDREN],
    }


def _attributes(attributes: Attributes, numbers: Array) -> list[Plain]:
    """The commonest attributes with their commonest values. One place's own value is no filter."""
    uses: defaultdict[str, Counter[Any]] = defaultdict(Counter)
    for number, count in _commonest(numbers)[:MOST_READ]:
        for name, value in attributes.of(number).items():
            for each in value if isinstance(value, list) else [value]:
                uses[name][each] += count
    shared = {
        name: [value for value, count in values.most_common(MAX_VALUES) if count > 1]
        for name, values in uses.items()
    }
    names = sorted(filter(shared.__getitem__, uses), key=lambda name: -uses[name].total())
    return [{"name": name, "values": shared[name]} for name in sorted(names[:MAX_ATTRIBUTES])]


def _commonest(numbers: Array) -> list[tuple[int, int]]:
    """Each number but 0, with how often it occurs."""
    counts = np.bincount(numbers[numbers > 0])
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return list(zip(order.tolist(), counts[order].tolist(), strict=True))
