"""The names that a message's fields have as columns, and the values that they take."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import FailFast, TypeAdapter

from flaneur.models.messages.base import Id, Message
from flaneur.models.messages.places import Place

Names = dict[str, list[str]]
"""Each field's usual column names, best first, in lower case without punctuation."""
ValueType = Literal["id", "ids", "text", "texts", "flag", "object", "other"]

_PLACE = ["poi", "venue", "place", "location", "business", "spot", "loc", "item"]


def _of_place(*words: str) -> list[str]:
    return [prefix + word for prefix in ["", *_PLACE] for word in words]


_USUAL = {
    "type": ["type", "eventtype"],
    "user_id": "userid uid user customerid memberid visitorid personid".split(),  # noqa: SIM905
    "friend_id": ["friendid", "friend"],
    "poi_id": [*(f"{word}id" for word in _PLACE), "fsqplaceid", "fsqid", "poi", "venue", "place"],
    "timestamp": [
        *("timestamp", "utctimestamp", "timestamputc", "utctime", "timeutc", "utcdatetime"),
        *("datetimeutc", "utc", "checkintime", "checkintimestamp", "checkedinat", "visitedat"),
        *("visittime", "datetime", "localtimestamp", "localtime", "eventtime", "unixtime"),
        *("epoch", "ts", "time", "checkindate", "visitdate", "utcdate", "date", "createdat"),
        *("eventtimestamp", "occurredat", "starttime", "starttimeutc", "starttimestamp"),
        *("startdatetime", "startedat", "arrivaltime", "arrivedat", "startdate"),
    ],
    "lat": _of_place("lat", "latitude"),
    "lon": _of_place("lon", "lng", "long", "longitude"),
    "category": [
        *_of_place("category", "categories", "categoryname"),
        *("cat", *_of_place("catname"), "fsqcategorylabels", "categorylabels", "categorynames"),
        *("primarycategory", "maincategory"),
    ],
    "city": [*_of_place("city", "cityname"), "locality", "town"],
    # Beside `name`, which may be the user's, `venueName` is the surer choice.
    "name": _of_place("name")[::-1],
    "closed": ["closed", "isclosed", "permanentlyclosed"],
    "private": ["private", "isprivate"],
    "hours": ["hours", "openinghours", "openhours", "businesshours"],
    "count": ["count", "visits", "checkins", "frequency", "freq", "visitcount", "checkincount"],
}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def usual_names(model: type[Message]) -> Names:
    """A field that has no other names goes by its own."""
    names = {field: _USUAL.get(field, [plain(field)]) for field in model.model_fields}
    return names | {"poi_id": [*names["poi_id"], "id"]} if model is Place else names


def recognise(header: Sequence[str], names: Names, chosen: Mapping[str, str]) -> dict[str, int]:
    """The position of each field that the header has. Columns the user chose come first."""
    plains = [plain(name) for name in header]
    first = {name: position for position, name in reversed(list(enumerate(plains)))}
    spoken_for = {plain(column) for column in chosen.values()}
    positions = {}
    for field, usual in names.items():
        if field not in chosen:
            found = [first[name] for name in usual if name in first and name not in spoken_for]
        elif chosen[field] in header:
            found = [header.index(chosen[field])]
        else:
            found = [i for i, name in enumerate(plains) if name == plain(chosen[field])]
        if found and chosen.get(field) != "":
            positions[field] = found[0]
    return positions


def promises_utc(column: str) -> bool:
    """Whether a column's name says that its times are UTC."""
    return bool(re.search("^(utc|gmt)|(utc|gmt)$", plain(column)))


@cache
def column_adapter(model: type[Message], field: str) -> TypeAdapter[list[Any]]:
    """Validates a whole column of one field, much faster than a message at a time."""
    annotation: Any = model.model_fields[field].rebuild_annotation()
    return TypeAdapter(Annotated[list[annotation], FailFast()])


@cache
def value_type(model: type[Message], field: str) -> ValueType:
    """What a field holds, so that a new field of a message needs no code to be read or written."""
    choices = _choices(model.model_fields[field].rebuild_annotation())
    if Id in choices:
        return "id"
    origins = {get_origin(choice) or choice: choice for choice in choices}
    if list in origins:
        return "ids" if get_args(origins[list]) == (Id,) else "texts"
    if dict in origins or any(isinstance(o, type) and issubclass(o, Message) for o in origins):
        return "object"
    return "flag" if bool in origins else "text" if origins.keys() & {str, Literal} else "other"


def _choices(annotation: Any) -> list[Any]:
    """An annotation with all that it wraps or unites."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    inner = (
        arguments[:1] if origin is Annotated else arguments if origin in (Union, UnionType) else ()
    )
    return [annotation, *(choice for each in inner for choice in _choices(each))]
