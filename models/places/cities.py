"""The cities and towns that places are in, and the names they go by."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, inline, lean
from flaneur.models.geo import gazetteer
from flaneur.models.geo.distance import E7, great_circle_km, to_e7
from flaneur.models.geo.gazetteer import plain_name
from flaneur.models.geo.towns import covered_by, town_of
from flaneur.models.messages.replies import QueryError
from flaneur.models.places.naming import Numbering, Spellings

SAME_AREA_KM = 100
"""Cities this close that go by one name are a city and its outskirts, not namesakes."""
_ENOUGH_PLACES = 10  # to make a name ambiguous, however many places its namesake has
# As plain Python, since the compiled form would be compiled in the middle of a query.
_km_between = great_circle_km.py_func  # type: ignore[attr-defined]


class Area(NamedTuple):
    """What a query's `city` names: a whole city, or some of its towns."""

    city: int
    towns: Array
    """Town numbers as ascending int32, or none for the whole city."""
    centre: tuple[int, int]
    box: tuple[int, ...]
    """The centre, and how far north or south and east or west of it the area's places lie."""
    name: str


class _Meaning(NamedTuple):
    """One thing that a name could mean."""

    places: int
    city: int
    towns: tuple[int, ...] = ()
    """The first is the one that the area is centred on."""
    name: str = ""


class Cities:
    """A city comes from coordinates, and goes by the name its places agree on. Number 0 is none."""

    def __init__(self) -> None:
        self.numbers: Numbering[int] = Numbering({0: 0})
        self.ids = [0]
        self.centres = np.zeros((1, 2), np.int64)
        self.places = np.zeros(1, np.int64)
        self._reach = np.zeros((1, 2), np.int64)
        self._town_reach = np.zeros((1, 2), np.int64)
        self._town_places: Counter[int] = Counter()
        self._spellings: Spellings[int] = Spellings()
        """Of the labels that may name a city: those that are agreed, or are its official name."""
        self._labelled: dict[str, Counter[tuple[int, int, bool]]] = defaultdict(Counter)
        """For each label, its places by city, town and whether it is agreed."""
        self._aliases: dict[str, set[int]] = defaultdict(set)
        self._in_full: dict[str, int] = {}
        self._areas = lru_cache(1024)(self._find_area)

    def locate(self, lat: Array, lon: Array) -> tuple[Array, Array]:
        """The numbers of the city and of the town at each position."""
        ids = gazetteer.city_of(lat, lon)
        city, town = self.number(ids), town_of(lat, lon, ids)
        self._town_reach = with_room(self._town_reach, int(town.max(initial=0)) + 1)
        _widen(self._reach, city, self.centres.take(city, axis=0), lat, lon)
        _widen(self._town_reach, town, gazetteer.town_centres(town), lat, lon)
        return city, town

    def box(self, city: int) -> tuple[int, ...]:
        """A centre, and how far north or south and east or west of it the city's places lie."""
        return *self.centres[city].tolist(), *self._reach[city].tolist()

    def number(self, ids: Array) -> Array:
        numbers = self.numbers.of(ids.tolist())
        if len(self.numbers) > len(self.ids):
            self.places, self.centres, self._reach = (
                with_room(each, len(self.numbers))
                for each in (self.places, self.centres, self._reach)
            )
            for city_id in list(self.numbers)[len(self.ids) :]:
                city = gazetteer.describe(city_id)
                self.centres[len(self.ids)] = to_e7([city.lat, city.lon])
                self.ids.append(city_id)
                self._in_full[self.full_name(len(self.ids) - 1).casefold()] = len(self.ids) - 1
                self._learn_aliases(gazetteer.town_number(city_id))
        return numbers

    def count(self, cities: Array, towns: Array, labels: Array, agreed: Array, sign: int) -> None:
        """Add or take away places, with their label for the city and whether it is agreed."""
        places = zip(*(each.tolist() for each in (cities, towns, labels, agreed)), strict=True)
        for (city, town, label, is_agreed), n in Counter(places).items():
            if not city:
                continue
            self.places[city] += sign * n
            if town not in self._town_places:
                self._learn_aliases(town)
            self._town_places[town] += sign * n
            if label:
                plain = plain_name(label)
                uses, key = self._labelled[plain], (city, town, is_agreed)
                uses[key] += sign * n
                if not uses[key]:
                    del uses[key]
                if not uses:
                    del self._labelled[plain]
                if is_agreed or plain in gazetteer.names_of(self._official(city).name):
                    self._spellings.count(city, label, sign * n)
        self._areas.cache_clear()

    def name(self, city: int) -> str:
        """The usual label, if a tenth of the city's places have it, or else the official name."""
        label = self._spellings.usual(city)
        if label and 10 * self._spellings.uses[city][label] >= self.places[city]:
            return label
        return self._official(city).name

    def full_name(self, city: int) -> str:
        """A name that no other city has, whatever the places call it."""
        return gazetteer.full_name(self._official(city))

    def by_size(self, cities: Iterable[int]) -> list[int]:
        """Those of the cities that have places, largest first."""
        present = (city for city in set(cities) if self.places[city])
        return sorted(present, key=lambda city: (-self.places[city], self.ids[city]))

    def largest(self) -> int:
        return next(
            iter(self.by_size(np.flatnonzero(self.places == self.places.max()).tolist())), 0
        )

    def area(self, text: str) -> Area:
        """The one city, or part of a city, that a query's text names."""
        return self._areas(text.strip())

    def resolve(self, text: str) -> int:
        """The city that a text names, or names a part of."""
        return self.area(text).city

    def _find_area(self, text: str) -> Area:
        best, *others = self._meanings(text)
        centre = self._centre(best)
        # A stray place or two must not make a name ambiguous.
        namesakes = [
            other
            for other in others
            if other.places >= min(_ENOUGH_PLACES, best.places / 2 + 0.5)
            and _km_between(*self._centre(other), *centre) > SAME_AREA_KM
        ]
        if namesakes:
            choices = self._choices([best, *namesakes])
            raise QueryError("ambiguous_city", f"city: several have that name; say {choices}")
        parts = np.array(sorted(best.towns), np.int32)
        if not best.towns:
            return Area(best.city, parts, centre, self.box(best.city), self.name(best.city))
        seen = parts[[self._town_places[town] > 0 for town in parts.tolist()]]
        reach = _apart(gazetteer.town_centres(seen), np.array(centre)) + self._town_reach[seen]
        return Area(best.city, parts, centre, (*centre, *reach.max(axis=0).tolist()), best.name)

    def _meanings(self, text: str) -> list[_Meaning]:
        """What a name could mean, with or without a region and a country, the likeliest first."""
        found = self._ranked([self._whole(self._in_full.get(text.casefold(), 0))])
        found = found or self._called(text)
        if not found and "," in text:
            name, *qualifiers = (piece.strip().casefold() for piece in text.split(","))
            namesakes = self._called(name)
            found = [
                each
                for each in namesakes
                if text.casefold() == gazetteer.full_name(self._about(each)).casefold()
                or set(qualifiers) <= set(map(str.casefold, self._about(each)[:3]))
                or qualifiers == [self.name(each.city).casefold()]
            ]
            if namesakes and not found:
                raise QueryError("unknown_city", f"city: not known; try {self._choices(namesakes)}")
        if not found:
            raise QueryError("unknown_city", "city: no place is known in a city of that name")
        return found

    def _called(self, name: str) -> list[_Meaning]:
        """Official names and agreed labels come first, then names in other languages, then any."""
        plain = plain_name(name)
        official = self._ranked(map(self._town, gazetteer.towns_named(name)))
        aliases = self._ranked(map(self._town, self._aliases.get(plain, ())))
        charted = official or aliases
        taken = {meaning.city for meaning in charted}
        agreed = [each for each in self._by_label(name, True) if each.city not in taken]
        return self._ranked([*charted, *agreed]) or self._ranked(self._by_label(name, False))

    def _by_label(self, label: str, only_agreed: bool) -> list[_Meaning]:
        """A label means a city if a tenth of its places have it, or else the towns that use it."""
        uses: dict[int, Counter[int]] = defaultdict(Counter)
        for (city, town, agreed), places in self._labelled.get(plain_name(label), {}).items():
            if agreed or not only_agreed:
                uses[city][town] += places
        return [
            _Meaning(by_town.total(), city)
            if 10 * by_town.total() >= self.places[city] or 0 in by_town
            else _Meaning(by_town.total(), city, _most_first(by_town), label)
            for city, by_town in uses.items()
        ]

    def _whole(self, city: int) -> _Meaning:
        return _Meaning(int(self.places[city]), city)

    def _town(self, town: int) -> _Meaning:
        city_id = gazetteer.city_of_town(town)
        city = self.numbers.get(city_id, 0)
        if not city or gazetteer.town_number(city_id) == town:
            return self._whole(city)
        parts = (town, *(part for part in covered_by(town) if part != town))
        places = sum(self._town_places[part] for part in parts)
        return _Meaning(places, city, parts, gazetteer.describe_town(town).name)

    def _ranked(self, meanings: Iterable[_Meaning]) -> list[_Meaning]:
        present = (meaning for meaning in meanings if meaning.places)
        return sorted(present, key=lambda each: (-each.places, self.ids[each.city], each.towns))

    def _official(self, city: int) -> gazetteer.City:
        return gazetteer.describe(self.ids[city])

    def _about(self, meaning: _Meaning) -> gazetteer.City:
        if meaning.towns:
            return gazetteer.describe_town(meaning.towns[0])
        return self._official(meaning.city)

    def _centre(self, meaning: _Meaning) -> tuple[int, int]:
        lat, lon = to_e7(self._about(meaning)[3:]).tolist()
        return lat, lon

    def _choices(self, meanings: list[_Meaning]) -> str:
        return " or ".join(repr(gazetteer.full_name(self._about(each))) for each in meanings[:10])

    def _learn_aliases(self, town: int) -> None:
        for alias in gazetteer.aliases_of(town):
            self._aliases[alias].add(town)


def _apart(positions: Any, centres: Any) -> Any:
    """The difference in latitude or in longitude, the short way round."""
    offset = np.abs(positions - centres)
    return np.minimum(offset, 360 * E7 - offset)


_compiled_apart = inline(_apart)


@lean
def _widen(reach: Array, areas: Array, centres: Array, lat: Array, lon: Array) -> None:
    """Stretch the reach of each place's area, given that area's centre."""
    for i, area in enumerate(areas):
        reach[area, 0] = max(reach[area, 0], _compiled_apart(lat[i], centres[i, 0]))
        reach[area, 1] = max(reach[area, 1], _compiled_apart(lon[i], centres[i, 1]))


def _most_first(places: Counter[int]) -> tuple[int, ...]:
    return tuple(sorted(places, key=lambda town: (-places[town], town)))
