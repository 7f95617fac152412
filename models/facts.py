"""What is known about each place: its number, and its fields from the catalogue and check-ins.

A field comes from the catalogue, else from the earliest check-in that has it. Check-ins of the same
second are settled by the smaller value, so the order of arrival never matters.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from flaneur.models.changes import CheckIns
from flaneur.models.geo import NOWHERE, to_e7
from flaneur.models.jit import Array
from flaneur.models.state import NEVER, with_room

FIELDS = ("position", "category", "city", "name")
POSITION, CATEGORY, CITY, NAME = range(len(FIELDS))
INHERITED = NEVER - 1
"""The date of a field whose check-in is gone. The next check-in that has the field replaces it."""
SEPARATOR = "\x1f"


def pack_position(lat: Array, lon: Array) -> Array:
    return lat.astype(np.int64) << 32 | lon.astype(np.uint32)


def unpack_position(packed: Array) -> tuple[Array, Array]:
    return (packed >> 32).astype(np.int32), packed.astype(np.int32)


NO_POSITION = int(pack_position(np.array(NOWHERE), np.array(NOWHERE, np.int32)))


@lru_cache(maxsize=2**16)
def _tidy_text(text: str) -> str | None:
    return text.replace(SEPARATOR, " ").strip() or None


def tidy(value: str | list[str] | None) -> str | None:
    """Text without outer spaces, a list as its distinct texts joined, or None if it is blank."""
    if isinstance(value, list):
        distinct: dict[str, str] = {}
        for text in filter(None, map(_tidy_text, value)):
            distinct.setdefault(text.casefold(), text)
        return SEPARATOR.join(distinct.values()) or None
    return _tidy_text(value) if value else None


class Facts:
    """Place ids, and their fields as columns. A freed number goes to the next new place."""

    def __init__(self) -> None:
        self.poi_ids: list[str | None] = []
        self.numbers: dict[str, int] = {}
        self.free: list[int] = []
        self.observed = np.full((1, len(FIELDS)), None)
        self.since = np.full((1, len(FIELDS)), NEVER, np.uint32)
        self.catalogue: dict[int, dict[str, Any]] = {}

    def number(self, poi_ids: Iterable[str]) -> Array:
        """Give numbers to the ids that have none, and return those numbers."""
        known, given = len(self.poi_ids), []
        for poi_id in poi_ids:
            if poi_id not in self.numbers:
                if not self.free:
                    self.free.append(len(self.poi_ids))
                    self.poi_ids.append(None)
                place = self.numbers[poi_id] = self.free.pop()
                self.poi_ids[place] = poi_id
                given.append(place)
        size = len(self.poi_ids)
        self.observed, self.since = with_room(self.observed, size), with_room(self.since, size)
        self.unobserve(np.arange(known, size))
        return np.array(given, np.int32)

    def release(self, places: Iterable[int]) -> None:
        for place in places:
            del self.numbers[self.poi_ids[place] or ""]
            self.poi_ids[place] = None
            self.free.append(place)

    def find(self, poi_ids: Sequence[str]) -> Array:
        """Each id's number, or -1."""
        return np.fromiter(map(self.numbers.get, poi_ids, repeat(-1)), np.int32, len(poi_ids))

    def news(self, checkins: CheckIns, which: Array, place: Array) -> list[list[Any]]:
        """Places, times and values, field by field, of the check-ins that may change one."""
        time = checkins.time[which]
        early = time[:, None] <= self.since[place]
        news = []
        for field, name in enumerate(FIELDS):
            rows = np.flatnonzero(early[:, field])
            values: list[Any]
            if field == POSITION:
                rows = rows[checkins.lat[which[rows]] != NOWHERE]
                values = pack_position(
                    checkins.lat[which[rows]], checkins.lon[which[rows]]
                ).tolist()
            else:
                column = getattr(checkins, name)
                values = [column[i] for i in which[rows].tolist()] if any(column) else []
                values = [tidy(value) if value else None for value in values]
                if None in values or not values:
                    rows = rows[np.flatnonzero([value is not None for value in values])]
                    values = list(filter(None, values))
            news.append([place[rows].tolist(), time[rows].tolist(), values])
        return news

    def observe(self, news: list[list[Any]]) -> Array:
        """Take in news, and return the places it changed."""
        changed = set()
        for field, (places, times, values) in enumerate(news):
            since, observed = memoryview(self.since[:, field]), self.observed[:, field]
            for place, time, value in zip(places, times, values, strict=True):
                if time < since[place] or (time == since[place] and value < observed[place]):
                    since[place] = time
                    if value != observed[place]:
                        observed[place] = value
                        changed.add(place)
        return np.array(sorted(changed), np.int32)

    def unobserve(self, places: Array) -> None:
        self.observed[places], self.since[places] = None, NEVER

    def disown(self, visits: Array) -> None:
        """Keep the fields that removed visits gave, but not the dates that tie them to those."""
        row, field = np.nonzero(self.since[visits["place"]] == visits["time"][:, None])
        self.since[visits["place"][row], field] = INHERITED

    def edit(self, message: dict[str, Any]) -> int:
        """Apply a catalogue message, and return the place."""
        place = self.numbers[message["poi_id"]]
        given = {name: tidy(message[name]) for name in FIELDS[CATEGORY:] if name in message}
        given |= {name: message[name] for name in ("closed", "private") if name in message}
        if "lat" in message or "lon" in message:
            packed = int(pack_position(to_e7(message.get("lat")), to_e7(message.get("lon"))))
            given["position"] = None if packed == NO_POSITION else packed
        entry = self.catalogue.get(place, {}) | given
        self.catalogue[place] = {name: value for name, value in entry.items() if value is not None}
        return place

    def fields(self, places: Array) -> Array:
        """The fields in force for each place, as a table of objects."""
        table = self.observed[places]
        if self.catalogue:
            for row, place in enumerate(places.tolist()):
                if entry := self.catalogue.get(place):
                    table[row] = [entry.get(*pair) for pair in zip(FIELDS, table[row], strict=True)]
        return table

    def save(self) -> dict[str, Any]:
        size = len(self.poi_ids)
        return {
            "poi_ids": list(self.poi_ids),
            "free": list(self.free),
            "observed": self.observed[:size].T.tolist(),
            "since": self.since[:size],
            "catalogue": [[place, entry] for place, entry in self.catalogue.items()],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Facts":
        facts = cls()
        facts.poi_ids, facts.free = list(saved["poi_ids"]), list(saved["free"])
        facts.numbers = {poi_id: n for n, poi_id in enumerate(facts.poi_ids) if poi_id is not None}
        facts.observed = np.array(saved["observed"], object).T.copy()
        facts.since = saved["since"].copy()
        facts.catalogue = dict(saved["catalogue"])
        return facts
