"""The keyword arguments of the clients' methods, and the records made from them."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypedDict, TypeVar

from pydantic import ValidationError

from flaneur.models.events.admission import objection
from flaneur.models.messages.base import Message, Receipt, explain
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import Model

Parsed = TypeVar("Parsed", bound=Message)
CheckInLike = CheckIn | Mapping[str, Any]
PlaceLike = Place | Mapping[str, Any]


class _PlaceFacts(TypedDict, total=False):
    poi_id: str | int
    name: str | None
    lat: float | None
    lon: float | None
    category: str | Sequence[str] | None
    city: str | None


class CheckInFields(_PlaceFacts, total=False):
    """See `CheckIn`."""

    user_id: str | int
    timestamp: datetime | str | float


class PlaceFields(_PlaceFacts, total=False):
    """See `Place`."""

    closed: bool | None
    private: bool | None
    hours: str | None
    attributes: Mapping[str, Any] | None
    same_as: str | int | None
    source: str | None
    deleted: bool | None


class QueryFields(TypedDict, total=False):
    """See `Query`."""

    request_id: str | None
    user_id: str | int | None
    k: int
    beta: float
    variety: float | None
    timestamp: datetime | str | float | None
    lat: float | None
    lon: float | None
    radius_km: float | None
    city: str | None
    categories: Sequence[str] | None
    exclude_categories: Sequence[str] | None
    exclude_poi_ids: Sequence[str | int] | None
    include_visited: bool
    model: Model
    after: Receipt | None


def parse(model: type[Parsed], message: Parsed | Mapping[str, Any]) -> Parsed:
    """The message, or a ValueError of one line."""
    try:
        return model.model_validate(message)
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def merge(model: type[Message], message: Any, fields: Mapping[str, Any]) -> Any:
    """A message given whole, as keywords, or both. Unlike the topic, keywords allow no typos."""
    if unknown := fields.keys() - model.model_fields.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if message is None:
        return {"timestamp": datetime.now(UTC), **fields} if model is CheckIn else fields
    if isinstance(message, Message):
        message = message.model_dump(exclude_unset=True)
    return {**message, **fields}


def checkin_record(message: CheckInLike) -> tuple[str, bytes]:
    checkin = parse(CheckIn, message)
    if reason := objection(checkin, time.time()):
        raise ValueError(reason)
    return checkin.user_id, checkin.model_dump_json(exclude_none=True).encode()


def place_record(message: PlaceLike) -> tuple[str, bytes]:
    place = parse(Place, message)
    return place.poi_id, place.model_dump_json(exclude_unset=True).encode()
