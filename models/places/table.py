"""The place table: places' fields turned into the rows and counts that kernels read."""

from itertools import islice

import numpy as np

from flaneur.models.compute.growth import grown, with_room
from flaneur.models.compute.jit import Array
from flaneur.models.geo import gazetteer, timezones
from flaneur.models.geo.density_grid import Cells
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.places import name_search, visibility
from flaneur.models.places.arrays import (
    NO_ZONE,
    PLACE,
    UNAVAILABLE,
    no_counts,
)
from flaneur.models.places.attributes import Attributes
from flaneur.models.places.categories import Categories
from flaneur.models.places.cities import Cities
from flaneur.models.places.fields import CATEGORY, CITY, NAME, TEXTS, unpack_positions
from flaneur.models.places.fields.store import FieldStore
from flaneur.models.places.fields.votes import Facts
from flaneur.models.places.hours import Hours
from flaneur.models.places.naming import Numbering
from flaneur.models.places.schedules import Schedule, schedule_at
from flaneur.models.places.slot_counts import add_to_totals, count_times, count_visits
from flaneur.models.places.visibility import REGULAR_VISITS, VISIBILITY
from flaneur.models.places.visit_times import VisitTimes
from flaneur.models.settings import ModelSettings

_UNKNOWN = np.zeros((), PLACE)
_UNKNOWN["lat"] = _UNKNOWN["lon"] = NOWHERE
_UNKNOWN["zone"], _UNKNOWN["kind"] = NO_ZONE, UNAVAILABLE
_SHARE = 100_000  # places refreshed at a time, which bounds the memory that a load takes


class Places:
    """Everything about places that follows from their fields and their visits."""

    def __init__(
        self,
        settings: ModelSettings,
        fields: FieldStore,
        categories: Categories,
        visit_times: VisitTimes,
    ) -> None:
        self.fields, self.categories, self.visit_times = fields, categories, visit_times
        self.cities, self.hours, self.attributes = Cities(), Hours(), Attributes()
        self.rows = np.zeros(1, PLACE)
        self.rows[0] = _UNKNOWN
        self.texts = np.full((1, len(TEXTS)), None)
        """The categories, city text and name in force for each place."""
        self.visibility = np.zeros(1, VISIBILITY)
        self.name_signatures = np.zeros((1, 2), np.int64)
        self.counts = no_counts()
        self.totals = dict.fromkeys(("private", "deleted", "unparsed_hours"), 0)
        """How many places have each of these flags of `visibility`."""
        self._min_visitors = min(settings.min_visitors, 2**31 - 1)
        self._cells = Cells()
        self._city_categories: Numbering[tuple[int, int]] = Numbering({(0, 0): 0})
        self._category_sets: Numbering[tuple[int, str | None]] = Numbering({(0, None): 0})
        self._main_categories = np.zeros(1, np.int32)

    def __len__(self) -> int:
        """One more than the highest place number."""
        return len(self.fields.poi_ids)

    def add(self, places: Array) -> None:
        """Start empty rows for newly numbered places."""
        for name in ("rows", "texts", "visibility", "name_signatures"):
            setattr(self, name, with_room(getattr(self, name), len(self)))
        self.counts = grown(self.counts, len(self), "parts", "hours", "visitors")
        self.rows.put(places, _UNKNOWN)
        self.texts[places] = None
        self.visibility[places] = 0
        self.visibility["kind"][places] = UNAVAILABLE

    def vote(self, visits: Array, first: Array, facts: Facts) -> Array:
        """Take in what visits say about their places, and return those to `refresh`."""
        changed = self.fields.votes.cast(visits, first, facts, self.categories.is_private)
        agreed, contested = visibility.stale(self.visibility, self.fields, visits, first)
        if len(agreed):
            rows, texts = self.rows.take(agreed), self.texts.take(agreed, axis=0)
            self._count_cities(rows, texts, self.visibility.take(agreed), -1)
            self.visibility["city_agreed"][agreed] = True
            self._count_cities(rows, texts, self.visibility.take(agreed), 1)
        return np.union1d(changed, contested) if len(contested) else changed

    def local_times(self, place: Array, time: Array) -> Array:
        """Epoch seconds as the clocks at these places show them."""
        return timezones.local_seconds(np.maximum(self.rows["zone"][place], 0), time)

    def count(self, visits: Array, visitor: Array, sign: int) -> Array:
        """Add or take away visits, and return their local times.

        `visitor` marks those that change a place's visitors.
        """
        place = visits["place"].copy()
        local = self.local_times(place, visits["time"])
        (self.visit_times.add if sign > 0 else self.visit_times.remove)(visits)
        count_visits(self.rows, self.counts, place, visitor, sign)
        count_times(self.rows, self.counts, place, local, sign)
        visibility.update_kinds(self.rows, self.visibility, place, self._min_visitors)
        return local

    def gain_regulars(self, visits: Array, history: Array) -> None:
        """Before `count` adds visits, given a `HISTORY` row for each."""
        visibility.gain_regulars(self.visibility, visits, history)

    def lose_regulars(self, visits: Array, had: Array, left: Array) -> None:
        """Before `count` takes visits away, given their users' visits there before and after."""
        lapsed = visits[(had >= REGULAR_VISITS) & (left < REGULAR_VISITS)]
        places = np.unique(lapsed[["place", "person"]])["place"]
        regulars = self.visibility["regulars"]
        np.subtract.at(regulars, places, 1)
        regulars[places] = np.maximum(regulars[places], 0)

    def refresh(self, places: Array) -> None:
        """Bring distinct places into line with their fields, and move their counts with them."""
        shares = [self._restate(places[i:][:_SHARE]) for i in range(0, len(places), _SHARE)]
        if any(map(len, shares)):
            for place, time in self.visit_times.visits_to(np.concatenate(shares), len(self)):
                count_times(self.rows, self.counts, place, self.local_times(place, time), 1)

    def _restate(self, places: Array) -> Array:
        """Returns the places that changed time zone. Their visits are left out of the slots."""
        old, old_texts = self.rows.take(places), self.texts.take(places, axis=0)
        new, old_rules = old.copy(), self.visibility.take(places)
        *in_force, positions = self.fields.in_force(places)
        texts = np.column_stack(in_force)
        self._locate(new, *unpack_positions(positions))
        rules = visibility.judge(self.fields, self.categories, places, new, texts[:, CATEGORY])
        rules["regulars"] = old_rules["regulars"]
        self._classify(new, texts[:, CATEGORY], rules["private"] | rules["deleted"])
        if np.count_nonzero(rules["listed"]):
            rules["unparsed_hours"] = self._describe(new, places)
        if len(renamed := (texts[:, NAME] != old_texts[:, NAME]).nonzero()[0]):
            digests = name_search.digest(texts[renamed, NAME].tolist())
            new["name_key"][renamed], self.name_signatures[places[renamed]] = digests
        for rows, said, flags, sign in ((old, old_texts, old_rules, -1), (new, texts, rules, 1)):
            self.categories.count(said[:, CATEGORY].tolist(), sign)
            self._count_cities(rows, said, flags, sign)
            for name in self.totals:
                self.totals[name] += sign * int(np.count_nonzero(flags[name]))

        rezoned = places[(old["checkins"] > 0) & (new["zone"] != old["zone"])]
        add_to_totals(self.rows, self.counts, places, -1)
        if len(rezoned):
            self.counts.parts[rezoned] = self.counts.hours[rezoned] = 0
        self.rows.put(places, new)
        self.texts[places], self.visibility[places] = texts, rules
        visibility.update_kinds(self.rows, self.visibility, places, self._min_visitors)
        add_to_totals(self.rows, self.counts, places, 1)
        return rezoned

    def _count_cities(self, rows: Array, texts: Array, rules: Array, sign: int) -> None:
        if np.count_nonzero(cities := rows["city"] * ~rules["deleted"]):
            self.cities.count(cities, rows["town"], texts[:, CITY], rules["city_agreed"], sign)

    def _locate(self, rows: Array, lat: Array, lon: Array) -> None:
        moved = (lat != rows["lat"]) | (lon != rows["lon"])
        rows["lat"], rows["lon"] = lat, lon
        if np.count_nonzero(lost := lat == NOWHERE):
            for name in ("city", "town", "zone", "block", "district"):
                rows[name][lost] = _UNKNOWN[name]
            moved &= ~lost
        if not np.count_nonzero(moved):
            return
        moved = moved.nonzero()[0]
        lat, lon = rows["lat"][moved], rows["lon"][moved]
        rows["city"][moved], rows["town"][moved] = self.cities.locate(lat, lon)
        rows["zone"][moved] = timezones.zones_of(lat, lon)
        rows["block"][moved], rows["district"][moved] = self._cells.at(lat, lon)
        self.counts = grown(self.counts, self._cells.count, "cell_places")
        self.counts = grown(
            self.counts, len(self.cities.ids), "first_city_category", "city_checkins"
        )

    def _describe(self, rows: Array, places: Array) -> Array:
        """Number the places' attributes and hours. Marks those whose hours cannot be parsed."""
        attributes, hours = (self.fields.catalogue[n][places] for n in ("attributes", "hours"))
        rows["attributes"] = self.attributes.replace(rows["attributes"], attributes.tolist())
        timed = hours.astype(np.bool_) & (rows["city"] > 0)
        given: list[Schedule | None] = [None] * len(places)
        where = rows[["zone", "city", "lat", "lon"]][timed].tolist()
        for at, (zone, city, lat, lon) in zip(timed.nonzero()[0].tolist(), where, strict=True):
            country = gazetteer.describe(self.cities.ids[city]).country
            given[at] = schedule_at(hours[at], zone, country, lat / E7, lon / E7)
        rows["hours"] = self.hours.replace(rows["hours"], given)
        return timed & (rows["hours"] == 0)

    def _classify(self, rows: Array, texts: Array, uncounted: Array) -> None:
        """An uncounted place has its categories in city 0, which the totals leave out."""
        known, cities = len(self._category_sets), rows["city"] * ~uncounted
        category_set = self._category_sets.of(zip(cities.tolist(), texts.tolist(), strict=True))
        added = list(islice(reversed(self._category_sets), len(self._category_sets) - known))
        for city, text in reversed(added):
            self._add_category_set(city, text)
        rows["category_set"], rows["category"] = category_set, self._main_categories[category_set]
        rows["category_row"] = self.categories.traits["row"][rows["category"]]

    def _add_category_set(self, city: int, text: str | None) -> None:
        """Fill the row that lists these categories in this city."""
        number, categories = self._category_sets[city, text], self.categories.numbers_in(text)
        members = [self._city_category(city, category) for category in categories]
        self.counts = grown(self.counts, number + 1, "category_sets")
        self.counts = grown(self.counts, len(self.categories.numbers), "cities", axis=1)
        self.counts.category_sets[number, : 1 + len(members)] = [len(members), *members]
        self._main_categories = with_room(self._main_categories, number + 1)
        self._main_categories[number] = categories[0] if categories else 0

    def _city_category(self, city: int, category: int) -> int:
        if (city, category) not in self._city_categories:
            number = self._city_categories[city, category]
            self.counts = grown(self.counts, number + 1, "city_categories")
            self.counts = grown(self.counts, number + 1, "checkins", "visited", axis=1)
            firsts = self.counts.first_city_category
            errand = self.categories.traits["errand"][category]
            self.counts.city_categories[number] = category, city, firsts[city], errand
            firsts[city] = number if city else 0
        return self._city_categories[city, category]
