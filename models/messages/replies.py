"""The messages of the recommendations topic."""

from typing import Any, Literal

from pydantic import (
    Field,
)

from flaneur.models.errors import PicklableError
from flaneur.models.messages.base import Message
from flaneur.models.tables import display


def _if_any() -> Any:
    """A field that is left out of the JSON when it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Item(Message):
    """One recommended place."""

    poi_id: str
    name: str | None
    lat: float
    lon: float
    categories: list[str]
    attributes: dict[str, Any] = Field(default_factory=dict)
    distance_km: float | None = _if_any()
    """Present only when the query gave a position."""
    is_open: bool | None = _if_any()
    """Present only where the place's hours are known."""
    open_until: str | None = _if_any()
    """When it next shuts, in ISO 8601 on its own clock. Absent if it is shut or never does."""
    relevance: float
    """Relative to the best place for this query."""
    coverage_gain: float
    """What this place adds to the coverage of those before it."""
    boosted: bool = False
    """Whether the query's boosts raised it."""
    reasons: list[str]


class Stop(Item):
    """One place of a day out."""

    arrive: str
    """ISO 8601, on the place's own clock."""
    leave: str
    walk_km: float | None = _if_any()
    """From the stop before, as the crow flies. The first has it only if a position was given."""


class Explanation(Message):
    """Why a place is or is not in a list."""

    poi_id: str
    listed: bool
    rank: int | None = None
    """From 1. Past the end of the list it is by relevance, among the candidates."""
    filter: str | None = None
    """What kept it out: a query field, or unknown, visited, disliked, too_far or duplicate."""
    held_back: list[str] = Field(default_factory=list)
    """What cost it most beside the listed places."""
    message: str


class Answer(Message):
    """What every answer has."""

    request_id: str | None
    status: Literal["ok"] = "ok"
    user_id: str | None
    city: str | None
    model_version: int
    personalized: bool
    beta: float
    variety: float
    score: float
    """The objective: (1 − beta) × discounted relevance + beta × coverage."""
    coverage: float
    """Chen's I(L), which is not a fraction."""
    diversity: float
    """Chen's div@K: the entropy of the main categories, from 0 to 1."""
    warnings: list[str] = Field(default_factory=list)
    """What in the query was ignored or could not be met."""
    scenario: str | None = None
    variant: str | None = None
    """The user's variant of the scenario. Pass both on in the `shown` event."""


class Recommendation(Answer):
    """The answer to a query."""

    items: list[Item]
    explanations: list[Explanation] | None = _if_any()
    """One for each place in the query's `explain`, in order."""

    def to_frame(self, library: display.Library = "pandas") -> Any:
        """A row for each item, as a pandas or polars `DataFrame` or an Arrow `Table`."""
        return display.as_frame(self.items, Item, library)

    def _repr_html_(self) -> str:
        return display.as_html(self.items, Item, self)


class Plan(Answer):
    """A day out."""

    walk_km: float
    """In all."""
    stops: list[Stop]

    def to_frame(self, library: display.Library = "pandas") -> Any:
        """A row for each stop, as a pandas or polars `DataFrame` or an Arrow `Table`."""
        return display.as_frame(self.stops, Stop, library)

    def _repr_html_(self) -> str:
        return display.as_html(self.stops, Stop, self)


ErrorCode = Literal[
    "invalid_query",
    "unknown_city",
    "ambiguous_city",
    "unknown_place",
    "unsupported_model",
    "expired",
    "internal",
]


class Problem(Message):
    """Why a query has no answer."""

    code: ErrorCode
    message: str


class Failure(Message):
    """The reply to a query that cannot be answered."""

    request_id: str | None
    status: Literal["error"] = "error"
    error: Problem


class QueryError(PicklableError, ValueError):
    """A query that cannot be answered."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
