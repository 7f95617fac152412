"""The place table: facts turned into the rows and counts that kernels read."""

from itertools import islice

import numpy as np

from flaneur.models import clock
from flaneur.models.cells import Cells
from flaneur.models.counts import count_times, count_visits, shelve
from flaneur.models.facts import CATEGORY, CITY, SEPARATOR, TEXTS, Facts
from flaneur.models.geo import NOWHERE
from flaneur.models.jit import Array
from flaneur.models.ledger import Ledger
from flaneur.models.names import Categories, Cities, Numbering
from flaneur.models.settings import ModelSettings
from flaneur.models.state import GENRES, HIDDEN, NO_ZONE, PLACE, PULSE, grown, no_counts, with_room

_UNKNOWN = np.zeros((), PLACE)
_UNKNOWN["lat"] = _UNKNOWN["lon"] = NOWHERE
_UNKNOWN["zone"], _UNKNOWN["quorum"] = NO_ZONE, HIDDEN
_SHARE = 100_000  # places refreshed at a time, which bounds the memory that a load takes


class Places:
    """Everything exact about places. It depends on the set of records, never on their order."""

    def __init__(
        self, settings: ModelSettings, facts: Facts, categories: Categories, ledger: Ledger
    ) -> None:
        self.facts, self.categories, self.ledger = facts, categories, ledger
        self.cities = Cities()
        self.rows = np.zeros(1, PLACE)
        self.fields = np.full((1, len(TEXTS)), None)
        """The categories, city text and name in force for each place."""
        self.counts = no_counts()
        self._min_visitors = min(settings.min_visitors, HIDDEN)
        self._private = {name.strip().casefold() for name in settings.private_categories} - {""}
        self._cells = Cells()
        self._shelves: Numbering[tuple[int, int]] = Numbering({(0, 0): 0})
        self._profiles: Numbering[tuple[int, str | None]] = Numbering({(-1, None): 0})
        self._kinds = np.zeros((1, 2), np.int32)
        """Each profile's genre, and whether it is private."""

    def __len__(self) -> int:
        """One more than the highest place number."""
        return len(self.facts.poi_ids)

    def add(self, places: Array) -> None:
        """Start empty rows for newly numbered places."""
        self.rows, self.fields = with_room(self.rows, len(self)), with_room(self.fields, len(self))
        self.counts = grown(self.counts, len(self), "parts", "hours")
        self.rows.put(places, _UNKNOWN)
        self.fields[places] = None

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
        shares = range(0, len(places), _SHARE)
        rezoned = np.concatenate(
            [places[:0], *(self._restate(places[i:][:_SHARE]) for i in shares)]
        )
        if len(rezoned):
            for place, time in self.ledger.visits_to(rezoned, len(self)):
                self._count_times(place, time, 1)

    def _restate(self, places: Array) -> Array:
        """Returns the places that changed time zone. Their visits are left out of the slots."""
        old, was = self.rows.take(places), self.fields.take(places, axis=0)
        new, (positions, fields) = self.rows.take(places), self.facts.in_force(places)
        self._locate(new, positions[:, 0], positions[:, 1])
        self._classify(new, fields[:, CATEGORY].tolist(), self.facts.flags[places])
        for rows, texts, sign in ((old, was, -1), (new, fields, 1)):
            self.categories.count(texts[:, CATEGORY].tolist(), sign)
            self.cities.count(rows["city"], texts[:, CITY].tolist(), sign)

        visited = old["checkins"] > 0
        rezoned = places[visited & (new["zone"] != old["zone"])]
        shelve(self.rows, self.counts, places, -1)
        self.counts.parts[rezoned] = self.counts.hours[rezoned] = 0
        self.rows.put(places, new)
        self.fields[places] = fields
        shelve(self.rows, self.counts, places, 1)
        return rezoned

    def _count_times(self, place: Array, time: Array, sign: int) -> None:
        local = clock.local_seconds(np.maximum(self.rows["zone"][place], 0), time)
        count_times(self.rows, self.counts, place, local, sign)

    def _locate(self, rows: Array, lat: Array, lon: Array) -> None:
        moved = (lat != rows["lat"]) | (lon != rows["lon"])
        rows["lat"], rows["lon"] = lat, lon
        if np.count_nonzero(lost := lat == NOWHERE):
            for name in ("city", "zone", "block", "district"):
                rows[name][lost] = _UNKNOWN[name]
            moved &= ~lost
        lat, lon = lat[moved], lon[moved]
        rows["city"][moved] = self.cities.locate(lat, lon)
        rows["zone"][moved] = clock.zones_of(lat, lon)
        rows["block"][moved], rows["district"][moved] = self._cells.at(lat, lon)
        self.counts = grown(self.counts, self._cells.count, "crowds")
        self.counts = grown(self.counts, len(self.cities.ids), "first_shelf", "city_checkins")

    def _classify(self, rows: Array, texts: list[str | None], flags: Array) -> None:
        known = len(self._profiles)
        profile = self._profiles.of(zip(rows["city"].tolist(), texts, strict=True))
        for key in list(islice(reversed(self._profiles), len(self._profiles) - known))[::-1]:
            self._add_profile(*key)
        kinds, (listed, closed, private) = self._kinds[profile], flags.T
        withheld = private | (kinds[:, 1] > 0) | (rows["lat"] == NOWHERE)
        rows["genre"], rows["profile"] = kinds[:, 0], profile * ~withheld
        rows["quorum"] = np.where(withheld | closed, HIDDEN, self._min_visitors * ~listed)

    def _add_profile(self, city: int, text: str | None) -> None:
        """Fill the row that lists the shelves of these categories in this city."""
        profile, categories = self._profiles[city, text], self.categories.numbers_in(text)
        shelves = [self._shelf(city, category) for category in categories]
        self.counts = grown(self.counts, profile + 1, "profiles")
        self.counts = grown(self.counts, len(self.categories.numbers), "cities", axis=1)
        self.counts.profiles[profile, : 1 + len(shelves)] = [len(shelves), *shelves]
        genre = 1 + (categories[0] - 1) % (GENRES - 1) if categories else 0
        private = not self._private.isdisjoint((text or "").casefold().split(SEPARATOR))
        self._kinds = with_room(self._kinds, profile + 1)
        self._kinds[profile] = genre, private

    def _shelf(self, city: int, category: int) -> int:
        if (city, category) not in self._shelves:
            shelf = self._shelves[city, category]
            self.counts = grown(self.counts, shelf + 1, "shelves")
            self.counts = grown(self.counts, shelf + 1, "checkins", "visited", axis=1)
            self.counts.shelves[shelf] = category, city, self.counts.first_shelf[city]
            self.counts.first_shelf[city] = shelf
        return self._shelves[city, category]
