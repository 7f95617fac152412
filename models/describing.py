"""The state in plain terms, for `inspect`, the map and `export`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import numpy as np

from flaneur.models import clock, mgm
from flaneur.models import history as h
from flaneur.models.counts import SLOT_NAMES, weight_of
from flaneur.models.facts import (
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
from flaneur.models.geo import E7, NOWHERE
from flaneur.models.history import Desk
from flaneur.models.jit import Array, lean
from flaneur.models.state import Counts
from flaneur.models.visits import collect
from flaneur.models.world import World

Plain = dict[str, Any]


@lean
def _lay_out(desk: Desk, record: Array, places: Array) -> tuple[int, int, int]:
    distinct = h.tally_all(desk, record)
    centres, fine_centres = h.load_centres(desk, record, distinct, places)
    return distinct, centres, fine_centres


@lean
def _weight(counts: Counts, shelf: int, slot: int) -> float:
    return weight_of(counts, shelf, slot)


def warm(world: World) -> None:
    """Load the kernels, so that no request has to."""
    describe_user(world, h.BLANK)
    _weight(world.places.counts, 0, 0)


def describe_user(world: World, record: bytes) -> Plain:
    desk, places = world.desk, world.places
    distinct, centres, fine = _lay_out(desk, np.frombuffer(record, np.int32), places.rows)
    visits = []
    for _, time, place, lat, lon in collect([record], [None])[::-1][: h.KEPT].tolist():
        row, fields = places.rows[place], places.fields[place]
        lat, lon = (lat, lon) if lat != NOWHERE else (int(row["lat"]), int(row["lon"]))
        offset = timedelta(seconds=clock.offset_at(max(int(row["zone"]), 0), time))
        visits.append(
            {
                "poi_id": places.facts.poi_ids[place],
                "name": fields[NAME],
                **(_degrees(lat, lon) or {"lat": None, "lon": None}),
                "categories": list(places.categories.names_in(fields[CATEGORY])),
                "timestamp": datetime.fromtimestamp(time, timezone(offset)).isoformat(),
            }
        )
    return {
        "checkins": int(desk.tally[:distinct, h.COUNT].sum()),
        "distinct_places": distinct,
        "centres": [_centre(row) for row in desk.centres[:centres].tolist()],
        "fine_centres": [_centre(row) for row in desk.fine_centres[:fine].tolist()],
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


def describe_city(world: World, name: str) -> Plain:
    """Every slot that has check-ins, with its categories from the heaviest down."""
    places, counts = world.places, world.places.counts
    city = places.cities.resolve(name)
    shelves = np.flatnonzero(counts.shelves["city"] == city)
    slots = {}
    for slot, slot_name in enumerate(SLOT_NAMES):
        rows: list[Plain] = []
        for shelf in shelves[counts.checkins[slot, shelves] > 0]:
            rows.append(
                {
                    "category": places.categories.name(counts.shelves["category"][shelf]),
                    "checkins": int(counts.checkins[slot, shelf]),
                    "places": int(counts.visited[slot, shelf]),
                    "weight": _weight(counts, shelf, slot),
                }
            )
        if rows:
            slots[slot_name] = sorted(rows, key=lambda row: (-row["weight"], row["category"]))
    return {
        "city": places.cities.name(city),
        "places": int(places.cities.places[city]),
        "slots": slots,
    }


def list_cities(world: World) -> list[Plain]:
    cities = world.places.cities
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
    world: World, user_id: str, record: bytes, archive: bytes | None
) -> Iterator[Plain]:
    facts = world.places.facts
    for _, time, place, lat, lon in collect([record], [archive]).tolist():
        if lat == NOWHERE and facts.since[place, POSITION] == INHERITED:
            # The check-in that located the place is gone.
            lat, lon = facts.positions[place, OBSERVED].tolist()
        yield {
            "user_id": user_id,
            "poi_id": facts.poi_ids[place],
            "timestamp": datetime.fromtimestamp(time, UTC).isoformat(),
            **_degrees(lat, lon),
            **_texts(facts.texts[place, OBSERVED]),
        }


def export_places(world: World) -> Iterator[Plain]:
    facts = world.places.facts
    for place in np.flatnonzero(facts.flags[:, IN_CATALOGUE]).tolist():
        yield {
            "poi_id": facts.poi_ids[place],
            **_degrees(*facts.positions[place, LISTED].tolist()),
            **_texts(facts.texts[place, LISTED]),
            **{
                flag: True
                for flag in ("closed", "private")
                if facts.flags[place, FLAGS.index(flag)]
            },
        }


def export_erasures(world: World) -> Iterator[Plain]:
    for key, digest, until, _ in world.markers:
        yield {"type": "forget", "marker": {"key": key, "digest": digest, "until": until}}


def _degrees(lat: int, lon: int) -> Plain:
    return {} if lat == NOWHERE else {"lat": lat / E7, "lon": lon / E7}


def _texts(texts: Array) -> Plain:
    """The fields that are set, with several categories as a list."""
    given = {name: text for name, text in zip(TEXTS, texts.tolist(), strict=True) if text}
    if SEPARATOR in given.get("category", ""):
        given["category"] = given["category"].split(SEPARATOR)
    return given
