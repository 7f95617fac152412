"""What visitors say about places: a poll for each field that check-ins give."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import CheckIns
from flaneur.models.places.fields import CATEGORY, NAME, POSITION, REPORTED, pack_positions
from flaneur.models.places.fields.poll import IsPrivate, Poll

Facts = list[list[Any]]
"""Each item is a text field's number, some indexes into visits, and their texts or None.

A visit that is left out gave its place's usual text.
"""


class Votes:
    """The polls, and how many visitors each place has."""

    def __init__(self) -> None:
        self.polls = [Poll(field) for field in REPORTED]
        self.visitors = np.zeros(0, np.int32)

    def clear(self, places: Array, size: int) -> None:
        self.visitors = with_room(self.visitors, size)
        for poll in self.polls:
            poll.clear(places, size)

    def differences(self, checkins: CheckIns, which: Array, visits: Array, whole: bool) -> Facts:
        """The facts of the visits made of `checkins[which]`. `whole` leaves none out."""
        place, facts = visits["place"], []
        # Another worker may give such a place its usual texts before this entry is applied.
        unvisited = (self.visitors[place] == 0) | whole
        for number, poll in enumerate(self.polls[:POSITION]):
            column = getattr(checkins, poll.field.name)
            given, usual = np.fromiter(column, object, len(column))[which], poll.usual[place]
            if len(rows := ((given != usual) | unvisited).nonzero()[0]):
                texts = np.fromiter(map(poll.field.stored, given[rows]), object, len(rows))
                if np.count_nonzero(kept := (texts != usual[rows]) | unvisited[rows]):
                    facts.append([number, rows[kept].tolist(), texts[kept].tolist()])
        return facts

    def cast(self, visits: Array, first: Array, facts: Facts, is_private: IsPrivate) -> Array:
        """Take in what visits say, and return the distinct places that may have changed."""
        place = visits["place"]
        unvisited = self.visitors[place] == 0
        opens = bool(np.count_nonzero(unvisited))
        np.add.at(self.visitors, place[first], 1)
        given = {number: (np.array(rows, np.intp), texts) for number, rows, texts in facts}
        given[POSITION] = np.arange(len(place)), pack_positions(visits["lat"], visits["lon"])
        changed = place[unvisited].tolist()
        for number, poll in enumerate(self.polls):
            if number not in given and not np.count_nonzero(poll.disputed[place]):
                continue
            rows, values = given.get(number, (place[:0], []))
            if number < NAME:
                values = [text and sys.intern(text) for text in values]
            values = np.asarray(values, poll.field.dtype)
            if opens:
                opened, earliest = np.unique(place[rows], return_index=True)
                new = unvisited[rows[earliest]]
                poll.open(opened[new], values[earliest[new]])
            said = poll.usual[place]
            said[rows] = values
            privacy = is_private if number == CATEGORY else _never
            changed += poll.cast(visits, first, said, self.visitors, privacy)
        return np.array(sorted(set(changed)), np.int32)

    def withdraw(self, visits: Array) -> Array:
        """Take back votes, given a visit by each voter. Returns their distinct places."""
        place = visits["place"]
        np.subtract.at(self.visitors, place, 1)
        for poll in self.polls:
            poll.withdraw(place, visits["person"], self.visitors)
        return np.unique(place)

    def private_votes(self, place: int, is_private: IsPrivate) -> int:
        """How many visitors have given a place a private category."""
        tally = self.polls[CATEGORY].tally(place, int(self.visitors[place]))
        return sum(votes for text, votes in tally.items() if text and is_private(text))

    def said_by(self, place: int, person: int) -> list[Any]:
        """A visitor's vote in each poll. One who gave none repeats a value that has no voter."""
        said = []
        for poll in self.polls:
            vote = poll.vote_of(place, person)
            if vote == poll.field.blank and poll.is_inherited(place, int(self.visitors[place])):
                vote = poll.winner.item(place)
            said.append(vote)
        return said

    def save(self, size: int) -> dict[str, Any]:
        saved = {"votes.visitors": self.visitors[:size]}
        for poll in self.polls:
            saved |= poll.save(size)
        return saved

    def load(self, saved: Mapping[str, Any]) -> None:
        self.visitors = saved["votes.visitors"].copy()
        for poll in self.polls:
            poll.load(saved)


def _never(_value: Any) -> bool:
    return False
