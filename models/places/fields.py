"""What is known about each place: its number, and its fields from the catalogue and check-ins.

A field comes from the catalogue, else from the earliest check-in that has it. Check-ins of the same
second are settled by the smaller value, so the order of arrival never matters.
"""

import copy
import sys
from collections.abc import Iterable, Sequence
from itertools import compress, count, filterfalse, repeat
from typing import Any, Self

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, lean
from flaneur.models.events.changes import CheckIns
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.units import NEVER

TEXTS = ("category", "city", "name")
CATEGORY, CITY, NAME, POSITION = range(4)
OBSERVED, LISTED = range(2)
"""A field's two sources: check-ins, and the catalogue."""
FLAGS = ("listed", "closed", "private")
IN_CATALOGUE = FLAGS.index("listed")
INHERITED = NEVER - 1
"""The date of a field whose check-in is gone. The next check-in that has the field replaces it."""
SEPARATOR = "\x1f"
_TABLES = ("positions", "since", "flags", "texts")


def tidy(value: str | list[str] | None) -> str | None:
    """Text without outer spaces, a list as its distinct texts joined, or None if it is blank."""
    if isinstance(value, str):
        return value.replace(SEPARATOR, " ").strip() or None
    distinct: dict[str, str] = {}
    for text in filter(None, map(tidy, value or ())):
        distinct.setdefault(text.casefold(), text)
    return SEPARATOR.join(distinct.values()) or None


class FieldStore:
    """Place ids, and their fields as tables. A freed number goes to the next new place."""

    def __init__(self) -> None:
        self.poi_ids: list[str | None] = []
        self.numbers: dict[str, int] = {}
        self.free: list[int] = []
        self.positions = np.zeros((0, 2, 2), np.int32)
        """[place, source, (lat, lon)]"""
        self.texts = np.zeros((0, 2, len(TEXTS)), object)
        """[place, source, field]"""
        self.since = np.zeros((0, POSITION + 1), np.uint32)
        """[place, field]: the time of the check-in that gave it."""
        self.flags = np.zeros((0, len(FLAGS)), np.bool_)

    def unknown(self, poi_ids: Iterable[str]) -> list[str]:
        """The distinct ids that have no number."""
        return list(dict.fromkeys(filterfalse(self.numbers.__contains__, poi_ids)))

    def number(self, poi_ids: Iterable[str]) -> Array:
        """Give numbers to the ids that have none, and return those numbers."""
        new, known = self.unknown(poi_ids), len(self.poi_ids)
        places = [self.free.pop() for _ in new[: len(self.free)]]
        for place, poi_id in zip(places, new, strict=False):
            self.poi_ids[place] = poi_id
        self.poi_ids += new[len(places) :]
        size = len(self.poi_ids)
        places += range(known, size)
        self.numbers.update(zip(new, places, strict=True))
        if size > len(self.since):
            vars(self).update({name: with_room(getattr(self, name), size) for name in _TABLES})
        added = slice(known, size)
        self.positions[added], self.texts[added], self.since[added] = NOWHERE, None, NEVER
        return np.array(places, np.int32)

    def release(self, places: Iterable[int]) -> None:
        for place in places:
            del self.numbers[self.poi_ids[place] or ""]
            self.poi_ids[place] = None
            self.free.append(place)

    def find(self, poi_ids: Sequence[str]) -> Array:
        """Each id's number, or -1."""
        return np.fromiter(map(self.numbers.get, poi_ids, repeat(-1)), np.int32, len(poi_ids))

    def news(self, checkins: CheckIns, which: Array, visits: Array) -> list[list[Any]]:
        """The texts that may be a place's earliest, for the visits made of `checkins[which]`.

        Each item is a field, some indexes into the visits, and their texts.
        """
        early, news = visits["time"] <= self.since.take(visits["place"], axis=0).T, []
        for field, column in enumerate((checkins.category, checkins.city, checkins.name)):
            if any(column) and len(rows := early[field].nonzero()[0]):
                texts = list(map(tidy, map(column.__getitem__, which[rows].tolist())))
                if given := list(compress(rows.tolist(), texts)):
                    news.append([field, given, list(filter(None, texts))])
        return news

    def observe(self, visits: Array, news: list[list[Any]]) -> Array:
        """Take in what visits say about their places, and return the places that changed."""
        changed = np.zeros(len(visits), np.bool_)
        _observe_positions(self.positions, self.since, visits, changed)
        for field, indexes, texts in news:
            rows = np.array(indexes)
            # Thousands of places have the same category or city, and can share one string.
            texts = np.array(texts if field == NAME else list(map(sys.intern, texts)), object)
            changed[rows] |= self._observe_texts(field, visits.take(rows), texts)
        places = visits["place"][changed]
        return np.unique(places) if len(places) > 1 else places

    def _observe_texts(self, field: int, visits: Array, texts: Array) -> Array:
        place, time = visits["place"].astype(np.intp), visits["time"]
        since, known = self.since[:, field], self.texts[:, OBSERVED, field]
        was, earlier = known[place], time < since[place]
        np.minimum.at(since, place, time)
        earliest = time == since[place]
        known[place[earlier & earliest]] = texts[earlier & earliest]
        np.minimum.at(known, place[earliest], texts[earliest])
        return known[place] != was

    def unobserve(self, places: Array) -> None:
        self.positions[places, OBSERVED], self.texts[places, OBSERVED] = NOWHERE, None
        self.since[places] = NEVER

    def disown(self, visits: Array) -> None:
        """Keep the fields that removed visits gave, but not the dates that tie them to those."""
        row, field = np.nonzero(self.since[visits["place"]] == visits["time"][:, None])
        self.since[visits["place"][row], field] = INHERITED

    def edit(self, message: dict[str, Any]) -> int:
        """Apply a catalogue message, and return the place."""
        place = self.numbers[message["poi_id"]]
        self.flags[place, IN_CATALOGUE] = True
        for name, value in message.items():
            if name in TEXTS:
                text = tidy(value)
                shared = sys.intern(text) if text and name != "name" else text
                self.texts[place, LISTED, TEXTS.index(name)] = shared
            elif name in FLAGS:
                self.flags[place, FLAGS.index(name)] = bool(value)
        if "lat" in message or "lon" in message:
            degrees = message.get("lat"), message.get("lon")
            position = [NOWHERE if each is None else round(each * E7) for each in degrees]
            self.positions[place, LISTED] = position
        return place

    def in_force(self, places: Array) -> tuple[Array, Array]:
        """The position and the texts of each place."""
        positions, texts = self.positions.take(places, axis=0), self.texts.take(places, axis=0)
        if np.count_nonzero(self.flags[places, IN_CATALOGUE]):
            for table, blank in ((positions, NOWHERE), (texts, None)):
                np.copyto(table[:, OBSERVED], table[:, LISTED], where=table[:, LISTED] != blank)
        return positions[:, OBSERVED], texts[:, OBSERVED]

    def copy(self) -> Self:
        """An independent copy, which shares only the strings."""
        twin = copy.copy(self)
        vars(twin).update({name: value.copy() for name, value in vars(self).items()})
        return twin

    def save(self) -> dict[str, Any]:
        size = len(self.poi_ids)
        shared = self.texts[:size, :, :NAME].ravel().tolist()
        codes = dict(zip(dict.fromkeys(shared), count()))
        return {
            "poi_ids": list(self.poi_ids),
            "free": list(self.free),
            **{name: getattr(self, name)[:size] for name in _TABLES[:-1]},
            "labels": list(codes),
            "label_codes": np.fromiter(map(codes.__getitem__, shared), np.int32, len(shared)),
            "names": self.texts[:size, :, NAME].T.tolist(),
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        fields = cls()
        fields.poi_ids, fields.free = list(saved["poi_ids"]), list(saved["free"])
        fields.numbers = {
            poi_id: n for n, poi_id in enumerate(fields.poi_ids) if poi_id is not None
        }
        vars(fields).update({name: saved[name].copy() for name in _TABLES[:-1]})
        labels = np.array([label and sys.intern(label) for label in saved["labels"]], object)
        fields.texts = np.empty((len(fields.poi_ids), 2, len(TEXTS)), object)
        fields.texts[:, :, :NAME] = labels[saved["label_codes"]].reshape(-1, 2, NAME)
        fields.texts[:, :, NAME] = np.array(saved["names"], object).T
        return fields


@lean
def _observe_positions(positions: Array, since: Array, visits: Array, changed: Array) -> None:
    for i in range(len(visits)):
        visit = visits[i]
        if visit.lat == NOWHERE or visit.time > since[visit.place, POSITION]:
            continue
        known = positions[visit.place, OBSERVED]
        given, was = (visit.lat, visit.lon), (known[0], known[1])
        if visit.time < since[visit.place, POSITION] or given < was:
            known[0], known[1], since[visit.place, POSITION] = visit.lat, visit.lon, visit.time
            changed[i] = given != was
