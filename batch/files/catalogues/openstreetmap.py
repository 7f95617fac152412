"""OpenStreetMap's tags, as Overpass, osmium, OSMnx, QuackOSM and ogr2ogr write them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from flaneur.batch.files.catalogues.attributes import labels, value_of, within_limits
from flaneur.batch.files.cells import identifier, present
from flaneur.batch.files.kinds import PLACES
from flaneur.batch.files.lists import split, structure
from flaneur.models.tables.columns import plain

_PLAIN_KEYS = ("amenity", "tourism", "leisure", "fclass")
"""Keys whose value is a category by itself. That of `shop=wine` is the path `shop > wine`."""
_KEYS = (*_PLAIN_KEYS, "shop", "craft", "office", "healthcare", "historic", "club")
_LESSER_KEYS = ("public_transport", "railway", "aeroway", "highway", "natural", "man_made")
_LAST_KEYS = ("place", "landuse", "building")
_ENDED = ("disused", "abandoned", "was", "closed", "demolished", "razed", "removed")
_MARKS = (*_KEYS, "osm_id", "osmid", "@id", "other_tags", "highway")
_OWN_FIELDS = ("poi_id", "category", "city", "closed", "private", "attributes")

_ATTRIBUTES = {
    **{
        tag: tag
        for tag in (
            *("wheelchair", "outdoor_seating", "indoor_seating", "takeaway", "delivery", "smoking"),
            *("drive_through", "air_conditioning", "toilets", "breakfast", "lunch", "dinner"),
            *("organic", "microbrewery", "live_music", "fee", "stars", "capacity"),
        )
    },
    "reservation": "reservations",
    "internet_access": "wifi",
    "dog": "dogs",
    "payment:credit_cards": "accepts_credit_cards",
    "award:michelin": "michelin",
}
_HSTORE_PAIR = re.compile(r'"((?:[^"\\]|\\.)*+)"=>"((?:[^"\\]|\\.)*+)"')


def fits(columns: Collection[str]) -> bool:
    """A table with Flaneur's own columns is not OpenStreetMap's, whatever else it has."""
    own = {name for field in _OWN_FIELDS for name in PLACES.names[field]} - {"id", "place"}
    elements = "tags" in columns and ("feature_id" in columns or {"type", "id"} <= set(columns))
    tagged = elements or any(mark in columns for mark in _MARKS)
    # In a large extract, some feature has a `category` tag, and others have ones like `addr:city`.
    return tagged and (own.isdisjoint(map(plain, columns)) or ":" in "".join(columns))


def place(record: dict[str, Any]) -> dict[str, Any] | None:
    tags = _tags(record)
    current = _categories(tags, _KEYS) or _categories(tags, _LESSER_KEYS)
    former = [name for prefix in _ENDED for name in _categories(tags, _KEYS, f"{prefix}:")]
    names = current or former or ("name" in tags and _categories(tags, _LAST_KEYS)) or []
    if not names and "name" not in tags:
        return None
    closed = (
        (bool(former) and not current)
        or any(tags.get(state) == "yes" for state in _ENDED)
        or names == ["shop > vacant"]
        or tags.get("opening_hours") in ("closed", "off")
    )
    return {
        "poi_id": _id(record, tags),
        "name": tags.get("name") or tags.get("name:en") or tags.get("brand"),
        "city": tags.get("addr:city"),
        "category": labels(names),
        "closed": closed,
        "private": tags.get("access") in ("private", "no") or None,
        "hours": tags.get("opening_hours"),
        "attributes": within_limits(_attributes(tags)),
    }


def _tags(record: dict[str, Any]) -> dict[str, str]:
    given = {key: value for key, value in record.items() if value is not None}
    for nested in (given.get("tags"), given.get("other_tags")):
        if isinstance(nested, str) and "=>" in nested:
            pairs = _HSTORE_PAIR.findall(nested)
            given |= {key: re.sub(r"\\(.)", r"\1", value) for key, value in pairs}
        elif isinstance(nested := structure(nested), Mapping):
            given |= {str(key): value for key, value in nested.items()}
    return {
        key: str(value)
        for key, value in zip(given, map(present, given.values()), strict=True)
        if isinstance(value, str | int | float)
    }


def _categories(tags: dict[str, str], keys: tuple[str, ...], prefix: str = "") -> list[str]:
    return [
        key if value == "yes" else value if key in _PLAIN_KEYS else f"{key} > {value}"
        for key in keys
        if prefix + key in tags
        for value in split(tags[prefix + key], ";")
        if value != "no"
    ]


def _id(record: dict[str, Any], tags: dict[str, str]) -> str | None:
    """Such as `node/240109189`, since a node, a way and a relation may share a number."""
    names = ("@id", "full_id", "osm_id", "osm_way_id", "osmid", "feature_id", "id")
    if (name := next((n for n in names if present(record.get(n)) is not None), None)) is None:
        return None
    number = str(identifier(record[name])).removesuffix(".0")
    kinds = (tags.get(key) for key in ("@type", "osm_type", "element_type", "element", "type"))
    kind = next((kind for kind in kinds if kind in ("node", "way", "relation")), None)
    kind = "way" if name == "osm_way_id" else kind
    return f"{kind}/{number}" if kind and number.isdigit() else number


def _attributes(tags: dict[str, str]) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "cuisine": split(tags.get("cuisine", ""), ";"),
        "sport": split(tags.get("sport", ""), ";"),
        "chain": tags.get("brand"),
    }
    for tag, value in tags.items():
        name = tag.removeprefix("diet:") if tag.startswith("diet:") else _ATTRIBUTES.get(tag)
        if name:
            # A vegan=only restaurant must be found by {"vegan": true}.
            attributes[name] = value in ("only", "designated", "wlan") or value_of(value)
    return attributes
