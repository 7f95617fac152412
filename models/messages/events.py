"""The messages of the check-ins topic, and the reject of one that cannot be used."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from flaneur.models.limits import MAX_K
from flaneur.models.messages.base import (
    Categories,
    Id,
    Latitude,
    Longitude,
    Message,
    Text,
    Timestamp,
)

MAX_TASTES = 100
Label = Annotated[str, Field(min_length=1, max_length=64)]
Tastes = Annotated[list[Text], Field(max_length=MAX_TASTES)]
Second = Annotated[int, Field(ge=0, lt=2**32)]


class CheckIn(Message):
    """A user's visit to a place. User, place and second identify it."""

    type: Literal["checkin"] | None = Field(default=None, exclude=True, repr=False)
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


class Feedback(Message):
    """What a user thinks of a place. It is not a visit. A disliked place is never offered again."""

    type: Literal["like", "save", "click", "dislike"]
    user_id: Id
    poi_id: Id
    timestamp: Timestamp


class Shown(Message):
    """A list that was on a user's screen. Places that are shown and ignored give way."""

    type: Literal["shown"]
    user_id: Id
    poi_ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_K)]
    timestamp: Timestamp
    scenario: Label | None = None
    variant: Label | None = None
    """With `scenario`, as the reply named them."""


class StatedTastes(Message):
    """What a user says they like. The latest stands."""

    type: Literal["tastes"]
    user_id: Id
    timestamp: Timestamp
    categories: Tastes
    exclude_categories: Tastes | None = None


class Undo(Message):
    """Takes back the event of this user, place and second, even if that arrives later."""

    type: Literal["undo"]
    user_id: Id
    poi_id: Id
    timestamp: Timestamp
    of: Literal["checkin", "like", "save", "click", "dislike"] = "checkin"


class Merge(Message):
    """Gives an id's history and later events to another, for good. Its earliest merge wins."""

    type: Literal["merge"]
    user_id: Id
    into: Id
    timestamp: Timestamp


class Marker(Message):
    """An erased user as an export holds them: a keyed hash in place of the id."""

    key: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    digest: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    until: Second
    """Events dated up to this epoch second stay out."""
    ahead: tuple[Second, ...] = ()
    """So do those of these later seconds, which a fast clock gave to erased events."""
    merged_ms: Annotated[int, Field(ge=0, lt=2**53)] | None = None
    """When the id had been merged into another. Its later merges had lost to that one."""


class Forget(Message):
    """Erases a user, with every id that was merged with them before."""

    type: Literal["forget"]
    user_id: Id | None = None
    marker: Marker | None = None
    """Written by `flaneur export` in place of `user_id`."""

    @model_validator(mode="before")
    @classmethod
    def _names_no_place(cls, given: Any) -> Any:
        for name in ("poi_id", "poi_ids") if isinstance(given, Mapping) else ():
            if given.get(name) is not None:
                raise ValueError(
                    f"{name}: a forget erases the whole user, so it cannot name a place; "
                    'to take back one event, send "type": "undo"'
                )
        return given

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if (self.user_id is None) == (self.marker is None):
            raise ValueError("a forget message needs a user_id")
        return self


Event = CheckIn | Feedback | Shown | StatedTastes | Undo | Merge | Forget
EVENT_TYPES: dict[str, type[Event]] = {"checkin": CheckIn} | {
    name: model
    for model in get_args(Event)[1:]
    for name in get_args(model.model_fields["type"].annotation)
}
"""Each value of `type`, and its message."""


def event_type(given: Any) -> str:
    """The key of `EVENT_TYPES` for a message's `type`. Raises `ValueError` if there is none."""
    if given is None:
        return "checkin"
    if isinstance(given, str) and given in EVENT_TYPES:
        return given
    raise ValueError(f"type: must be one of {', '.join(EVENT_TYPES)}")


def parse_event(given: Event | Mapping[str, Any]) -> Event:
    """The message that some fields make. Raises `ValueError`, which may be a `ValidationError`."""
    if isinstance(given, Event):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f"must be a dict or an event, not {type(given).__name__}")
    return EVENT_TYPES[event_type(given.get("type"))].model_validate(given)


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
