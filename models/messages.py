"""The messages on Flaneur's topics. Importing them loads pydantic and nothing heavier."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema as core

MAX_RECORD_BYTES = 256 * 1024
MAX_ID_LENGTH = 256
MAX_TEXT_LENGTH = 512
MAX_CATEGORIES = 16
MAX_FILTER_LENGTH = 10_000
MAX_K = 500


def _one_of(*choices: core.CoreSchema, message: str) -> GetPydanticSchema:
    """The first choice that fits, checked without a call into Python, with one plain error."""
    schema = core.union_schema(
        list(choices), mode="left_to_right", custom_error_type="value", custom_error_message=message
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


def _degrees(limit: int) -> GetPydanticSchema:
    bounds: dict[str, Any] = {"ge": -limit, "le": limit, "allow_inf_nan": False}
    return _one_of(
        core.float_schema(strict=True, **bounds),
        core.chain_schema([core.str_schema(strict=True), core.float_schema(**bounds)]),
        message=f"must be a number from -{limit} to {limit}",
    )


_text = core.str_schema(strict=True, max_length=MAX_TEXT_LENGTH)
_digits = core.str_schema(coerce_numbers_to_str=True, max_length=MAX_ID_LENGTH)

Id = Annotated[
    str,
    _one_of(
        core.str_schema(strict=True, min_length=1, max_length=MAX_ID_LENGTH),
        core.chain_schema([core.int_schema(strict=True), _digits]),
        message=f"must be an integer, or text of 1 to {MAX_ID_LENGTH} characters",
    ),
]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Latitude = Annotated[
    float, _degrees(90), WithJsonSchema({"type": "number", "minimum": -90, "maximum": 90})
]
Longitude = Annotated[
    float, _degrees(180), WithJsonSchema({"type": "number", "minimum": -180, "maximum": 180})
]
Categories = Annotated[
    str | list[str],
    _one_of(
        _text,
        core.list_schema(_text, max_length=MAX_CATEGORIES),
        message=f"must be text of up to {MAX_TEXT_LENGTH} characters, "
        f"or a list of up to {MAX_CATEGORIES} such texts",
    ),
]
Timestamp = Annotated[
    datetime,
    _one_of(
        core.datetime_schema(),
        # The rest of ISO 8601: an offset in whole hours, as Postgres writes, and the basic format.
        core.no_info_after_validator_function(datetime.fromisoformat, _text),
        message="must be ISO 8601, or epoch seconds or milliseconds",
    ),
    WithJsonSchema({"type": ["string", "number"]}, mode="validation"),
    Field(description="ISO 8601, or epoch seconds or milliseconds."),
]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Model = Literal["blend", "mgm", "popular", "bpr", "bprlr1", "bprlr2"]


class Message(BaseModel):
    """Errors never quote the input, which may hold a position."""

    model_config = ConfigDict(hide_input_in_errors=True, use_attribute_docstrings=True)


def _check_pair(lat: float | None, lon: float | None) -> None:
    if (lat is None) != (lon is None):
        raise ValueError("lat and lon must be given together")


class CheckIn(Message):
    """A user's visit to a place. User, place and second identify it."""

    user_id: Id
    poi_id: Id
    timestamp: Timestamp
    lat: Latitude | None = None
    lon: Longitude | None = None
    category: Categories | None = None
    """One category, or several with the main one first."""
    city: Text | None = None
    """A name for the city. The city itself comes from the coordinates."""
    name: Text | None = None
    """The place's name."""


class Marker(Message):
    """An erased user as an export holds them: a keyed hash in place of the id."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    digest: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    until: Annotated[int, Field(ge=0, lt=2**32)]
    """Check-ins dated up to this epoch second stay out."""


class Forget(Message):
    """Erases a user. Sent on the check-ins topic."""

    type: Literal["forget"]
    user_id: Id | None = None
    marker: Marker | None = None
    """Written by `flaneur export` in place of `user_id`."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if (self.user_id is None) == (self.marker is None):
            raise ValueError("a forget message needs a user_id")
        return self


class Place(Message):
    """A catalogue entry. Given fields replace the stored ones, and null clears one."""

    poi_id: Id
    name: Text | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    category: Categories | None = None
    city: Text | None = None
    closed: bool | None = None
    private: bool | None = None

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        _check_pair(self.lat, self.lon)
        return self


class Receipt(Message):
    """Where Kafka stored a record."""

    partition: Annotated[int, Field(ge=0, lt=2**31)]
    offset: Annotated[int, Field(ge=0, lt=2**63)]


class Query(Message):
    """A request for places. An unknown field is an error, so a misspelt filter is never dropped."""

    model_config = ConfigDict(extra="forbid")

    request_id: Id | None = None
    """Echoed back. Required on the topic."""
    user_id: Id | None = None
    """An unknown or absent user gets a non-personal answer for the position or city."""
    k: Annotated[int, Field(ge=1, le=MAX_K)] = 10
    """How many places to return."""
    beta: Share = 0.3
    """0 is pure relevance, 1 pure category coverage."""
    variety: Share | None = None
    """Discount on repeating a category; 0 is the paper's objective. Defaults to beta."""
    timestamp: Timestamp | None = None
    """When the visit would happen. Defaults to now."""
    lat: Latitude | None = None
    """Where the user is."""
    lon: Longitude | None = None
    """Where the user is."""
    radius_km: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """A hard limit on the distance from lat and lon."""
    city: Text | None = None
    """Whose categories to cover, and a hard limit."""
    categories: Annotated[list[Text], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """Only places with one of these categories."""
    exclude_categories: Annotated[list[Text], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """No place with any of these categories."""
    exclude_poi_ids: Annotated[list[Id], Field(max_length=MAX_FILTER_LENGTH)] | None = None
    """None of these places."""
    include_visited: bool = False
    """Allow places the user has been to."""
    model: Model = "blend"
    """What supplies the relevance."""
    after: Receipt | None = None
    """Answer once this check-in has been applied."""
    reply_partition: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The partition to reply on, so that a client can read just one."""

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        _check_pair(self.lat, self.lon)
        if self.radius_km is not None and self.lat is None:
            raise ValueError("radius_km needs lat and lon")
        return self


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


class Reject(Message):
    """A record that could not be used, and why."""

    topic: str
    partition: int
    offset: int
    code: str
    reason: str
    value_base64: str | None
    """The record as it arrived; null for a tombstone."""
    truncated: bool


class QueryError(ValueError):
    """A query that cannot be answered."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def explain(error: ValidationError) -> str:
    """One line that names each bad field and its fault, and quotes no value."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:5]:
        field = ".".join(str(part)[:64] for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
