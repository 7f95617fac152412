"""Users and places, as the console may show them."""

from zlib import crc32

import numpy as np

from flaneur.models import inspection
from flaneur.models.compute.jit import Array
from flaneur.models.events.types import TYPES
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.inspection import Plain
from flaneur.models.places.arrays import ERRAND
from flaneur.models.places.fields import CATEGORY, NAME
from flaneur.models.questions.question import place_numbers
from flaneur.models.shared_state import SharedState
from flaneur.models.users.activity import Activity
from flaneur.models.users.visits import places_of

MAX_DOTS = 40_000


def is_public(rows: Array) -> Array:
    """Which rows anyone may be shown. Spare rows at the end of the table are all zeros."""
    return (rows["kind"] <= ERRAND) & (rows["city"] > 0)


def user(shared: SharedState, record: bytes) -> Plain:
    """Their visits and centres, their likes and dislikes, and a number that changes with them."""
    activity, originals = Activity(record), shared.places.fields.originals
    opinions = [
        {"type": name, "timestamp": second} | fields
        for name in filter(activity.__contains__, ("like", "dislike"))
        for second, _, fields in TYPES[name].export(activity, originals)
    ]
    described = inspection.describe_user(shared, record)
    return described | {"opinions": opinions, "revision": crc32(record)}


def place(shared: SharedState, poi_id: str, record: bytes | None) -> Plain | None:
    """All about a place. None if it is unknown, or hidden from the user with this record."""
    [found] = _summaries(shared, [poi_id], record)
    if found is None:
        return None
    fields = inspection.describe_place(shared, found["poi_id"]) or {}
    return found | {
        "hours": fields.get("hours"),
        "attributes": fields.get("attributes") or {},
        "busy_hours": inspection.busy_hours(shared, found["poi_id"]) if found["public"] else None,
    }


def with_places(shared: SharedState, messages: list[Plain], record: bytes | None) -> list[Plain]:
    """Give each message that has a `poi_id` its `place`, which is None where `place()` is."""
    poi_ids = [each["poi_id"] for each in messages if "poi_id" in each]
    found = dict(zip(poi_ids, _summaries(shared, poi_ids, record), strict=True))
    return [each | {"place": found.get(each.get("poi_id"))} for each in messages]


def dots(shared: SharedState, south: float, west: float, north: float, east: float) -> Plain:
    """The positions of the public places in a box, thinned to `MAX_DOTS`."""
    rows = shared.places.rows
    lat, lon = rows["lat"], rows["lon"]
    found = np.flatnonzero((lat >= int(south * E7)) & (lat <= int(north * E7)))
    found = found[(lon[found] >= int(west * E7)) & (lon[found] <= int(east * E7))]
    found = found[is_public(rows[["kind", "city"]][found])]
    step = -(-len(found) // MAX_DOTS) or 1
    lat, lon = (np.round(column[found[::step]] / E7, 5).tolist() for column in (lat, lon))
    return {"lat": lat, "lon": lon, "complete": step == 1}


def _summaries(shared: SharedState, poi_ids: list[str], record: bytes | None) -> list[Plain | None]:
    visited = places_of(record) if record else ()
    return [
        _summary(shared, number)
        if number >= 0 and (is_public(shared.places.rows[number]) or number in visited)
        else None
        for number in place_numbers(shared.places, poi_ids).tolist()
    ]


def _summary(shared: SharedState, number: int) -> Plain:
    places = shared.places
    row, texts = places.rows[number], places.texts[number]
    public, located = bool(is_public(row)), row["lat"] != NOWHERE
    return {
        "poi_id": places.fields.poi_ids[number],
        "name": texts[NAME],
        "categories": list(places.categories.names_in(texts[CATEGORY])),
        "lat": int(row["lat"]) / E7 if located else None,
        "lon": int(row["lon"]) / E7 if located else None,
        "city": places.cities.name(int(row["city"])) if public else None,
        "zone": timezones.zone_name(max(int(row["zone"]), 0)),
        "public": public,
        "visitors": int(row["visitors"]) if public else None,
    }
