"""The features' state, as the rest of the engine drives it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flaneur.models.compute.growth import grown
from flaneur.models.compute.jit import Array
from flaneur.models.compute.pinned import Pinned
from flaneur.models.events.changes import Visited
from flaneur.models.features import families
from flaneur.models.features.families import TABLES, State
from flaneur.models.places.table import Places

_BY_ROWS = {
    rows: [name for name, table in TABLES.items() if table.rows == rows]
    for rows in ("place", "city", "category")
}


class FeatureStore:
    """The tables that the families declare. They follow the order of arrival until a retrain."""

    def __init__(self) -> None:
        self.state: Any = State(
            *(
                np.zeros((1 if isinstance(rows, str) else rows, *shape), dtype)
                for rows, dtype, shape in TABLES.values()
            )
        )
        self._pinned = Pinned(self.state)

    def make_room(self, places: Places) -> None:
        sizes = len(places), len(places.cities.ids), len(places.categories.numbers)
        for names, size in zip(_BY_ROWS.values(), sizes, strict=True):
            self.state = grown(self.state, size, *names)
        if self.state is not self._pinned.value:
            self._pinned = Pinned(self.state)

    def learn(self, places: Places, entry: Visited, local_times: Array) -> None:
        """Call it once the place table has counted the visits."""
        about = entry.visits, local_times, entry.previous, entry.history
        families.learn(self._pinned, *_tables(places), *about, entry.received)

    def unlearn(self, places: Places, visits: Array, last: Array) -> None:
        """Take back visits, by user and then by time, that the place table no longer counts."""
        left, had = places.rows[visits["place"]], np.empty((len(visits), 2), np.int64)
        had[:, 0] = left["visitors"] + _from_here_on(visits["place"], last)
        had[:, 1] = left["checkins"] + _from_here_on(visits["place"], np.ones(len(visits)))
        local_times = places.local_times(visits["place"], visits["time"])
        families.unlearn(self._pinned, places.rows, visits, local_times, last, had)

    def refresh(self, places: Places, changed: Array) -> None:
        """Follow edits to places."""
        families.refresh(self._pinned, *_tables(places), changed.astype(np.int32))

    def clear(self, which: Array) -> None:
        """Forget places that no visit is left at."""
        for name in _BY_ROWS["place"]:
            getattr(self.state, name)[which] = 0

    def save(self, places: Places) -> dict[str, Any]:
        """Cities go by their ids, and a table of fixed size keeps only the rows in use."""
        cities = places.cities.by_size(range(len(places.cities.ids)))
        saved: dict[str, Any] = {"cities": [places.cities.ids[city] for city in cities]}
        kept: dict[Any, Any] = {
            "place": slice(len(places)),
            "city": [0, *cities],
            "category": slice(len(places.categories.numbers)),
        }
        for name, table in TABLES.items():
            array = getattr(self.state, name)
            if (rows := kept.get(table.rows)) is None:
                rows = np.flatnonzero(array.view(np.uint8).reshape(len(array), -1).any(axis=1))
                saved[f"{name}.rows"] = rows.astype(np.int32)
            saved |= {key: np.ascontiguousarray(each[rows]) for key, each in _columns(name, array)}
        return saved

    def load(self, places: Places, saved: dict[str, Any]) -> None:
        """A table or a field that was not saved starts at zero."""
        cities = [0, *places.cities.number(np.array(saved["cities"], np.int64))]
        self.make_room(places)
        for name, table in TABLES.items():
            rows = cities if table.rows == "city" else saved.get(f"{name}.rows")
            for key, column in _columns(name, getattr(self.state, name)):
                if key in saved:
                    column[slice(len(saved[key])) if rows is None else rows] = saved[key]
        self.refresh(places, np.arange(len(places)))


def _tables(places: Places) -> tuple[Array, Array, Array]:
    return places.rows, places.counts.hours, places.categories.traits


def _columns(name: str, array: Array) -> Iterator[tuple[str, Array]]:
    """A table of records is stored field by field."""
    for field in array.dtype.names or ():
        yield f"{name}.{field}", array[field]
    if not array.dtype.names:
        yield name, array


def _from_here_on(place: Array, amounts: Array) -> Array:
    """For each item, the sum of the amounts at its place from that item to the end."""
    order = np.argsort(place, kind="stable")
    running, sums = np.concatenate(([0], np.cumsum(amounts[order]))), np.empty(len(place))
    sums[order] = running[np.searchsorted(place[order], place[order], "right")] - running[:-1]
    return sums
