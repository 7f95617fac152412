"""A query with its defaults settled: where, when, for whom, and among which places."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from flaneur.models import request as r
from flaneur.models.compute.jit import Array
from flaneur.models.geo import gazetteer, timezones
from flaneur.models.geo.distance import E7, KM_PER_E7
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import QueryError
from flaneur.models.places.arrays import ERRAND, PLACE, PRIVATE
from flaneur.models.places.cities import Area
from flaneur.models.places.table import Places
from flaneur.models.request import Request
from flaneur.models.shared_state import SharedState
from flaneur.models.units import DAY
from flaneur.models.users import record as h
from flaneur.models.users.summary import CLOCK_SLACK
from flaneur.models.users.visits import places_of

Records = Mapping[str, bytes | None]
"""Stored records by user id. It need hold only the query's `members`."""

ON_THE_SPOT = 20 * 60
"""A position given in a query counts as a check-in this many seconds old."""
A_STAY = 60 * 60
"""And the place that a user is leaving, as one this old."""

_MODELS = {
    "blend": (r.BLEND, None),
    "mgm": (r.MGM, None),
    "popular": (r.POPULAR, None),
    "bpr": (r.BPR, "uniform"),
    "bprlr1": (r.BPRLR1, "uniform"),
    "bprlr2": (r.BPR, "nearby"),
}
_POSITION = itemgetter(*map((PLACE.names or ()).index, ("lat", "lon", "city", "zone")))
_EVERYWHERE = (-90 * E7, 90 * E7, -180 * E7, 360 * E7)


class Anchor(NamedTuple):
    """What distances are measured from."""

    kind: int
    lat: int
    lon: int
    city: int
    zone: int
    gap: int


@dataclass(slots=True)
class Question:
    query: Query
    records: Records
    record: bytes | None
    """The one user's. A group is ranked for as a stranger is, and then by its tastes."""
    request: Request
    area: Area | None
    zone: int
    similar_to: int
    warnings: list[str] = field(default_factory=list)
    is_plan: bool = False


def settle(shared: SharedState, query: Query, records: Records, now: float) -> Question:
    """Raises `QueryError` for a city, a place or a model that is not there."""
    places, (model, sampler) = shared.places, _MODELS[query.model]
    if sampler and sampler != shared.trained_model.sampler:
        raise QueryError(
            "unsupported_model",
            f"model: {query.model} needs factors trained with sampler={sampler}, "
            f"and the live ones were trained with sampler={shared.trained_model.sampler}",
        )
    record = records.get(query.user_id) if query.user_id else None
    area = None if query.city is None else places.cities.area(query.city)
    similar_to = from_place = r.NO_PLACE
    if query.similar_to is not None:
        similar_to = _find_place(shared, query, record, "similar_to")
    if query.from_poi_id is not None:
        from_place = _find_place(shared, query, record, "from_poi_id")

    stamp = query.timestamp
    time = int(now) if stamp is None else int(stamp.timestamp()) if stamp.tzinfo else None
    anchor = _anchor(places, query, record, area, time, from_place, similar_to)
    if time is None:
        assert isinstance(stamp, datetime)
        time = timezones.from_wall_clock(stamp, anchor.lat / E7, anchor.lon / E7)
    radius_km, (south, north, west, width) = _reach(query, anchor, area)
    k, beta, variety, include_visited = query.choices()
    request = Request(
        time=time,
        local=time + timezones.offset_at(anchor.zone, time),
        anchor=anchor.kind,
        lat=anchor.lat,
        lon=anchor.lon,
        city=area.city if area else anchor.city,
        gap=anchor.gap,
        from_place=from_place,
        k=k,
        beta=beta,
        variety=variety,
        include_visited=include_visited,
        checking_in=query.intent == "checkin",
        model=model,
        radius_km=radius_km,
        south=south,
        north=north,
        west=west,
        width=width,
    )
    return Question(query, records, record, request, area, anchor.zone, similar_to)


def place_numbers(places: Places, poi_ids: list[str]) -> Array:
    """Each id's number, or -1. A duplicate stands for its original."""
    if originals := places.fields.originals:
        poi_ids = [originals.get(poi_id, poi_id) for poi_id in poi_ids]
    return places.fields.find(poi_ids)


def _find_place(shared: SharedState, query: Query, record: bytes | None, name: str) -> int:
    """A place that this user may not see is an unknown one."""
    place = int(place_numbers(shared.places, [getattr(query, name)])[0])
    if place != r.NO_PLACE:
        kind = shared.places.rows["kind"][place]
        own = query.intent == "checkin" and record and place in places_of(record)
        if kind <= ERRAND or (kind == PRIVATE and own):
            return place
    raise QueryError("unknown_place", f"{name}: no such place")


def _anchor(
    places: Places,
    query: Query,
    record: bytes | None,
    area: Area | None,
    time: int | None,
    from_place: int,
    similar_to: int,
) -> Anchor:
    if query.lat is not None and query.lon is not None:
        return _at_position(places, r.POSITION, query.lat, query.lon, ON_THE_SPOT)
    if from_place != r.NO_PLACE:
        return _at_place(places, r.PLACE, from_place, A_STAY)
    if similar_to != r.NO_PLACE:
        return _at_place(places, r.PLACE, similar_to, DAY)
    if query.bbox:
        west, south, east, north = query.bbox
        middle = (west + (east - west) % 360 / 2 + 180) % 360 - 180
        return _at_position(places, r.AREA, (south + north) / 2, middle, r.LONG_AGO)
    if record and (last := _last_visit(places, record, area, time)):
        return last
    city = area.city if area else places.cities.largest()
    lat, lon = area.centre if area else places.cities.centres[city].tolist()
    return Anchor(r.CITY_CENTRE, lat, lon, city, _zone_at(lat / E7, lon / E7), r.LONG_AGO)


def _at_place(places: Places, kind: int, place: int, gap: int) -> Anchor:
    lat, lon, city, zone = _POSITION(places.rows.item(place))
    return Anchor(kind, lat, lon, city, zone, gap)


def _at_position(places: Places, kind: int, lat: float, lon: float, gap: int) -> Anchor:
    position = round(lat * E7), round(lon * E7)
    city = places.cities.numbers.get(int(gazetteer.city_of(*np.array([position]).T)[0]), 0)
    return Anchor(
        kind, *position, city if places.cities.places[city] else 0, _zone_at(lat, lon), gap
    )


def _zone_at(lat: float, lon: float) -> int:
    return timezones.zone_number(timezones.zone_of(lat, lon))


def _last_visit(
    places: Places, record: bytes, area: Area | None, time: int | None
) -> Anchor | None:
    """The latest located visit in the area. One dated after the query is a last resort."""
    words, early = memoryview(record).cast("I"), None
    for back in range(1, min(words[h.RECENT], h.KEPT) + 1):
        place = words[h.PLACE - back * h.VISIT_WORDS]
        anchor = _at_place(places, r.LAST_VISIT, place, r.LONG_AGO)
        if not anchor.city or (area and not _is_in(places, area, place)):
            continue
        if time is None or words[h.TIME - back * h.VISIT_WORDS] <= time + CLOCK_SLACK:
            return anchor
        early = early or anchor
    return early


def _is_in(places: Places, area: Area, place: int) -> bool:
    row = places.rows[place]
    return row["city"] == area.city and (not len(area.towns) or row["town"] in area.towns)


def _reach(query: Query, anchor: Anchor, area: Area | None) -> tuple[float, tuple[int, ...]]:
    """The radius, if there is one, and a box that holds every place that may be listed.

    A query that does not say how far to look reaches a day's trip from where the user is.
    """
    radius_km = query.radius_km or 0.0
    if query.bbox:
        west, south, east, north = (round(degrees * E7) for degrees in query.bbox)
        width = east - west if west <= east else east - west + 360 * E7
        return radius_km, (south, north, west, width)
    if not radius_km:
        if area:
            return 0.0, _box(*area.box)
        if query.poi_ids is not None or anchor.kind == r.CITY_CENTRE:
            return 0.0, _EVERYWHERE
        radius_km = r.DAY_TRIP_KM
    return radius_km, box_around(anchor.lat, anchor.lon, radius_km)


def box_around(lat: int, lon: int, km: float) -> tuple[int, ...]:
    """A box that holds a circle on the globe."""
    height = min(km / KM_PER_E7 * 1.001, 180 * E7)
    narrowest = math.cos(math.radians(min((abs(lat) + height) / E7, 90)))
    return _box(lat, lon, int(height) + 1, int(min(height / max(narrowest, 1e-9), 180 * E7)) + 1)


def _box(lat: int, lon: int, half_height: int, half_width: int) -> tuple[int, ...]:
    return lat - half_height, lat + half_height, lon - half_width, 2 * half_width
