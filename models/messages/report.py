"""The report of live results. Intervals are 95%. Days are in UTC, oldest first."""

from datetime import date
from typing import Any

from flaneur.models.messages.base import Message

SHOWN_DAYS, KEPT_DAYS = 30, 90
RECENT_DAYS, DAYS_BEFORE = 2, 14
REJECT_DAYS = 7


class Rate(Message):
    """A share and its interval, which are null if nothing was counted."""

    count: int
    rate: float | None
    low: float | None
    high: float | None


class Difference(Message):
    """A variant's rate less the baseline's, with its interval."""

    difference: float | None
    low: float | None
    high: float | None
    lift: float | None
    """The difference as a share of the baseline's rate."""
    significant: bool
    """Whether the interval leaves out zero."""


class Lists(Message):
    """Lists shown, and the shares of them that led to something. Each user is one sample."""

    users: int
    lists: int
    click: Rate
    """Within a day."""
    save: Rate
    """Within a day."""
    visit: Rate
    """Within a week."""


class DailyLists(Lists):
    """The lists shown on one day."""

    day: date


class VariantResults(Lists):
    """All the lists of one variant."""

    variant: str | None
    days: list[DailyLists]


class Differences(Message):
    """The difference in each rate."""

    click: Difference
    save: Difference
    visit: Difference


class DailyDifferences(Differences):
    """The differences between the lists of one day."""

    day: date


class Comparison(Differences):
    """One variant against the baseline: the one called control, or else the first by name."""

    variant: str
    baseline: str
    days: list[DailyDifferences]


class ScenarioResults(Message):
    """The lists of one scenario. Null stands for those shown without a scenario or variant."""

    scenario: str | None
    variants: list[VariantResults]
    differences: list[Comparison]


class Hits(Message):
    """Sampled first visits, and the shares of them that each ranker had in its top k."""

    visits: int
    flaneur: Rate
    popularity: Rate


class DailyHits(Hits):
    """The sampled visits of one day."""

    day: date


class LiveHitRate(Hits):
    """First visits that were ranked just before they were learnt."""

    k: int
    recent: Hits
    """The latest two days."""
    before: Hits
    """The fourteen days before those."""
    days: list[DailyHits]


class RejectCause(Message):
    """Records that were refused for one cause."""

    topic: str
    code: str
    field: str | None
    count: int
    last_day: date


class Report(Message):
    """Live results."""

    scenarios: list[ScenarioResults]
    live_hit_rate: LiveHitRate
    rejects: list[RejectCause]
    """Of the last seven days, most first."""
    retrains: list[dict[str, Any]]
    """Newest first, as `flaneur retrain --history --json` gives them."""
