"""What a feature family declares, and what it is told of each visit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from flaneur.models.compute.fast_math import u32, u64
from flaneur.models.compute.jit import inline

FAR = 50.0**2
"""Squared kilometres past which one distance is as good as another."""


class Table(NamedTuple):
    """An array of state that starts at zero. It is grown, cleared, saved and loaded by name."""

    rows: Literal["place", "city", "category"] | int
    dtype: Any
    shape: tuple[int, ...] = ()


class Reason(NamedTuple):
    """Words for why a place was picked. They are used if the signals raised its score and the
    place's values lie within the bounds, so that the words are true of it."""

    words: str
    signals: tuple[str, ...]
    at_least: Mapping[str, float] = {}
    at_most: Mapping[str, float] = {}
    discreet: str | None = None
    """What is said instead of a sensitive place, or when no category can be named."""
    held_back: str | None = None
    """What is said when the same signals lowered the score."""
    among_picks: float = 0.0
    """For what is true of most picks: the least lift, as a multiple of the picks' mean."""
    last_resort: bool = False
    """Said only of a place that has no other reason."""


class Sizes(NamedTuple):
    places: int
    categories: int


@dataclass(frozen=True)
class Family:
    """A module's part of the ranker's input. Stored weights are keyed by these names."""

    logged: tuple[str, ...] = ()
    """Signals that are positive, and that the ranker sees the logarithm of."""
    plain: tuple[str, ...] = ()
    """Signals that it sees as they are."""
    helpers: tuple[str, ...] = ()
    """Values for each candidate that it does not see."""
    context: tuple[str, ...] = ()
    """Values for the whole query, which set how much each signal counts."""
    state: Mapping[str, Table] = field(default_factory=dict)
    scratch: Mapping[str, Callable[[Sizes], Any]] = field(default_factory=dict)
    """Makes the arrays that it fills once for each query."""
    reasons: tuple[Reason, ...] = ()


class Visit(NamedTuple):
    """A check-in as the families learn from it."""

    place: int
    time: int
    """On the city's clock."""
    hour: int
    """Local, from 0 to 23 on weekdays and from 24 to 47 at the weekend."""
    tag: int
    first: bool
    """Whether it is the user's first at this place."""
    previous: int
    """The place of the user's visit before it, or -1."""
    gap: int
    """Seconds since that visit."""
    trust: float
    """From 0 to 1: how far it may move what changes by the hour."""
    credit: float
    """At least that: how much it adds to what changes slowly."""


TRUSTED = 0.25
"""The least trust for which a visit is remembered singly, as a peer's or as a transition."""


@inline
def tag_of(person: int) -> int:
    """The 32 bits, never zero, that stand for a user in the features' state."""
    return u32(person | u64(1))


@inline
def smoothed(seen: Any, expected: Any, prior: float) -> Any:
    """seen / expected, drawn towards 1 while both are small beside the prior."""
    return (seen + prior) / (expected + prior)
