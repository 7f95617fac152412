"""The businesses of the Yelp Open Dataset."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from flaneur.batch.files.catalogues.attributes import as_list, labels, value_of, within_limits
from flaneur.batch.files.lists import categories, structure

_RENAMED = {
    "price_range2": "price",
    "price_range": "price",
    "take_out": "takeaway",
    "wi_fi": "wifi",
    "wheelchair_accessible": "wheelchair",
    "dogs_allowed": "dogs",
    "drive_thru": "drive_through",
}


def fits(columns: Collection[str]) -> bool:
    marks = ("is_open", "review_count", "stars")
    return "business_id" in columns and "categories" in columns and any(m in columns for m in marks)


def place(record: dict[str, Any]) -> dict[str, Any]:
    listed = record.get("categories")
    # The CSV edition parts categories by semicolons.
    separator = ";" if isinstance(listed, str) and ";" in listed else ","
    attributes = {
        "rating": value_of(record.get("stars")),
        "review_count": value_of(record.get("review_count")),
    }
    if isinstance(given := structure(record.get("attributes")), Mapping):
        attributes |= {_name(str(key)): _value(value) for key, value in given.items()}
    return {
        "poi_id": record.get("business_id"),
        "name": record.get("name"),
        "city": record.get("city"),
        "category": labels(as_list(categories(listed, separator))),
        "is_open": record.get("is_open", record.get("open")),
        "hours": record.get("hours"),
        "attributes": within_limits(attributes),
    }


def _name(key: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", key).lower()
    name = words.removeprefix("restaurants_").removeprefix("business_")
    return _RENAMED.get(name, name)


def _value(spelt: Any) -> Any:
    """Yelp writes each value as Python would. An object of flags becomes the names of those set."""
    value = value_of(spelt)
    if isinstance(value, Mapping):
        return [str(name) for name, flag in value.items() if value_of(flag) is True]
    return False if value == "none" else value
