"""The message of the places topic."""

from typing import Self

from pydantic import (
    model_validator,
)

from flaneur.models.messages.base import (
    Categories,
    Id,
    Latitude,
    Longitude,
    Message,
    Text,
    check_pair,
)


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
        check_pair(self.lat, self.lon)
        return self
