"""A generated world of exact size, as arrays and as messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.random import Generator

from flaneur.batch.generate.details import details
from flaneur.batch.generate.outings import DAY, Outings
from flaneur.batch.generate.people import populate
from flaneur.batch.generate.places import Places, choose_cities, lay_out, share_out
from flaneur.batch.generate.vocabulary import CATEGORIES, HOME, place_name
from flaneur.models.compute.jit import Array
from flaneur.models.geo import gazetteer, timezones

MAX_CITIES = 5_000
DEFAULT_END = 1_750_000_000
"""A Sunday afternoon in June 2025."""


@dataclass(frozen=True)
class World:
    """Check-ins in time order. User 7's id is `u7`, and place 7's is `p7`."""

    user: Array
    place: Array
    time: Array
    """Epoch seconds."""
    places: Places
    city_names: list[str]

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def catalogue(self) -> list[dict[str, Any]]:
        """For each place, a message with what its check-ins say of it."""
        return list(self._place_messages())

    def listings(self) -> list[dict[str, Any]]:
        """A place message with opening hours and attributes for every place but the homes."""
        places = zip(self.catalogue, self.places.name_draw.tolist(), strict=True)
        return [
            place | details(place["category"], draw)
            for place, draw in places
            if place["category"] != CATEGORIES[HOME].name
        ]

    def checkins(self, start: int = 0, stop: int | None = None) -> list[dict[str, Any]]:
        """A slice of the check-ins as messages, each with all that is known of its place."""
        return [
            {"user_id": f"u{user}", "timestamp": f"{time.decode()}Z", **self.catalogue[place]}
            for user, time, place in self._rows(slice(start, stop))
        ]

    def records(self, start: int = 0, stop: int | None = None) -> list[tuple[bytes, bytes]]:
        """The same messages as Kafka keys and JSON values."""
        tails = self._json_tails
        return [
            (b"u%d" % user, b'{"user_id":"u%d","timestamp":"%bZ",%b' % (user, time, tails[place]))
            for user, time, place in self._rows(slice(start, stop))
        ]

    def batches(self, size: int = 10_000) -> Iterator[list[dict[str, Any]]]:
        """All of `checkins`, `size` at a time."""
        return (self.checkins(start, start + size) for start in range(0, len(self), size))

    def record_batches(self, size: int = 10_000) -> Iterator[list[tuple[bytes, bytes]]]:
        """All of `records`, `size` at a time."""
        return (self.records(start, start + size) for start in range(0, len(self), size))

    @cached_property
    def _json_tails(self) -> list[bytes]:
        return [orjson.dumps(place)[1:] for place in self._place_messages()]

    def _place_messages(self) -> Iterator[dict[str, Any]]:
        p = self.places
        columns = (p.category, p.neighbourhood, p.name_draw, p.lat, p.lon, p.city)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return (
            {
                "poi_id": f"p{number}",
                "name": place_name(category, neighbourhood, draw),
                "lat": lat,
                "lon": lon,
                "category": CATEGORIES[category].name,
                "city": self.city_names[city],
            }
            for number, (category, neighbourhood, draw, lat, lon, city) in enumerate(rows)
        )

    def _rows(self, part: slice) -> Iterator[tuple[int, bytes, int]]:
        times = self.time[part].astype("datetime64[s]").astype("S19").tolist()
        return zip(self.user[part].tolist(), times, self.place[part].tolist(), strict=True)


def generate(
    checkins: int = 20_000,
    *,
    users: int | None = None,
    places: int | None = None,
    cities: int = 1,
    days: int = 84,
    end: float = DEFAULT_END,
    seed: int = 0,
) -> World:
    """Exactly this many distinct check-ins, users, places and cities, in the days up to `end`.

    By default there is a user for every 50 check-ins and a place for every 8.

    >>> world = generate(1_000, users=20)
    >>> len(world), world.checkins()[0]["city"]
    (1000, 'Paris (generated)')
    """
    users = max(checkins // 50, cities) if users is None else users
    places = max(checkins // 8, cities) if places is None else places
    if not 1 <= cities <= min(users, places, MAX_CITIES):
        raise ValueError(f"cities must be from 1 to {MAX_CITIES}, each with a user and a place")
    if checkins < max(users, places):
        raise ValueError("every user and every place needs a check-in")
    if not 1 <= days <= end // DAY:
        raise ValueError("days must be at least 1, and not reach back before 1970")

    rng = np.random.default_rng(seed)
    city_ids = choose_cities(cities)
    described = [gazetteer.describe(city) for city in city_ids]
    zones = np.array(
        [timezones.zone_number(timezones.zone_of(c.lat, c.lon)) for c in described], np.int16
    )
    size = 1 / (np.arange(cities) + 3.0)
    town = lay_out(city_ids, share_out(places, size), rng)
    people = populate(town, share_out(users, size), rng)

    activity = share_out(checkins, rng.lognormal(0, 0.9, users))
    user = np.repeat(np.arange(users, dtype=np.int32), activity)
    place, time = Outings(town, people, zones, int(end) - days * DAY, int(end), rng).live(user)
    _visit_the_unvisited(place, town, rng)

    # A user who would be in two places in one second gets to the first a second earlier.
    moment = user.astype(np.int64) << 32 | time
    order = np.argsort(moment, kind="stable")
    place, time = place[order], -_rising(-moment[order][::-1])[::-1] & 0xFFFFFFFF
    order = np.argsort(time, kind="stable")
    names = [f"{city.name} (generated)" for city in described]
    return World(user[order], place[order], time[order], town, names)


def _visit_the_unvisited(place: Array, town: Places, rng: Generator) -> None:
    """Give each place that nobody chose a check-in that another, close by, can spare."""
    kept = np.full(len(town.city), -1)
    kept[place] = np.arange(len(place))
    unvisited = np.flatnonzero(kept < 0)
    spare = rng.permutation(np.delete(np.arange(len(place)), kept[kept >= 0]))
    spare = spare[np.argsort(town.neighbourhood[place[spare]], kind="stable")]
    nearest = np.searchsorted(town.neighbourhood[place[spare]], town.neighbourhood[unvisited])
    latest = np.arange(len(spare) - len(unvisited), len(spare))
    place[spare[np.minimum(_rising(nearest), latest)]] = unvisited


def _rising(values: Array) -> Array:
    """Sorted integers, each raised just enough to exceed the one before."""
    steps = np.arange(len(values))
    return np.maximum.accumulate(values - steps) + steps
