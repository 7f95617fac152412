"""The kinds of file, and the names their columns usually have."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from flaneur.models.messages.base import Categories, Id, Latitude, Longitude, Message, Text
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place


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
    """What a file holds. The model's first field is the record key."""

    name: str
    model: type[Message]
    names: dict[str, list[str]]
    """Each field's usual column names, best first, in lower case without punctuation."""

    @property
    def required(self) -> list[str]:
        return [name for name, field in self.model.model_fields.items() if field.is_required()]


_PLACE = ["poi", "venue", "place", "location", "business", "spot", "loc", "item"]


def _of_place(*words: str) -> list[str]:
    return [prefix + word for prefix in ["", *_PLACE] for word in words]


_USUAL = {
    "user_id": "userid uid user customerid memberid visitorid personid".split(),  # noqa: SIM905
    "friend_id": ["friendid", "friend"],
    "poi_id": [*(f"{word}id" for word in _PLACE), "fsqplaceid", "fsqid", "poi", "venue", "place"],
    "timestamp": [
        *("timestamp", "utctimestamp", "timestamputc", "utctime", "timeutc", "utcdatetime"),
        *("datetimeutc", "utc", "checkintime", "checkintimestamp", "checkedinat", "visitedat"),
        *("visittime", "datetime", "localtimestamp", "localtime", "eventtime", "unixtime"),
        *("epoch", "ts", "time", "checkindate", "visitdate", "utcdate", "date", "createdat"),
    ],
    "lat": _of_place("lat", "latitude"),
    "lon": _of_place("lon", "lng", "long", "longitude"),
    "category": [*_of_place("category", "categories", "categoryname"), "cat", "catname"],
    "city": [*_of_place("city", "cityname"), "locality", "town"],
    # Beside `name`, which may be the user's, `venueName` is the surer choice.
    "name": _of_place("name")[::-1],
    "closed": ["closed", "isclosed"],
    "private": ["private", "isprivate"],
    "count": ["count", "visits", "checkins", "frequency", "freq", "visitcount", "checkincount"],
    "split": ["split"],
}


def _kind(name: str, model: type[Message], **more: list[str]) -> Kind:
    return Kind(
        name,
        model,
        {f: _USUAL.get(f, [f.replace("_", "")]) + more.get(f, []) for f in model.model_fields},
    )


CHECKINS = _kind("check-ins", CheckIn)
PLACES = _kind("places", Place, poi_id=["id"])
COUNTS = _kind("visit counts", VisitCount)
FRIENDS = _kind("friendships", Friendship)
