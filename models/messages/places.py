"""The message of the places topic."""

import math
from typing import Annotated, Any, Self

from pydantic import PlainValidator, WithJsonSchema, model_validator

from flaneur.models.limits import MAX_TEXT_LENGTH
from flaneur.models.messages.base import (
    Categories,
    Id,
    Latitude,
    Longitude,
    Message,
    Text,
    check_pair,
)

MAX_ATTRIBUTES = 64
MAX_ATTRIBUTE_NAME_LENGTH = 64
MAX_ATTRIBUTE_LIST_LENGTH = 32
MAX_ATTRIBUTE_NUMBER = 2**53

AttributeValue = bool | int | float | str | list[str]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= MAX_TEXT_LENGTH


def _is_attribute(value: object) -> bool:
    if isinstance(value, list):
        return len(value) <= MAX_ATTRIBUTE_LIST_LENGTH and all(map(_is_text, value))
    if isinstance(value, int | float):
        return abs(value) <= MAX_ATTRIBUTE_NUMBER and not math.isnan(value)
    return _is_text(value)


def _check_attributes(given: Any) -> dict[str, AttributeValue]:
    if not isinstance(given, dict) or len(given) > MAX_ATTRIBUTES:
        raise ValueError(f"must be an object with up to {MAX_ATTRIBUTES} names")
    for name, value in given.items():
        if not isinstance(name, str) or not 0 < len(name) <= MAX_ATTRIBUTE_NAME_LENGTH:
            raise ValueError(f"a name must be text of 1 to {MAX_ATTRIBUTE_NAME_LENGTH} characters")
        if value is not None and not _is_attribute(value):
            raise ValueError(
                f"{name!r} must be a boolean, a number within ±2^53, text of up to "
                f"{MAX_TEXT_LENGTH} characters, or up to {MAX_ATTRIBUTE_LIST_LENGTH} texts"
            )
    attributes = {name: value for name, value in given.items() if value is not None}
    try:
        "".join([*attributes, *map(_joined, attributes.values())]).encode()
    except UnicodeEncodeError:
        raise ValueError("must be valid Unicode") from None
    return attributes


def _joined(value: AttributeValue) -> str:
    return "".join(value) if isinstance(value, list) else str(value)


Attributes = Annotated[
    dict[str, AttributeValue],
    PlainValidator(_check_attributes),
    WithJsonSchema(
        {
            "type": "object",
            "maxProperties": MAX_ATTRIBUTES,
            "propertyNames": {"minLength": 1, "maxLength": MAX_ATTRIBUTE_NAME_LENGTH},
            "additionalProperties": {
                "type": ["boolean", "number", "string", "array", "null"],
                "maxLength": MAX_TEXT_LENGTH,
                "minimum": -MAX_ATTRIBUTE_NUMBER,
                "maximum": MAX_ATTRIBUTE_NUMBER,
                "maxItems": MAX_ATTRIBUTE_LIST_LENGTH,
                "items": {"type": "string", "maxLength": MAX_TEXT_LENGTH},
            },
        }
    ),
]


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
    hours: Text | None = None
    """OpenStreetMap's `opening_hours` syntax, in the place's local time."""
    attributes: Attributes | None = None
    """A flat object of booleans, numbers, texts and lists of texts. It is replaced whole."""
    same_as: Id | None = None
    """The place that this one duplicates. Its visits count there, and it is not offered."""
    source: Text | None = None
    """The named catalogue that the entry came from, so that a sync can retire it."""
    deleted: bool | None = None
    """Removes the entry and hides the place, until another message lists it again."""

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        check_pair(self.lat, self.lon)
        return self
