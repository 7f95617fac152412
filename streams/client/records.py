"""Messages as callers give them, checked and encoded for their topics."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import ValidationError

from flaneur.models.errors import PicklableError
from flaneur.models.events.admission import objection
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import Message, explain
from flaneur.models.messages.events import EVENT_TYPES, Event, event_type
from flaneur.models.messages.places import Place
from flaneur.models.messages.replies import QueryError

Parsed = TypeVar("Parsed", bound=Message)
Topic = Literal["checkins", "places"]
MessageLike = Message | Mapping[str, Any]


class Record(NamedTuple):
    key: str | None
    value: bytes
    into: str | None = None
    """The other user of a merge."""


class BadElementError(PicklableError, ValueError):
    """One message of a batch is invalid, so none is sent."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(f"element {index}: {reason} (nothing was stored)")
        self.index = index


def parse(model: type[Parsed], message: Any) -> Parsed:
    """The message, or a ValueError of one line."""
    try:
        return model.__pydantic_validator__.validate_python(message)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def checked_query(model: type[Parsed], fields: Mapping[str, Any]) -> Parsed:
    try:
        return parse(model, fields)
    except ValueError as error:
        raise QueryError("invalid_query", str(error)) from None


def event_model(message: Any) -> type[Message]:
    if isinstance(message, (dict, Mapping)):
        return EVENT_TYPES[event_type(message.get("type"))]
    if isinstance(message, Event):
        return type(message)
    raise ValueError("an event must be an object")


def event_record(message: Any) -> Record:
    """Raises ValueError for an event that ingest would reject."""
    event: Any = parse(event_model(message), message)
    if reason := objection(event, time.time()):
        raise ValueError(reason)
    value = event.__pydantic_serializer__.to_json(event, exclude_none=True)
    return Record(event.user_id, _within_limit(value), vars(event).get("into"))


def place_record(message: Any) -> Record:
    place = parse(Place, message)
    value = place.__pydantic_serializer__.to_json(place, exclude_unset=True)
    return Record(place.poi_id, _within_limit(value))


ENCODERS: dict[Topic, Callable[[Any], Record]] = {"checkins": event_record, "places": place_record}


def encode_all(topic: Topic, messages: Iterable[Any]) -> list[Record]:
    records: list[Record] = []
    try:
        records.extend(map(ENCODERS[topic], messages))
    except ValueError as error:
        raise BadElementError(len(records), str(error)) from None
    return records


def _within_limit(value: bytes) -> bytes:
    if len(value) > MAX_RECORD_BYTES:
        raise ValueError(f"the record has {len(value)} bytes; the limit is {MAX_RECORD_BYTES}")
    return value
