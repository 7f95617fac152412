"""The state in plain terms, for `inspect`, the map and `export`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.places.arrays import Counts
from flaneur.models.places.fields import (
    CATEGORY,
    FLAGS,
    IN_CATALOGUE,
    INHERITED,
    LISTED,
    NAME,
    OBSERVED,
    POSITION,
    SEPARATOR,
    TEXTS,
)
from flaneur.models.places.slot_counts import SLOT_NAMES, tfidf_weight
from flaneur.models.shared_state import SharedState
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers
from flaneur.models.users.visits import collect

Plain = dict[str, Any]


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
    fields = shared.places.fields
    for _, time, place, lat, lon in collect([record], [archive]).tolist():
        if lat == NOWHERE and fields.since[place, POSITION] == INHERITED:
            # The check-in that located the place is gone.
            lat, lon = fields.positions[place, OBSERVED].tolist()
        yield {
            "user_id": user_id,
            "poi_id": fields.poi_ids[place],
            "timestamp": datetime.fromtimestamp(time, UTC).isoformat(),
            **_degrees(lat, lon),
            **_texts(fields.texts[place, OBSERVED]),
        }


def export_places(shared: SharedState) -> Iterator[Plain]:
    fields = shared.places.fields
    for place in np.flatnonzero(fields.flags[:, IN_CATALOGUE]).tolist():
        yield {
            "poi_id": fields.poi_ids[place],
            **_degrees(*fields.positions[place, LISTED].tolist()),
            **_texts(fields.texts[place, LISTED]),
            **{
                flag: True
                for flag in ("closed", "private")
                if fields.flags[place, FLAGS.index(flag)]
            },
        }


def export_erasures(shared: SharedState) -> Iterator[Plain]:
    for key, digest, until, _ in shared.markers:
        yield {"type": "forget", "marker": {"key": key, "digest": digest, "until": until}}


def _degrees(lat: int, lon: int) -> Plain:
    return {} if lat == NOWHERE else {"lat": lat / E7, "lon": lon / E7}


def _texts(texts: Array) -> Plain:
    """The fields that are set, with several categories as a list."""
    given = {name: text for name, text in zip(TEXTS, texts.tolist(), strict=True) if text}
    if SEPARATOR in given.get("category", ""):
        given["category"] = given["category"].split(SEPARATOR)
    return given
