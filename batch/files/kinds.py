"""The kinds of row that a file may hold."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from flaneur.models.messages.base import Categories, Id, Latitude, Longitude, Message, Text
from flaneur.models.messages.events import EVENT_TYPES, CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.tables.columns import Names, usual_names


class VisitCount(Message):
    """How often a user went to a place, in data sets that keep no times."""

    user_id: Id
    poi_id: Id
    count: Annotated[int, Field(ge=1)]
    split: Literal["train", "tune", "test"] | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    category: Categories | None = None
    city: Text | None = None


class Friendship(Message):
    """One direction of a friendship."""

    user_id: Id
    friend_id: Id


@dataclass(frozen=True, eq=False)
class Kind:
    """What a row holds."""

    name: str
    model: type[Message]
    names: Names

    @property
    def required(self) -> list[str]:
        return [name for name, field in self.model.model_fields.items() if field.is_required()]

    @property
    def key(self) -> str:
        """The field that is the record key."""
        return "user_id" if "user_id" in self.names else "poi_id"


def _kind(name: str, model: type[Message], **more: list[str]) -> Kind:
    usual = usual_names(model)
    return Kind(name, model, {f: usual.get(f, []) + more.get(f, []) for f in usual | more})


CLOSING_DATES = ["dateclosed", "closeddate", "closedon", "closedat", "closingdate", "closuredate"]
OPEN_FLAGS = ["isopen", "inbusiness"]
_STATUSES = ["operatingstatus", "businessstatus"]

# `type` says which kind a row is, and a check-in's message leaves it out.
TYPE_NAMES = {"type": usual_names(CheckIn)["type"]}
CHECKINS = Kind(
    "check-ins", CheckIn, {f: names for f, names in usual_names(CheckIn).items() if f != "type"}
)
PLACES = _kind("places", Place, closed=CLOSING_DATES + OPEN_FLAGS + _STATUSES)
COUNTS = _kind("visit counts", VisitCount)
FRIENDS = _kind("friendships", Friendship)

# A forget that names a place must be refused, so its place is read.
_MORE = {"forget": {"poi_id": CHECKINS.names["poi_id"], "poi_ids": ["poiids"]}}
EVENTS = {
    name: CHECKINS if model is CheckIn else _kind(f"{name} events", model, **_MORE.get(name, {}))
    for name, model in EVENT_TYPES.items()
}
