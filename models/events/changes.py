"""What flows through the engine: work comes in, is planned as a change, and leaves an entry.

Work is read from a topic. Planning it alters nothing. The change holds new user records and one
journal entry, and every copy of the engine applies the entries in the same order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.messages.places import Place
from flaneur.models.units import NEVER

VISIT = np.dtype(
    [("person", "<u8"), ("time", "<u4"), ("place", "<i4"), ("lat", "<i4"), ("lon", "<i4")]
)
"""A stored check-in: a hash of the user's id, epoch seconds, the place's number, own position."""
HISTORY = np.dtype([("places", "<i4"), ("repeats", "<i4"), ("since", "<u4")])
"""A user just before a visit: their distinct places, their earlier visits to this place, and the
epoch second of their oldest visit, which is this one's if none is older."""


@dataclass(frozen=True)
class CheckIns:
    """Valid check-ins in arrival order, as columns."""

    user_ids: list[str]
    """The distinct users."""
    user: Array
    """Each check-in's index into `user_ids`."""
    poi_id: Sequence[str]
    time: Array
    received_ms: Array
    lat: Array
    lon: Array
    category: Sequence[str | list[str] | None]
    city: Sequence[str | None]
    name: Sequence[str | None]

    def only(self, wanted: Array) -> "CheckIns":
        """The check-ins that a mask picks, with the same list of users."""
        return self.take(np.flatnonzero(wanted))

    def take(self, rows: Array) -> "CheckIns":
        (_, *columns), listed = vars(self).values(), rows.tolist()
        picked: list[Any] = [
            column[rows] if isinstance(column, np.ndarray) else [column[row] for row in listed]
            for column in columns
        ]
        return CheckIns(self.user_ids, *picked)

    def followed_by(self, more: "CheckIns") -> "CheckIns":
        """These and then others, whose list of users must start with this one."""
        (_, *columns), (user_ids, *added) = vars(self).values(), vars(more).values()
        joined: list[Any] = [
            np.append(column, rest) if isinstance(column, np.ndarray) else [*column, *rest]
            for column, rest in zip(columns, added, strict=True)
        ]
        return CheckIns(user_ids, *joined)


class Sent(NamedTuple):
    """A valid event other than a check-in."""

    message: Any
    second: int
    received_ms: int


@dataclass(frozen=True)
class Events:
    """Events of any types, whose order does not matter. So forgets come by themselves."""

    user_ids: list[str]
    checkins: CheckIns | None
    sent: dict[str, list[Sent]]
    """By type."""


@dataclass(frozen=True)
class Repair:
    """Users whose records may be behind a `same_as` or an imported erasure marker."""

    user_ids: list[str]


@dataclass(frozen=True)
class Expiry:
    """Users whose events dated before an epoch second are to go."""

    user_ids: list[str]
    before: int


@dataclass(frozen=True)
class Edits:
    """Catalogue messages in arrival order."""

    places: list[Place]
    user_ids: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Repaired:
    """Every user has been through a repair since this many were asked for. It is its own entry."""

    asked: int
    user_ids: list[str] = field(default_factory=list)


Work = CheckIns | Events | Expiry | Repair | Repaired | Edits


@dataclass(frozen=True)
class Declared:
    """Ids that need place numbers. Numbers follow journal order, so all workers agree on them."""

    poi_ids: list[str]


@dataclass(frozen=True)
class Visited:
    """Accepted check-ins, with what the shared state needs to learn from them."""

    visits: Array
    first: Array
    """Whether each is its user's first at that place."""
    previous: Array
    """The place and time of the user's visit before each one."""
    history: Array
    """A `HISTORY` row for each."""
    facts: list[list[Any]] | None
    """The unusual texts that they give their places. None if their votes are counted already."""
    training: int
    """The training that `vectors` belong to."""
    vectors: Array
    steps: Array
    received: int = NEVER
    """The epoch second at which the latest of them was received, if that is known."""


@dataclass(frozen=True)
class Removed:
    """Visits that were erased, undone or moved, or have expired."""

    visits: Array
    last: Array
    """Whether each was its user's last at that place."""
    had: Array
    """For each, how many visits its user had at that place before this entry."""
    left: Array
    """And how many they have there after it."""
    markers: list[list[Any]]
    """One per erased user. An entry that has any must not stay in the journal."""
    imported: bool = False
    """Whether the markers came from an export, so that their users have yet to be found."""


@dataclass(frozen=True)
class Corrected:
    """Visits removed and others added. A place that is empty in between keeps its number."""

    removed: Removed
    visited: Visited


@dataclass(frozen=True)
class Edited:
    """Catalogue messages, with only the fields that were given."""

    places: list[dict[str, Any]]


Entry = Declared | Visited | Removed | Corrected | Edited | Repaired
"""Every field of an entry is a numpy array, plain JSON or another entry."""


def parts(entry: Entry | None) -> list[Entry]:
    """The simple entries that one is made of, in order."""
    if isinstance(entry, Corrected):
        return [entry.removed, entry.visited]
    return [entry] if entry else []


@dataclass(frozen=True)
class Change:
    """Everything one piece of work writes. It takes effect whole or not at all."""

    entry: Entry | None = None
    records: dict[str, bytes] = field(default_factory=dict)
    """New records by user id. Empty bytes delete the user."""
    appended: dict[str, bytes] = field(default_factory=dict)
    """Visits to add to the end of a user's archive."""
    rewritten: dict[str, bytes] = field(default_factory=dict)
    """Archives to replace, before anything is added to them. Empty bytes delete one."""
    counters: dict[str, int] = field(default_factory=dict)
    """What to add to the totals that `flaneur status` shows."""
    tallies: dict[str, int] = field(default_factory=dict)
    """What to add to the totals behind `flaneur report`."""
    barrier: bool = False
    """Whether changes that were planned before this one must be planned again."""
