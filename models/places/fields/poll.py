"""One field of every place, as its visitors give it.

Each visitor has one vote: of all the values that their check-ins gave, the smallest, with private
categories first. So neither repeats nor the order of arrival change it.

Only exceptions are stored. A place has a usual value, which came with its first check-in, and every
visitor who is not listed voted for that. So visitors who agree cost no memory.
"""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, MutableSequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, kernel
from flaneur.models.places.fields import NO_POSITION, Field

QUORUM = 4
"""A value in force is replaced only once one visitor in this many gives the field at all."""
QUIET = 10
"""Up to this many visitors, one vote is enough for a field that nobody else has given."""

IsPrivate = Callable[[Any], bool]


class _Exceptions(NamedTuple):
    """The visitors of one place who did not vote for its usual value, in order, and their votes."""

    persons: MutableSequence[int]
    votes: MutableSequence[Any]

    def find(self, person: int) -> tuple[int, bool]:
        at = bisect_left(self.persons, person)
        return at, at < len(self.persons) and self.persons[at] == person


class Poll:
    """A visitor who never gave the field votes blank, which counts for nothing."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.usual, self.winner = field.blanks(0), field.blanks(0)
        self.disputed = np.zeros(0, np.bool_)
        self._exceptions: dict[int, _Exceptions] = {}

    def clear(self, places: Array, size: int) -> None:
        """Make room for `size` places, and start these afresh."""
        self.usual, self.winner = with_room(self.usual, size), with_room(self.winner, size)
        self.disputed = with_room(self.disputed, size)
        self.usual[places] = self.winner[places] = self.field.blank

    def vote_of(self, place: int, person: int) -> Any:
        if exceptions := self._exceptions.get(place):
            at, listed = exceptions.find(person)
            if listed:
                return exceptions.votes[at]
        return self.usual.item(place)

    def tally(self, place: int, visitors: int) -> Counter[Any]:
        """The visitors who vote for each value, blank included."""
        votes = self._exceptions[place].votes if self.disputed[place] else ()
        tally = Counter(votes)
        if visitors > len(votes):
            tally[self.usual.item(place)] = visitors - len(votes)
        return tally

    def needs_repeating(self, place: int, visitors: int) -> bool:
        """Whether the value in force has too few votes to be sure of winning a fresh poll."""
        usual, winner, blank = self.usual.item(place), self.winner.item(place), self.field.blank
        if winner == blank or not self.disputed[place]:
            return winner != usual
        votes = self._exceptions[place].votes
        voters = len(votes) if usual == blank else visitors - votes.count(blank)
        is_backed = (winner == usual and visitors > len(votes)) or winner in votes
        return not is_backed or (visitors > QUIET and QUORUM * voters < visitors)

    def open(self, places: Array, values: Array) -> None:
        """Give places that had no visitors their usual values."""
        self.usual[places] = self.winner[places] = values

    def cast(
        self, visits: Array, first: Array, values: Array, visitors: Array, is_private: IsPrivate
    ) -> list[int]:
        """Count what visits say. Returns places with a new winner, private vote or changed text."""
        place = visits["place"]
        doubted = place[values != self.usual[place]]
        self.disputed[doubted] = True
        if not len(rows := self.disputed[place].nonzero()[0]):
            return []
        rows = rows[np.argsort(~first[rows], kind="stable")]
        blank, changed = self.field.blank, []
        challenged: dict[int, int] = {}  # each with its visitors when the first new vote came
        columns = place[rows], visits["person"][rows], first[rows], values[rows]
        for at, person, is_new, value in zip(*(each.tolist() for each in columns), strict=True):
            held = blank if is_new else self.vote_of(at, person)
            if is_new and at in challenged:
                challenged[at] -= 1
            if value in (blank, held):
                if is_new:
                    self._record(at, person, blank)
            elif held == blank or (not is_private(value), value) < (not is_private(held), held):
                self._record(at, person, value)
                challenged.setdefault(at, visitors.item(at))
                if is_private(value) or (held != blank and self.field.dtype is object):
                    changed.append(at)
        self.disputed[doubted] = list(map(self._exceptions.__contains__, doubted.tolist()))
        return changed + [
            at
            for at, then in challenged.items()
            if self._recount(at, visitors.item(at), few_suffice=then <= QUIET)
        ]

    def withdraw(self, places: Array, persons: Array, visitors: Array) -> None:
        """Take back the votes of visitors who are gone, and whom `visitors` no longer counts."""
        listed = self.disputed[places]
        for place, person in zip(places[listed].tolist(), persons[listed].tolist(), strict=True):
            self._record(place, person, self.usual.item(place))
        for place in np.unique(places[listed]).tolist():
            left = int(visitors[place])
            if self.disputed[place] and len(self._exceptions[place].persons) == left:
                self._replace_usual(place)
            is_given = self.winner.item(place) != self.field.blank
            self._recount(place, left, few_suffice=is_given or left <= QUIET)
        empty = places[visitors[places] == 0]
        self.usual[empty] = self.winner[empty] = self.field.blank

    def _record(self, place: int, person: int, value: Any) -> None:
        exceptions = self._exceptions.get(place) or self._listing([], [])
        at, listed = exceptions.find(person)
        is_exception = value != self.usual.item(place)
        if listed:
            del exceptions.persons[at], exceptions.votes[at]
        if is_exception:
            exceptions.persons.insert(at, person)
            exceptions.votes.insert(at, value)
        if listed or is_exception:
            self._keep(place, exceptions)

    def _keep(self, place: int, exceptions: _Exceptions) -> None:
        self._exceptions[place] = exceptions
        self.disputed[place] = bool(exceptions.persons)
        if not exceptions.persons:
            del self._exceptions[place]

    def _listing(self, persons: list[int], votes: list[Any]) -> _Exceptions:
        packed = votes if self.field.dtype is object else array("q", votes)
        return _Exceptions(array("Q", persons), packed)

    def _replace_usual(self, place: int) -> None:
        """Nobody votes for it any more, so it goes, as the rest of an erased user's data does."""
        persons, votes = self._exceptions[place]
        [(usual, _)] = Counter(votes).most_common(1)
        kept = [i for i, vote in enumerate(votes) if vote != usual]
        self.usual[place] = usual
        self._keep(place, self._listing([persons[i] for i in kept], [votes[i] for i in kept]))

    def _recount(self, place: int, visitors: int, few_suffice: bool) -> bool:
        """Returns whether the winner changed. `few_suffice` to replace one that has no vote."""
        was, usual = self.winner.item(place), self.usual.item(place)
        listed = self._exceptions[place].votes if self.disputed[place] else ()
        best: Any
        if usual != self.field.blank and 2 * len(listed) < visitors:
            best, voters, backed = usual, visitors, True  # a majority needs no count
        elif self.field.dtype is object:
            tally = self.tally(place, visitors)
            del tally[None]
            best, voters, backed = _most_common(tally), tally.total(), was in tally
        else:
            best, voters, backed = _most_central(np.array(listed, "i8"), usual, visitors, was)
        if voters and (QUORUM * voters >= visitors or (few_suffice and not backed)):
            self.winner[place] = best
        return self.winner.item(place) != was

    def save(self, size: int) -> dict[str, Any]:
        field, key = self.field, f"votes.{self.field.name}"
        places = sorted(self._exceptions)
        listings = [self._exceptions[place] for place in places]
        persons = np.fromiter(chain.from_iterable(each.persons for each in listings), np.uint64)
        votes: Array = np.fromiter(
            chain.from_iterable(each.votes for each in listings), field.dtype
        )
        overturned = np.flatnonzero(self.winner[:size] != self.usual[:size])
        return {
            **field.save(self.usual[:size], f"{key}.usual"),
            f"{key}.overturned": overturned,
            **field.save(self.winner[overturned], f"{key}.winner"),
            f"{key}.places": np.array(places, np.int32),
            f"{key}.sizes": np.array([len(each.persons) for each in listings], np.int32),
            f"{key}.persons": persons,
            **field.save(votes, f"{key}.votes"),
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        field, key = self.field, f"votes.{self.field.name}"
        self.usual = field.load(saved, f"{key}.usual")
        self.winner, self.disputed = self.usual.copy(), np.zeros(len(self.usual), np.bool_)
        self.winner[saved[f"{key}.overturned"]] = field.load(saved, f"{key}.winner")
        persons, votes = saved[f"{key}.persons"], field.load(saved, f"{key}.votes")
        spans = pairwise(accumulate(saved[f"{key}.sizes"].tolist(), initial=0))
        for place, (start, end) in zip(saved[f"{key}.places"].tolist(), spans, strict=True):
            self._keep(place, self._listing(persons[start:end].tolist(), votes[start:end].tolist()))


def warm() -> None:
    """Load the kernel, so that the first disputed position does not have to."""
    _most_central(np.zeros(0, np.int64), 0, 1, 0)


def _most_common(tally: Counter[str]) -> str | None:
    """The text with most votes whatever its case, in its commonest spelling. Ties go A to Z."""
    folded: Counter[str] = Counter()
    for text, votes in tally.items():
        folded[text.casefold()] += votes
    return min(tally, key=lambda t: (-folded[t.casefold()], -tally[t], t), default=None)


@kernel
def _most_central(
    exceptions: Array, usual: int, visitors: int, in_force: int
) -> tuple[int, int, bool]:
    """The vote nearest the median position, the number of votes, and if one is `in_force`."""
    votes = np.full(visitors, usual, np.int64)
    votes[: len(exceptions)] = exceptions
    votes = votes[votes != NO_POSITION]
    if not len(votes):
        return NO_POSITION, 0, False
    lat, lon, middle = votes >> 32, votes & 0xFFFFFFFF, (len(votes) - 1) // 2
    gap = np.abs(lat - np.partition(lat, middle)[middle])
    gap += np.abs(lon - np.partition(lon, middle)[middle])
    return votes[gap == gap.min()].min(), len(votes), (votes == in_force).any()
