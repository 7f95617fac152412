"""The state in plain terms, for `inspect`, the map and `export`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from typing import Any

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.limits import MAX_TEXT_LENGTH
from flaneur.models.places import name_search
from flaneur.models.places.arrays import PRIVATE, Counts
from flaneur.models.places.fields import CATEGORY, NAME, NO_POSITION, POSITION, REPORTED, poll
from flaneur.models.places.slot_counts import SLOT_NAMES, tfidf_weight
from flaneur.models.places.visibility import SAFE_VISITORS
from flaneur.models.shared_state import SharedState
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers
from flaneur.models.users.visits import collect

Plain = dict[str, Any]
_MOST_READ = 10_000
"""A search reads the names of at most this many of the likeliest places."""


@lean
def _lay_out(buffers: UserBuffers, record: Array, places: Array) -> tuple[int, int, int]:
    distinct = h.tally_all(buffers, record)
    centres, fine_centres = h.load_centres(buffers, record, distinct, places)
    return distinct, centres, fine_centres


@lean
def _weight(counts: Counts, city_category: int, slot: int) -> float:
    return tfidf_weight(counts, city_category, slot)


def warm(shared: SharedState) -> None:
    """Load the kernels, so that no request has to."""
    describe_user(shared, h.BLANK)
    _weight(shared.places.counts, 0, 0)
    find_places(shared, "any name")
    poll.warm()


def describe_user(shared: SharedState, record: bytes) -> Plain:
    buffers, places = shared.buffers, shared.places
    distinct, centres, fine = _lay_out(buffers, np.frombuffer(record, np.int32), places.rows)
    visits = []
    for _, time, place, lat, lon in collect([record], [None])[::-1][: h.KEPT].tolist():
        row, texts = places.rows[place], places.texts[place]
        lat, lon = (lat, lon) if lat != NOWHERE else (int(row["lat"]), int(row["lon"]))
        offset = timedelta(seconds=timezones.offset_at(max(int(row["zone"]), 0), time))
        visits.append(
            {
                "poi_id": places.fields.poi_ids[place],
                "name": texts[NAME],
                **(_degrees(lat, lon) or {"lat": None, "lon": None}),
                "categories": list(places.categories.names_in(texts[CATEGORY])),
                "timestamp": datetime.fromtimestamp(time, timezone(offset)).isoformat(),
            }
        )
    return {
        "checkins": int(buffers.tally[:distinct, h.COUNT].sum()),
        "distinct_places": distinct,
        "centres": [_centre(row) for row in buffers.centres[:centres].tolist()],
        "fine_centres": [_centre(row) for row in buffers.fine_centres[:fine].tolist()],
        "visits": visits,
    }


def _centre(row: list[float]) -> Plain:
    return {
        "lat": row[mgm.LAT],
        "lon": row[mgm.LON],
        "checkins": int(row[mgm.FREQUENCY]),
        "variance_east_km2": row[mgm.VAR_EAST],
        "variance_north_km2": row[mgm.VAR_NORTH],
        "covariance_km2": row[mgm.COVARIANCE],
    }


def place_figures(shared: SharedState) -> dict[str, int]:
    """What `status` says about places."""
    places, totals = shared.places, shared.places.totals
    return {
        "places": len(places.fields.numbers) - len(shared.unused) - totals["deleted"],
        "private_places": totals["private"],
        "unparsed_hours": totals["unparsed_hours"],
    }


def describe_place(shared: SharedState, poi_id: str) -> Plain | None:
    """A place's fields in force, as a `Place` message. None if it is unknown or deleted."""
    fields = shared.places.fields
    place = fields.numbers.get(poi_id)
    if place is None or place in shared.unused or fields.flagged("deleted", place):
        return None
    message = {"poi_id": poi_id}
    for field, column in zip(REPORTED, fields.in_force(np.array([place])), strict=True):
        message |= field.as_message(column.item())
    return message | fields.entry(place)


def find_places(
    shared: SharedState, text: str, limit: int = 20, city: str | None = None
) -> list[Plain]:
    """Places that may be shown and have every word of the text in their names.

    Those with just that name come first, and then those with most visitors.
    """
    places, words = shared.places, name_search.folded(text[:MAX_TEXT_LENGTH]).split()
    if not words:
        return []
    [key], [signature] = name_search.digest([" ".join(words)])
    likely = name_search.holding(places.name_signatures[: len(places)], signature)
    likely = likely[places.rows["kind"][likely] < PRIVATE]
    if city:
        area = places.cities.area(city)
        likely = likely[places.rows["city"][likely] == area.city]
        if len(area.towns):
            likely = likely[np.isin(places.rows["town"][likely], area.towns)]
    merit = places.rows["visitors"][likely] + ((places.rows["name_key"][likely] == key) << 32)
    best = np.argpartition(-merit, min(_MOST_READ, len(likely) - 1))[:_MOST_READ]
    best = best[np.lexsort((likely[best], -merit[best]))]
    names = ((place, name_search.folded(places.texts[place, NAME])) for place in likely[best])
    found = (place for place, name in names if all(word in name for word in words))
    return [
        (describe_place(shared, places.fields.poi_ids[place] or "") or {})
        | {"visitors": int(places.rows["visitors"][place])}
        for place in islice(found, limit)
    ]


def busy_hours(shared: SharedState, poi_id: str) -> Plain | None:
    """A place's check-ins by local hour. None if it is private, or so few go that it would tell."""
    places = shared.places
    place = places.fields.numbers.get(poi_id)
    if place is None or places.visibility[place]["private"] or places.visibility[place]["deleted"]:
        return None
    if places.rows["visitors"][place] < SAFE_VISITORS:
        return None
    weekday, weekend = places.counts.hours[place].reshape(2, -1).tolist()
    return {"weekday": weekday, "weekend": weekend}


def describe_city(shared: SharedState, name: str) -> Plain:
    """Every slot that has check-ins, with its categories from the heaviest down."""
    places, counts = shared.places, shared.places.counts
    city = places.cities.resolve(name)
    city_categories = np.flatnonzero(counts.city_categories["city"] == city)
    slots = {}
    for slot, slot_name in enumerate(SLOT_NAMES):
        rows: list[Plain] = []
        for city_category in city_categories[counts.checkins[slot, city_categories] > 0]:
            rows.append(
                {
                    "category": places.categories.name(
                        counts.city_categories["category"][city_category]
                    ),
                    "checkins": int(counts.checkins[slot, city_category]),
                    "places": int(counts.visited[slot, city_category]),
                    "weight": _weight(counts, city_category, slot),
                }
            )
        if rows:
            slots[slot_name] = sorted(rows, key=lambda row: (-row["weight"], row["category"]))
    return {
        "city": places.cities.name(city),
        "places": int(places.cities.places[city]),
        "slots": slots,
    }


def list_cities(shared: SharedState) -> list[Plain]:
    cities = shared.places.cities
    return [
        {
            "name": cities.name(city),
            "full_name": cities.full_name(city),
            **_degrees(*cities.centres[city].tolist()),
            "places": int(cities.places[city]),
        }
        for city in cities.by_size(range(len(cities.ids)))
    ]


def export_checkins(
    shared: SharedState, user_id: str, record: bytes, archive: bytes | None
) -> Iterator[Plain]:
    """A user's visits, each with what they say of its place, so that a restore has their votes."""
    fields, visits = shared.places.fields, collect([record], [archive])
    located = set(visits["place"][visits["lat"] != NOWHERE].tolist())
    said: dict[int, Plain] = {}
    for person, time, place, lat, lon in visits.tolist():
        if place not in said:
            votes = fields.votes.said_by(place, person)
            if place in located:
                votes[POSITION] = NO_POSITION
            said[place] = {}
            for field, vote in zip(REPORTED, votes, strict=True):
                said[place] |= field.as_message(vote)
        yield {
            "user_id": user_id,
            "poi_id": fields.poi_ids[place],
            "timestamp": datetime.fromtimestamp(time, UTC).isoformat(),
            **_degrees(lat, lon),
            **said[place],
        }


def export_places(shared: SharedState) -> Iterator[Plain]:
    fields = shared.places.fields
    return map(fields.entry, np.flatnonzero(fields.listed).tolist())


def _degrees(lat: int, lon: int) -> Plain:
    return {} if lat == NOWHERE else {"lat": lat / E7, "lon": lon / E7}
