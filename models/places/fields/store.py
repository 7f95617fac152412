"""What is known about each place: its number, its catalogue entry, and what its visitors say."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse, repeat
from typing import Any, Self

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import CheckIns
from flaneur.models.places.fields import FIELDS, REPORTED
from flaneur.models.places.fields.duplicates import Duplicates
from flaneur.models.places.fields.votes import Facts, Votes

_BY_KEY = {key: field for field in FIELDS for key in field.parts or (field.name,)}


class FieldStore:
    """Place ids, and their fields as columns. A freed number goes to the next new place."""

    def __init__(self) -> None:
        self.poi_ids: list[str | None] = []
        self.numbers: dict[str, int] = {}
        self.free: list[int] = []
        self.listed = np.zeros(0, np.bool_)
        """Whether the catalogue has named the place, if only to delete it."""
        self.catalogue = {field.name: field.blanks(0) for field in FIELDS}
        self.votes = Votes()
        self._duplicates = Duplicates()
        self.originals = self._duplicates.originals
        """For each duplicate's id, the id of the place where its visits count."""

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
        if size > len(self.listed):
            self.listed = with_room(self.listed, size)
            for field in FIELDS:
                more = field.blanks(len(self.listed) - known)
                self.catalogue[field.name] = np.append(self.catalogue[field.name][:known], more)
        numbered = np.array(places, np.int32)
        self.votes.clear(numbered, size)
        return numbered

    def release(self, places: Iterable[int]) -> None:
        for place in places:
            del self.numbers[self.poi_ids[place] or ""]
            self.poi_ids[place] = None
            self.free.append(place)

    def find(self, poi_ids: Sequence[str]) -> Array:
        """Each id's number, or -1."""
        return np.fromiter(map(self.numbers.get, poi_ids, repeat(-1)), np.int32, len(poi_ids))

    def news(self, checkins: CheckIns, which: Array, visits: Array, whole: bool) -> Facts:
        """What the visits made of `checkins[which]` say that is not usual for their places."""
        return self.votes.differences(checkins, which, visits, whole)

    def edit(self, messages: Sequence[Mapping[str, Any]]) -> Array:
        """Apply catalogue messages in order, and return the distinct places that they affect."""
        catalogue, edited = self.catalogue, {}
        for message in messages:
            place = edited[message["poi_id"]] = self.numbers[message["poi_id"]]
            if message.get("deleted"):
                for field in FIELDS:
                    catalogue[field.name][place] = field.blank
                catalogue["deleted"][place] = True
                continue
            for field in filter(None, map(_BY_KEY.get, message)):
                catalogue[field.name][place] = field.given_in(message)
            catalogue["deleted"][place] = _BY_KEY["deleted"].blank
        places = list(edited.values())
        self.listed[places] = True
        same_as = dict(zip(edited, catalogue["same_as"][places].tolist(), strict=True))
        return np.union1d(places, self.find(self._duplicates.update(same_as))).astype(np.int32)

    def flagged(self, name: str, places: Array | slice | int) -> Array:
        """Whether the catalogue has set a flag to true."""
        return self.catalogue[name][places] > 0

    def in_force(self, places: Array) -> list[Array]:
        """A column for each of `REPORTED`: the catalogue's value, or else the visitors'."""
        columns = [poll.winner[places] for poll in self.votes.polls]
        if np.count_nonzero(self.listed[places]):
            for field, column in zip(REPORTED, columns, strict=True):
                listed = self.catalogue[field.name][places]
                np.copyto(column, listed, where=listed != field.blank)
        return columns

    def entry(self, place: int) -> dict[str, Any]:
        """A place's catalogue entry, as a message."""
        message = {"poi_id": self.poi_ids[place]}
        for field in FIELDS:
            message |= field.as_message(self.catalogue[field.name].item(place))
        return message

    def copy(self) -> Self:
        return self.load(self.save())

    def save(self) -> dict[str, Any]:
        size = len(self.poi_ids)
        saved = {
            "poi_ids": list(self.poi_ids),
            "free": list(self.free),
            "listed": self.listed[:size],
            **self.votes.save(size),
        }
        for field in FIELDS if self.listed.any() else ():
            if ((column := self.catalogue[field.name][:size]) != field.blank).any():
                saved |= field.save(column, f"catalogue.{field.name}")
        return saved

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        fields = cls()
        poi_ids = fields.poi_ids = list(saved["poi_ids"])
        fields.numbers = {poi_id: n for n, poi_id in enumerate(poi_ids) if poi_id is not None}
        fields.free, fields.listed = list(saved["free"]), saved["listed"].copy()
        fields.votes.load(saved)
        for field in FIELDS:
            key, size = f"catalogue.{field.name}", len(poi_ids)
            column = field.load(saved, key) if field.is_in(saved, key) else field.blanks(size)
            fields.catalogue[field.name] = column
        same_as = fields.catalogue["same_as"]
        named = {poi_ids[at] or "": same_as[at] for at in same_as.nonzero()[0]}
        fields._duplicates.update(named)
        return fields
