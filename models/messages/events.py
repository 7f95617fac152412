"""The messages of the check-ins topic, and the reject of one that cannot be used."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from flaneur.models.messages.base import (
    Categories,
    Id,
    Latitude,
    Longitude,
    Message,
    Text,
    Timestamp,
)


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
