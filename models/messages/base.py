"""The types and limits that messages share."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import core_schema as core

from flaneur.models.limits import MAX_CATEGORIES, MAX_ID_LENGTH, MAX_TEXT_LENGTH
from flaneur.models.messages.times import TIME_SCHEMA, read_time


def from_numpy(value: Any) -> Any:
    """A numpy number, time or array as Python's own, and any other value as it is."""
    if type(value).__module__ != "numpy" or not hasattr(value, "dtype"):
        return value
    # Python's times stop at microseconds, and numpy gives a finer one as an integer.
    return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()


def _one_of(*choices: core.CoreSchema, message: str) -> GetPydanticSchema:
    """The first choice that fits, checked without a call into Python, with one plain error."""

    def first(*schemas: core.CoreSchema) -> core.CoreSchema:
        return core.union_schema(
            list(schemas),
            mode="left_to_right",
            custom_error_type="value",
            custom_error_message=message,
        )

    converted = core.no_info_before_validator_function(from_numpy, first(*choices))
    schema = core.json_or_python_schema(first(*choices), first(*choices, converted))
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
# JSON and its schemas cannot tell 470.0 from 470. Past 2**53 a float has lost digits.
_whole = core.chain_schema(
    [core.float_schema(strict=True, gt=-(2**53), lt=2**53), core.int_schema()]
)

Id = Annotated[
    str,
    _one_of(
        core.str_schema(strict=True, min_length=1, max_length=MAX_ID_LENGTH),
        core.chain_schema([core.int_schema(strict=True), _digits]),
        core.chain_schema([_whole, _digits]),
        message=f"must be an integer, or text of 1 to {MAX_ID_LENGTH} characters",
    ),
    WithJsonSchema(
        {
            "type": ["string", "integer"],
            "minLength": 1,
            "maxLength": MAX_ID_LENGTH,
            "minimum": -(2**63),
            "maximum": 2**64 - 1,
        },
        mode="validation",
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
        # Outside these years, pydantic may have taken a date's digits for an epoch number.
        core.datetime_schema(gt=datetime(1980, 1, 1), lt=datetime(2200, 1, 1)),
        core.no_info_plain_validator_function(read_time),
        message="must be ISO 8601, or seconds, milliseconds, microseconds or nanoseconds since "
        "1970; a number below 100,000,000, such as a count of days, is refused",
    ),
    WithJsonSchema(TIME_SCHEMA, mode="validation"),
    WithJsonSchema({"type": "string", "format": "date-time"}, mode="serialization"),
    Field(description="ISO 8601, or epoch seconds, milliseconds, microseconds or nanoseconds."),
]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class Message(BaseModel):
    """Errors never quote the input, which may hold a position."""

    model_config = ConfigDict(hide_input_in_errors=True, use_attribute_docstrings=True)


def check_pair(lat: float | None, lon: float | None) -> None:
    if (lat is None) != (lon is None):
        raise ValueError("lat and lon must be given together")


class Receipt(Message):
    """Where Kafka stored a record."""

    partition: Annotated[int, Field(ge=0, lt=2**31)]
    offset: Annotated[int, Field(ge=0, lt=2**63)]
    topic: Literal["checkins", "places"] = Field(
        default="checkins", exclude_if=lambda topic: topic == "checkins"
    )
    """Given only for a catalogue entry."""


def explain(error: ValidationError) -> str:
    """One line that names each bad field and its fault, and quotes no value."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:5]:
        field = ".".join(str(part)[:64] for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
