"""The state that every process shares. Journal entries are the only thing that moves it."""

import zlib
from dataclasses import dataclass

import numpy as np

from flaneur.models import network, online
from flaneur.models.changes import Declared, Edited, Entry, Removed, Visited
from flaneur.models.erasure import Markers
from flaneur.models.facts import IN_CATALOGUE, Facts
from flaneur.models.history import new_desk
from flaneur.models.index import Index
from flaneur.models.jit import Array
from flaneur.models.ledger import Ledger
from flaneur.models.names import Categories
from flaneur.models.network import Network
from flaneur.models.places import Places
from flaneur.models.settings import ModelSettings, Sampler
from flaneur.models.state import Factors, grown, no_traces
from flaneur.models.traces import part_company, trace_visits, untrace_visits


@dataclass(frozen=True)
class Generation:
    """What a retrain learns, besides the place factors."""

    version: int
    training: int
    """Tags the user vectors that fit these factors. Before any retrain it is their length."""
    trained_at: float | None
    sampler: Sampler
    discovery: Network
    """Ranks places that are new to the user."""
    returning: Network
    """Ranks all places, for `include_visited`."""


class World:
    """Places, counts, traces, factors and erasure markers."""

    def __init__(self, settings: ModelSettings, erasure_key: bytes) -> None:
        self.settings = settings
        self.places = Places(settings, Facts(), Categories(), Ledger())
        self.traces = no_traces()
        self.factors = Factors(np.zeros((1, settings.factors), np.float32), np.zeros(1, np.float32))
        self.generation = Generation(
            0, settings.factors, None, settings.sampler, *network.shipped()
        )
        self.markers = Markers(erasure_key)
        self.known_places = 1
        """One more than the highest number of any visited place."""
        self.unused: set[int] = set()
        """Places that were declared, and have had no check-in or catalogue entry yet."""
        self.index: Index | None = None
        """Kept only by a process that answers queries."""
        self.desk = new_desk(0, 0, self.radii)
        self.make_room()

    def apply(self, entry: Entry) -> None:
        match entry:
            case Declared():
                self._declare(entry)
            case Visited():
                self._learn(entry)
            case Removed():
                self._unlearn(entry)
            case Edited():
                places = [self.places.facts.edit(each) for each in entry.places]
                self.unused.difference_update(places)
                self._refresh(np.unique(places))

    def make_room(self) -> None:
        """Grow the arrays to fit the places and cities that there are."""
        size, width = len(self.places.rows), self.factors.vectors.shape[1]
        self.traces = grown(self.traces, len(self.places), "callers", "links")
        self.traces = grown(self.traces, len(self.places.cities.ids), "latest", "city_clock")
        self.factors = grown(self.factors, len(self.places), "vectors", "bias")
        if len(self.desk.row_of) < size or len(self.desk.vector) != width:
            self.desk = new_desk(size, width, self.radii)

    def seed(self, places: Array) -> None:
        """Give places the starting vectors that follow from their ids."""
        online.seed_places(self.factors, places.astype(np.int32), self.checksums(places))

    def checksums(self, places: Array) -> Array:
        """32 bits of each place's id: enough to notice a change, and too few to name the place."""
        poi_ids = self.places.facts.poi_ids
        encoded = [(poi_ids[place] or "").encode() for place in places.tolist()]
        return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(places))

    @property
    def radii(self) -> tuple[float, float, float]:
        return self.settings.centre_km, self.settings.fine_centre_km, self.settings.centre_share

    def _declare(self, entry: Declared) -> None:
        places = self.places.facts.number(entry.poi_ids)
        self.unused.update(places.tolist())
        self.places.add(places)
        self.make_room()
        self.seed(places)

    def _learn(self, entry: Visited) -> None:
        visits, discovered = entry.visits, entry.visits["place"][entry.first]
        if self.unused:
            self.unused.difference_update(discovered.tolist())
        self._refresh(self.places.facts.observe(visits, entry.facts))
        self.places.count(visits, entry.first, 1)
        trace_visits(self.places.rows, self.traces, visits, entry.first, entry.previous)
        if entry.training == self.generation.training and len(entry.steps):
            online.take_steps(self.factors, entry.vectors.copy(), entry.steps, self.desk.vector)
        self.known_places = max([self.known_places - 1, *discovered.tolist()]) + 1
        self._reindex(visits["place"])

    def _unlearn(self, entry: Removed) -> None:
        visits, facts = entry.visits, self.places.facts
        self.markers.add(entry.markers)
        self.places.count(visits, entry.last, -1)
        untrace_visits(self.places.rows, self.traces, visits, entry.last)
        facts.disown(visits)
        if entry.markers:
            part_company(self.traces, np.unique(visits["person"]))

        touched = np.unique(visits["place"])
        empty = touched[self.places.rows["checkins"][touched] == 0]
        facts.unobserve(empty)
        self._refresh(empty)
        self._reindex(touched)
        self.places.still(empty)
        self.traces.callers[empty] = self.traces.links[empty] = 0
        self.seed(empty)
        # Commits planned before this entry are refused, so no worker still needs an unused number.
        facts.release(sorted(self.unused.union(empty[~facts.flags[empty, IN_CATALOGUE]].tolist())))
        self.unused.clear()

    def _refresh(self, places: Array) -> None:
        if len(places):
            self.places.refresh(places.astype(np.int32))
            self.make_room()
            self._reindex(places)

    def _reindex(self, places: Array) -> None:
        if self.index and len(places):
            self.index.update(self.places, places)
