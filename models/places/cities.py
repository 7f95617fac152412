"""The cities that places are in, and the names they go by."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array
from flaneur.models.geo import gazetteer
from flaneur.models.geo.distance import E7, great_circle_km, to_e7
from flaneur.models.messages.replies import QueryError
from flaneur.models.places.naming import Numbering, Spellings

SAME_AREA_KM = 100
"""Cities this close that go by one name are a city and its outskirts, not namesakes."""
# As plain Python, since the compiled form would be compiled in the middle of a query.
_km_between = great_circle_km.py_func  # type: ignore[attr-defined]


class Cities:
    """A city comes from coordinates, and goes by whatever its places call it. Number 0 is none."""

    def __init__(self) -> None:
        self.numbers: Numbering[int] = Numbering({0: 0})
        self.ids = [0]
        self.centres = np.zeros((1, 2), np.int64)
        self.places = np.zeros(1, np.int64)
        self._reach = np.zeros((1, 2), np.int64)
        self._spellings: Spellings[int] = Spellings()
        self._called: Spellings[str] = Spellings()
        self._in_full: dict[str, int] = {}

    def locate(self, lat: Array, lon: Array) -> Array:
        """The number of the city at each position."""
        numbers = self.number(gazetteer.city_of(lat, lon))
        for axis, degrees in enumerate((lat, lon)):
            offset = np.abs(degrees - self.centres[numbers, axis])
            np.maximum.at(self._reach[:, axis], numbers, np.minimum(offset, 360 * E7 - offset))
        return numbers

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
        return numbers

    def count(self, cities: Array, labels: Iterable[str | None], sign: int) -> None:
        for (city, label), places in Counter(zip(cities.tolist(), labels, strict=True)).items():
            if city:
                self.places[city] += sign * places
                if label:
                    self._spellings.count(city, label, sign * places)
                    self._called.count(label.casefold(), str(city), sign * places)

    def name(self, city: int) -> str:
        return self._spellings.usual(city) or gazetteer.describe(self.ids[city]).name

    def full_name(self, city: int) -> str:
        """A name that no other city has, whatever the places call it."""
        known = gazetteer.describe(self.ids[city])
        name = ", ".join(filter(None, known[:3]))
        namesakes = (gazetteer.describe(other)[:3] for other in gazetteer.named(known.name))
        if sum(each == known[:3] for each in namesakes) > 1:
            return f"{name} ({known.lat:.2f} {known.lon:.2f})"
        return name

    def by_size(self, cities: Iterable[int]) -> list[int]:
        """Those of the cities that have places, largest first."""
        present = (city for city in set(cities) if self.places[city])
        return sorted(present, key=lambda city: (-self.places[city], self.ids[city]))

    def largest(self) -> int:
        return next(
            iter(self.by_size(np.flatnonzero(self.places == self.places.max()).tolist())), 0
        )

    def resolve(self, text: str) -> int:
        """The one city that a query's text names."""
        matches = self.by_size([self._in_full.get(text.strip().casefold(), 0)])
        matches = matches or self._matches(text.strip())
        if not matches and "," in text:
            name, *qualifiers = (piece.strip().casefold() for piece in text.split(","))
            namesakes = self._matches(name)
            matches = [
                city
                for city in namesakes
                if set(qualifiers) <= set(map(str.casefold, gazetteer.describe(self.ids[city])[:3]))
            ]
            if namesakes and not matches:
                raise QueryError("unknown_city", f"city: not known; try {self._choices(namesakes)}")
        if not matches:
            raise QueryError("unknown_city", "city: no place is known in a city of that name")
        centre = self.centres[matches[0]].tolist()
        far = [
            c for c in matches[1:] if _km_between(*self.centres[c].tolist(), *centre) > SAME_AREA_KM
        ]
        if far:
            choices = self._choices([matches[0], *far])
            raise QueryError("ambiguous_city", f"city: several have that name; say {choices}")
        return matches[0]

    def _choices(self, cities: list[int]) -> str:
        return " or ".join(repr(self.full_name(city)) for city in cities[:10])

    def _matches(self, name: str) -> list[int]:
        called = {int(c): n for c, n in self._called.uses.get(name.casefold(), {}).items()}
        official = [self.numbers.get(city_id, 0) for city_id in gazetteer.named(name)]
        # A few mislabelled places must not make a well-known name ambiguous.
        meant = [city for city, n in called.items() if 10 * n >= self._spellings.uses[city].total()]
        return self.by_size(meant + official) or self.by_size(called)
