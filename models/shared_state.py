"""The state that every process shares. Journal entries are the only thing that moves it."""

import zlib
from dataclasses import dataclass

import numpy as np

from flaneur.models.algorithms import bpr_online
from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.algorithms.negative_sampling import Regions
from flaneur.models.compute.growth import grown, with_room
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import (
    Corrected,
    Declared,
    Edited,
    Entry,
    Removed,
    Repaired,
    Visited,
)
from flaneur.models.features.store import FeatureStore
from flaneur.models.places.categories import Categories
from flaneur.models.places.fields.store import FieldStore
from flaneur.models.places.table import Places
from flaneur.models.places.visit_times import VisitTimes
from flaneur.models.ranking import ranker
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.retrieval.quadtree import Index
from flaneur.models.settings import ModelSettings, Sampler
from flaneur.models.users.erasure_markers import ErasureMarkers
from flaneur.models.users.record import new_buffers

_FEW = 100  # places, among which repeats cost less to index again than to find


@dataclass(frozen=True)
class TrainedModel:
    """What a retrain learns, besides the place factors."""

    version: int
    training: int
    """Tags the user vectors that fit these factors. Before any retrain it is their length."""
    trained_at: float | None
    sampler: Sampler
    discovery: Ranker
    """Ranks places that are new to the user."""
    returning: Ranker
    """Ranks all places, for `include_visited`."""


class SharedState:
    """Places, counts, the features' state, factors and erasure markers."""

    def __init__(self, settings: ModelSettings, erasure_key: bytes) -> None:
        self.settings = settings
        self.places = Places(settings, FieldStore(), Categories(settings), VisitTimes())
        self.features = FeatureStore()
        self.factors = PlaceFactors(
            np.zeros((1, settings.factors), np.float32), np.zeros(1, np.float32)
        )
        self.trained_model = TrainedModel(
            0, settings.factors, None, settings.sampler, *ranker.shipped()
        )
        self.markers = ErasureMarkers(erasure_key)
        self.known_places = 1
        """One more than the highest number of any visited place."""
        self.unused: set[int] = set()
        """Places that were declared, and have had no check-in or catalogue entry yet."""
        self.repairs_asked = self.repairs_done = 0
        """While they differ, some users' records may need repair: see `events/upkeep.py`."""
        self.regions = Regions()
        self.index: Index | None = None
        """Kept only by a process that answers queries."""
        self.unindexed: Array | None = None
        """While indexing is postponed, whether each place has changed."""
        self.buffers = new_buffers(0, 0, self.radii)
        self.make_room()

    def apply(self, entry: Entry) -> None:
        match entry:
            case Declared():
                self._declare(entry)
            case Visited():
                self._learn(entry)
            case Removed():
                self._unlearn(entry)
                self._release(entry)
            case Corrected():
                self._unlearn(entry.removed)
                self._learn(entry.visited)
                self._release(entry.removed)
            case Edited():
                self._edit(entry)
            case Repaired():
                self.repairs_done = max(self.repairs_done, entry.asked)

    def indexed(self) -> Index:
        """The index, which is built when it is first asked for."""
        if self.index is None:
            self.index = Index(self.places, self.features)
        elif self.unindexed is not None:
            self.index.update(self.unindexed.nonzero()[0])
        self.unindexed = None
        return self.index

    def postpone_indexing(self) -> None:
        """Let the index fall behind until it is next asked for, for a process that seldom asks."""
        if self.unindexed is None:
            self.unindexed = np.zeros(0, np.bool_)

    def make_room(self) -> None:
        """Grow the arrays to fit the places and cities that there are."""
        size, width = len(self.places.rows), self.factors.vectors.shape[1]
        self.features.make_room(self.places)
        self.factors = grown(self.factors, len(self.places), "vectors", "bias")
        if len(self.buffers.row_of) < size or len(self.buffers.vector) != width:
            self.buffers = new_buffers(size, width, self.radii)

    def seed(self, places: Array) -> None:
        """Give places the starting vectors that follow from their ids."""
        bpr_online.seed_places(self.factors, places.astype(np.int32), self.checksums(places))

    def checksums(self, places: Array) -> Array:
        """32 bits of each place's id: enough to notice a change, and too few to name the place."""
        poi_ids = self.places.fields.poi_ids
        encoded = [(poi_ids[place] or "").encode() for place in places.tolist()]
        return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(places))

    @property
    def radii(self) -> tuple[float, float, float]:
        return self.settings.centre_km, self.settings.fine_centre_km, self.settings.centre_share

    def _declare(self, entry: Declared) -> None:
        places = self.places.fields.number(entry.poi_ids)
        self.unused.update(places.tolist())
        self.places.add(places)
        self.make_room()
        self.seed(places)

    def _edit(self, entry: Edited) -> None:
        originals = self.places.fields.originals.copy()
        places = self.places.fields.edit(entry.places)
        self.unused.difference_update(places.tolist())
        self._refresh(places)
        self.repairs_asked += originals != self.places.fields.originals

    def _learn(self, entry: Visited) -> None:
        visits, discovered = entry.visits, entry.visits["place"][entry.first].tolist()
        if self.unused:
            self.unused.difference_update(discovered)
        if entry.facts is not None:
            self._refresh(self.places.vote(visits, entry.first, entry.facts))
        self.places.gain_regulars(visits, entry.history)
        local_times = self.places.count(visits, entry.first, 1)
        self.features.learn(self.places, entry, local_times)
        if entry.training == self.trained_model.training and len(entry.steps):
            bpr_online.take_steps(
                self.factors, entry.vectors.copy(), entry.steps, self.buffers.vector
            )
        self.known_places = max(self.known_places, max(discovered, default=0) + 1)
        self._reindex(visits["place"])

    def _unlearn(self, entry: Removed) -> None:
        visits, fields = entry.visits, self.places.fields
        self.markers.add(entry.markers)
        self.repairs_asked += entry.imported
        self.places.lose_regulars(visits, entry.had, entry.left)
        self.places.count(visits, entry.last, -1)
        self.features.unlearn(self.places, visits, entry.last)
        self._refresh(fields.votes.withdraw(visits[entry.last]))

    def _release(self, entry: Removed) -> None:
        """Forget the places that the entry has left with no visit."""
        fields, touched = self.places.fields, np.unique(entry.visits["place"])
        empty = touched[self.places.rows["checkins"][touched] == 0]
        self.features.clear(empty)
        self._reindex(touched)
        self.seed(empty)
        # Commits planned before this entry are refused, so no worker still needs an unused number.
        fields.release(sorted(self.unused.union(empty[~fields.listed[empty]].tolist())))
        self.unused.clear()

    def _refresh(self, places: Array) -> None:
        if len(places):
            self.places.refresh(places.astype(np.int32))
            self.make_room()
            self.features.refresh(self.places, places)
            self._reindex(places)

    def _reindex(self, places: Array) -> None:
        if self.unindexed is not None:
            self.unindexed = with_room(self.unindexed, len(self.places))
            self.unindexed[places] = True
        elif self.index and len(places):
            self.index.update(np.unique(places) if len(places) > _FEW else places)
