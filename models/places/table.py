"""The place table: facts turned into the rows and counts that kernels read."""

from itertools import islice

import numpy as np

from flaneur.models.compute.growth import grown, with_room
from flaneur.models.compute.jit import Array
from flaneur.models.geo import timezones
from flaneur.models.geo.density_grid import Cells
from flaneur.models.geo.distance import NOWHERE
from flaneur.models.places.arrays import CATEGORY_ROWS, HIDDEN, NO_ZONE, PLACE, no_counts
from flaneur.models.places.categories import Categories
from flaneur.models.places.cities import Cities
from flaneur.models.places.fields import CATEGORY, CITY, TEXTS, FieldStore
from flaneur.models.places.naming import Numbering
from flaneur.models.places.slot_counts import add_to_totals, count_times, count_visits
from flaneur.models.places.visit_times import VisitTimes
from flaneur.models.settings import ModelSettings

_UNKNOWN = np.zeros((), PLACE)
_UNKNOWN["lat"] = _UNKNOWN["lon"] = NOWHERE
_UNKNOWN["zone"], _UNKNOWN["visitors_needed"] = NO_ZONE, HIDDEN
_SHARE = 100_000  # places refreshed at a time, which bounds the memory that a load takes


class Places:
    """Everything exact about places. It depends on the set of records, never on their order."""

    def __init__(
        self,
        settings: ModelSettings,
        fields: FieldStore,
        categories: Categories,
        visit_times: VisitTimes,
    ) -> None:
        self.fields, self.categories, self.visit_times = fields, categories, visit_times
        self.cities = Cities()
        self.rows = np.zeros(1, PLACE)
        self.texts = np.full((1, len(TEXTS)), None)
        """The categories, city text and name in force for each place."""
        self.counts = no_counts()
        self._min_visitors = min(settings.min_visitors, HIDDEN)
        self._cells = Cells()
        self._city_categories: Numbering[tuple[int, int]] = Numbering({(0, 0): 0})
        self._category_sets: Numbering[tuple[int, str | None]] = Numbering({(-1, None): 0})
        self._kinds = np.zeros((1, 2), np.int32)
        """Each profile's genre, and whether it is private."""

    def __len__(self) -> int:
        """One more than the highest place number."""
        return len(self.fields.poi_ids)

    def add(self, places: Array) -> None:
        """Start empty rows for newly numbered places."""
        self.rows, self.texts = with_room(self.rows, len(self)), with_room(self.texts, len(self))
        self.counts = grown(self.counts, len(self), "parts", "hours")
        self.rows.put(places, _UNKNOWN)
        self.texts[places] = None

    def count(self, visits: Array, visitor: Array, sign: int) -> None:
        """Add or take away visits. `visitor` marks those that change a place's visitors."""
        place = visits["place"].copy()
        (self.visit_times.add if sign > 0 else self.visit_times.remove)(visits)
        count_visits(self.rows, self.counts, place, visitor, sign)
        self._count_times(place, visits["time"], sign)

    def refresh(self, places: Array) -> None:
        """Bring distinct places into line with their facts, and move their counts with them."""
        shares = range(0, len(places), _SHARE)
        rezoned = np.concatenate(
            [places[:0], *(self._restate(places[i:][:_SHARE]) for i in shares)]
        )
        if len(rezoned):
            for place, time in self.visit_times.visits_to(rezoned, len(self)):
                self._count_times(place, time, 1)

    def _restate(self, places: Array) -> Array:
        """Returns the places that changed time zone. Their visits are left out of the slots."""
        old, was = self.rows.take(places), self.texts.take(places, axis=0)
        new, (positions, texts) = self.rows.take(places), self.fields.in_force(places)
        self._locate(new, positions[:, 0], positions[:, 1])
        self._classify(new, texts[:, CATEGORY].tolist(), self.fields.flags[places])
        for rows, said, sign in ((old, was, -1), (new, texts, 1)):
            self.categories.count(said[:, CATEGORY].tolist(), sign)
            self.cities.count(rows["city"], said[:, CITY].tolist(), sign)

        visited = old["checkins"] > 0
        rezoned = places[visited & (new["zone"] != old["zone"])]
        add_to_totals(self.rows, self.counts, places, -1)
        self.counts.parts[rezoned] = self.counts.hours[rezoned] = 0
        self.rows.put(places, new)
        self.texts[places] = texts
        add_to_totals(self.rows, self.counts, places, 1)
        return rezoned

    def _count_times(self, place: Array, time: Array, sign: int) -> None:
        local = timezones.local_seconds(np.maximum(self.rows["zone"][place], 0), time)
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
        rows["zone"][moved] = timezones.zones_of(lat, lon)
        rows["block"][moved], rows["district"][moved] = self._cells.at(lat, lon)
        self.counts = grown(self.counts, self._cells.count, "cell_places")
        self.counts = grown(
            self.counts, len(self.cities.ids), "first_city_category", "city_checkins"
        )

    def _classify(self, rows: Array, texts: list[str | None], flags: Array) -> None:
        known = len(self._category_sets)
        category_set = self._category_sets.of(zip(rows["city"].tolist(), texts, strict=True))
        for key in list(islice(reversed(self._category_sets), len(self._category_sets) - known))[
            ::-1
        ]:
            self._add_category_set(*key)
        kinds, (listed, closed, private) = self._kinds[category_set], flags.T
        withheld = private | (kinds[:, 1] > 0) | (rows["lat"] == NOWHERE)
        rows["category_row"], rows["category_set"] = kinds[:, 0], category_set * ~withheld
        rows["visitors_needed"] = np.where(withheld | closed, HIDDEN, self._min_visitors * ~listed)

    def _add_category_set(self, city: int, text: str | None) -> None:
        """Fill the row that lists the shelves of these categories in this city."""
        category_set, categories = self._category_sets[city, text], self.categories.numbers_in(text)
        city_categories = [self._city_category(city, category) for category in categories]
        self.counts = grown(self.counts, category_set + 1, "category_sets")
        self.counts = grown(self.counts, len(self.categories.numbers), "cities", axis=1)
        self.counts.category_sets[category_set, : 1 + len(city_categories)] = [
            len(city_categories),
            *city_categories,
        ]
        category_row = 1 + (categories[0] - 1) % (CATEGORY_ROWS - 1) if categories else 0
        private = self.categories.is_private(text)
        self._kinds = with_room(self._kinds, category_set + 1)
        self._kinds[category_set] = category_row, private

    def _city_category(self, city: int, category: int) -> int:
        if (city, category) not in self._city_categories:
            city_category = self._city_categories[city, category]
            self.counts = grown(self.counts, city_category + 1, "city_categories")
            self.counts = grown(self.counts, city_category + 1, "checkins", "visited", axis=1)
            self.counts.city_categories[city_category] = (
                category,
                city,
                self.counts.first_city_category[city],
            )
            self.counts.first_city_category[city] = city_category
        return self._city_categories[city, category]
