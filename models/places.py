"""The place table: facts turned into the rows and counts that kernels read."""

from typing import Any

import numpy as np

from flaneur.models import clock
from flaneur.models.counts import count_times, count_visits, shelve
from flaneur.models.facts import (
    CATEGORY,
    CITY,
    FIELDS,
    NO_POSITION,
    POSITION,
    Facts,
    unpack_position,
)
from flaneur.models.geo import KM_PER_E7, NOWHERE, RADIANS_PER_E7
from flaneur.models.jit import Array
from flaneur.models.ledger import Ledger
from flaneur.models.names import Categories, Cities, Numbering
from flaneur.models.settings import ModelSettings
from flaneur.models.state import GENRES, HIDDEN, NO_ZONE, PLACE, PULSE, grown, no_counts, with_room

BLOCK_KM, DISTRICT_KM = 0.1, 0.5


class Places:
    """Everything exact about places. It depends on the set of records, never on their order."""

    def __init__(
        self, settings: ModelSettings, facts: Facts, categories: Categories, ledger: Ledger
    ) -> None:
        self.facts, self.categories, self.ledger = facts, categories, ledger
        self.cities = Cities()
        self.rows = np.zeros(1, PLACE)
        self.fields = np.full((1, len(FIELDS)), None)
        """The position, categories, city text and name in force for each place."""
        self.counts = no_counts()
        self._min_visitors = settings.min_visitors
        self._private = {name.strip().casefold() for name in settings.private_categories}
        self._cells: Numbering[int] = Numbering({-1: 0})
        self._shelves: Numbering[tuple[int, int]] = Numbering({(0, 0): 0})
        self._profiles: dict[tuple[int, str | None], tuple[int, int, bool]] = {}

    def __len__(self) -> int:
        """One more than the highest place number."""
        return len(self.facts.poi_ids)

    def add(self, places: Array) -> None:
        """Start empty rows for newly numbered places."""
        self.rows, self.fields = with_room(self.rows, len(self)), with_room(self.fields, len(self))
        self.counts = grown(self.counts, len(self), "parts", "hours")
        self.rows[places], self.fields[places] = _UNKNOWN, None

    def still(self, places: Array) -> None:
        """Clear the pulse of places that no visit is left at."""
        for name in PULSE:
            self.rows[name][places] = 0

    def count(self, visits: Array, visitor: Array, sign: int) -> None:
        """Add or take away visits. `visitor` marks those that change a place's visitors."""
        place = visits["place"].copy()
        (self.ledger.add if sign > 0 else self.ledger.remove)(visits)
        count_visits(self.rows, self.counts, place, visitor, sign)
        self._count_times(place, visits["time"], sign)

    def refresh(self, places: Array) -> None:
        """Bring distinct places into line with their facts, and move their counts with them."""
        old, was = self.rows[places], self.fields[places]
        new, fields = old.copy(), self.facts.fields(places)
        self._locate(new, fields[:, POSITION])
        self._classify(new, places, fields[:, CATEGORY].tolist())
        for rows, texts, sign in ((old, was, -1), (new, fields, 1)):
            self.categories.count(texts[:, CATEGORY].tolist(), sign)
            self.cities.count(rows["city"], texts[:, CITY].tolist(), sign)

        shelve(self.rows, self.counts, places, -1)
        rezoned = places[(new["zone"] != old["zone"]) & (old["checkins"] > 0)]
        self.counts.parts[rezoned] = self.counts.hours[rezoned] = 0
        self.rows[places], self.fields[places] = new, fields
        shelve(self.rows, self.counts, places, 1)
        if len(rezoned):
            wanted = np.zeros(len(self), np.bool_)
            wanted[rezoned] = True
            self._count_times(*self.ledger.visits_to(wanted), 1)

    def _count_times(self, place: Array, time: Array, sign: int) -> None:
        local = clock.local_seconds(np.maximum(self.rows["zone"][place], 0), time)
        count_times(self.rows, self.counts, place, local, sign)

    def _locate(self, rows: Array, positions: Array) -> None:
        packed = [NO_POSITION if position is None else position for position in positions.tolist()]
        lat, lon = unpack_position(np.array(packed, np.int64))
        moved = (lat != rows["lat"]) | (lon != rows["lon"])
        rows["lat"], rows["lon"] = lat, lon
        for name in ("city", "zone", "block", "district"):
            rows[name][moved] = _UNKNOWN[name]
        moved &= lat != NOWHERE
        lat, lon = lat[moved], lon[moved]
        rows["city"][moved] = self.cities.locate(lat, lon)
        rows["zone"][moved] = clock.zones_of(lat, lon)
        rows["block"][moved] = self._cells.of((2 * _cell(lat, lon, BLOCK_KM)).tolist())
        rows["district"][moved] = self._cells.of((2 * _cell(lat, lon, DISTRICT_KM) + 1).tolist())
        self.counts = grown(self.counts, len(self._cells), "crowds")
        self.counts = grown(self.counts, len(self.cities.ids), "first_shelf", "city_checkins")

    def _classify(self, rows: Array, places: Array, texts: list[str | None]) -> None:
        keys = zip(rows["city"].tolist(), texts, strict=True)
        found: Any = [self._profiles.get(key) or self._add_profile(*key) for key in keys]
        rows["profile"], rows["genre"], private = np.array(found, np.int32).reshape(-1, 3).T
        rows["quorum"] = self._min_visitors
        if catalogue := self.facts.catalogue:
            for row, place in enumerate(places.tolist()):
                if (entry := catalogue.get(place)) is not None:
                    rows["quorum"][row] = HIDDEN if entry.get("closed") else 0
                    private[row] |= entry.get("private", False)
        unlisted = (private > 0) | (rows["lat"] == NOWHERE)
        rows["profile"][unlisted], rows["quorum"][unlisted] = 0, HIDDEN

    def _add_profile(self, city: int, text: str | None) -> tuple[int, int, bool]:
        """A row that lists the shelves of these categories in this city."""
        categories = self.categories.numbers_in(text)
        private = any(self.categories.numbers.get(name) in categories for name in self._private)
        profile = len(self._profiles) + 1
        shelves = [self._shelf(city, category) for category in categories]
        self.counts = grown(self.counts, profile + 1, "profiles")
        self.counts = grown(self.counts, len(self.categories.numbers), "cities", axis=1)
        self.counts.profiles[profile, : 1 + len(shelves)] = [len(shelves), *shelves]
        genre = 1 + (categories[0] - 1) % (GENRES - 1) if categories else 0
        self._profiles[city, text] = profile, genre, private
        return profile, genre, private

    def _shelf(self, city: int, category: int) -> int:
        if (city, category) not in self._shelves:
            shelf = self._shelves[city, category]
            self.counts = grown(self.counts, shelf + 1, "shelves")
            self.counts = grown(self.counts, shelf + 1, "checkins", "visited", axis=1)
            self.counts.shelves[shelf] = category, city, self.counts.first_shelf[city]
            self.counts.first_shelf[city] = shelf
        return self._shelves[city, category]


def _cell(lat: Array, lon: Array, km: float) -> Array:
    """A number for the roughly square cell of this size at each position."""
    side = km / KM_PER_E7
    row = np.floor(lat / side)
    column = np.floor(lon * np.cos((row + 0.5) * side * RADIANS_PER_E7) / side)
    return (row.astype(np.int64) + 2**20) << 22 | column.astype(np.int64) + 2**20


_UNKNOWN = np.zeros((), PLACE)
_UNKNOWN["lat"] = _UNKNOWN["lon"] = NOWHERE
_UNKNOWN["zone"], _UNKNOWN["quorum"] = NO_ZONE, HIDDEN
