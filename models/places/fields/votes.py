"""What visitors say about places: a poll for each field that check-ins give."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, inline, kernel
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
        place, facts = visits["place"].astype(np.intp), []
        # Another worker may give such a place its usual texts before this entry is applied.
        unvisited = (self.visitors[place] == 0) | whole
        opens = np.count_nonzero(unvisited)
        for number, poll in enumerate(self.polls[:POSITION]):
            column, usual = getattr(checkins, poll.field.name), poll.usual[place]
            if not opens and column == usual.tolist():
                continue
            given = np.fromiter(column, object, len(column))[which]
            if len(rows := ((given != usual) | unvisited).nonzero()[0]):
                texts = _converted(given[rows].tolist(), poll.field.stored)
                if np.count_nonzero(kept := (texts != usual[rows]) | unvisited[rows]):
                    facts.append([number, rows[kept].tolist(), texts[kept].tolist()])
        return facts

    def cast(self, visits: Array, first: Array, facts: Facts, is_private: IsPrivate) -> Array:
        """Take in what visits say, and return the distinct places that may have changed."""
        usual, disputed = self.polls[POSITION].usual, tuple(poll.disputed for poll in self.polls)
        unvisited, positions, unsettled = _arrive(visits, first, self.visitors, usual, disputed)
        if not facts and not unsettled:
            return np.zeros(0, np.int32)
        place = visits["place"].astype(np.intp)
        given = {number: (np.array(rows, np.intp), texts) for number, rows, texts in facts}
        given[POSITION] = np.arange(len(place)), positions
        changed = place[unvisited].tolist()
        opens = bool(changed)
        for number, poll in enumerate(self.polls):
            if not (unsettled >> number & 1 or (number != POSITION and number in given)):
                continue
            rows, values = given.get(number, (place[:0], []))
            if number < NAME:
                values = _converted(values, lambda text: text and sys.intern(text))
            values = np.asarray(values, poll.field.dtype)
            if opens:
                new = unvisited[rows].nonzero()[0][::-1]  # so that the earliest is written last
                poll.open(place[rows[new]], values[new])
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
        """A visitor's vote in each poll. One who gave none repeats a value that has few voters."""
        said = []
        for poll in self.polls:
            vote = poll.vote_of(place, person)
            if vote == poll.field.blank and poll.needs_repeating(place, self.visitors.item(place)):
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


_pack_positions = inline(pack_positions)


@kernel
def _arrive(
    visits: Array, first: Array, visitors: Array, usual: Array, disputed: tuple[Array, ...]
) -> tuple[Array, Array, int]:
    """Count new visitors. Most check-ins agree with everybody, and need no more than this.

    Returns which visits are to places that had no visitor, the visits' positions, and a bit for
    each poll that they may sway even if they give the usual texts.
    """
    unvisited, unsettled = np.empty(len(visits), np.bool_), 0
    positions = _pack_positions(visits["lat"], visits["lon"])
    for i, place in enumerate(visits["place"]):
        unvisited[i] = visitors[place] == 0
        unsettled |= int(unvisited[i] or positions[i] != usual[place]) << POSITION
        for number, places in enumerate(disputed):
            unsettled |= int(places[place]) << number
    for i, place in enumerate(visits["place"]):
        visitors[place] += first[i]
    return unvisited, positions, unsettled


def _converted(values: list[Any], convert: Callable[[Any], str | None]) -> Array:
    """A batch repeats its texts, so each distinct one is converted once."""
    if list in set(map(type, values)):
        values = [tuple(each) if type(each) is list else each for each in values]
    converted = {value: convert(value) for value in set(values)}
    return np.fromiter(map(converted.__getitem__, values), object, len(values))


def _never(_value: Any) -> bool:
    return False
