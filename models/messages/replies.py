"""The messages of the recommendations topic."""

from typing import Literal

from pydantic import (
    Field,
)

from flaneur.models.errors import PicklableError
from flaneur.models.messages.base import Message


class Item(Message):
    """One recommended place."""

    poi_id: str
    name: str | None
    lat: float
    lon: float
    categories: list[str]
    distance_km: float | None = Field(default=None, exclude_if=lambda km: km is None)
    """Present only when the query gave a position."""
    relevance: float
    """Relative to the best place for this query."""
    coverage_gain: float
    """What this place adds to the coverage of those before it."""
    reasons: list[str]


class Recommendation(Message):
    """The answer to a query."""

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
    items: list[Item]


ErrorCode = Literal[
    "invalid_query", "unknown_city", "ambiguous_city", "unsupported_model", "expired", "internal"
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
