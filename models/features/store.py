"""The features' state, as the rest of the engine drives it."""

from typing import Any

import numpy as np

from flaneur.models.compute.growth import grown
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import Visited
from flaneur.models.features.state import no_traces
from flaneur.models.features.traces import part_company, trace_visits, untrace_visits
from flaneur.models.places.arrays import PULSE
from flaneur.models.places.table import Places


class FeatureStore:
    """It depends on the order of arrival, until a retrain rebuilds it."""

    def __init__(self) -> None:
        self.traces = no_traces()

    def make_room(self, places: Places) -> None:
        self.traces = grown(self.traces, len(places), "callers", "links")
        self.traces = grown(self.traces, len(places.cities.ids), "latest", "city_clock")

    def learn(self, places: Places, entry: Visited) -> None:
        """Call it once the place table has counted the visits."""
        trace_visits(places.rows, self.traces, entry.visits, entry.first, entry.previous)

    def unlearn(self, places: Places, visits: Array, last: Array, erased: bool) -> None:
        """Take back visits, which come by user and then by time."""
        untrace_visits(places.rows, self.traces, visits, last)
        if erased:
            part_company(self.traces, np.unique(visits["person"]))

    def clear(self, places: Places, which: Array) -> None:
        """Forget places that no visit is left at."""
        for name in PULSE:
            places.rows[name][which] = 0
        self.traces.callers[which] = self.traces.links[which] = 0

    def save(self, places: Places) -> dict[str, Any]:
        traces, size = self.traces, len(places)
        cities = places.cities.by_size(range(len(places.cities.ids)))
        trails, moves = np.flatnonzero(traces.tags), np.flatnonzero(traces.moves)
        return {
            **{f"place.{name}": np.ascontiguousarray(places.rows[name][:size]) for name in PULSE},
            "callers": traces.callers[:size],
            "links": traces.links[:size],
            "moves": np.stack((moves, traces.moves.flat[moves])),
            "tries": traces.tries,
            "cities": [places.cities.ids[city] for city in cities],
            "latest": traces.latest[cities],
            "city_clock": traces.city_clock[cities],
            "trails": trails.astype(np.int32),
            **{name: getattr(traces, name)[trails] for name in ("tags", "stops", "companions")},
        }

    def load(self, places: Places, saved: dict[str, Any]) -> None:
        cities = places.cities.number(np.array(saved["cities"], np.int64))
        for name in PULSE:
            places.rows[name][: len(places)] = saved[f"place.{name}"]
        self.traces = no_traces()._replace(
            callers=saved["callers"].copy(), links=saved["links"].copy()
        )
        self.make_room(places)
        traces = self.traces
        traces.moves.flat[saved["moves"][0]] = saved["moves"][1]
        traces.moves_from[:], traces.tries[:] = traces.moves.sum(axis=2), saved["tries"]
        traces.latest[cities], traces.city_clock[cities] = saved["latest"], saved["city_clock"]
        for name in ("tags", "stops", "companions"):
            getattr(traces, name)[saved["trails"]] = saved[name]
