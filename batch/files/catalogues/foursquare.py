"""Foursquare OS Places, and the paid files that add columns to it."""

from collections.abc import Collection
from typing import Any

from flaneur.batch.files.catalogues.attributes import as_list, labels, value_of, within_limits
from flaneur.batch.files.lists import categories

_COPIED = ("name", "locality", "date_closed", "hours")
_GONE = {"closed", "delete", "doesnt_exist"}
_PRICES = {"Cheap": 1, "Moderate": 2, "Expensive": 3, "Very Expensive": 4}


def fits(columns: Collection[str]) -> bool:
    identified = "fsq_place_id" in columns or "fsq_id" in columns
    return identified and ("fsq_category_labels" in columns or "date_closed" in columns)


def place(record: dict[str, Any]) -> dict[str, Any]:
    place = {name: record[name] for name in _COPIED if name in record}
    flags = labels(as_list(categories(record.get("unresolved_flags")))) or []
    if _GONE.intersection(flags):
        place["closed"] = True
    if "privatevenue" in flags:
        place["private"] = True
    paths = as_list(categories(record.get("fsq_category_labels"), ","))
    chains = labels(as_list(categories(record.get("fsq_chain_name"))))
    price = value_of(record.get("price"))
    attributes = {
        "chain": chains and chains[0],
        "price": _PRICES.get(str(price), price),
        "rating": value_of(record.get("rating")),
    }
    return place | {
        "poi_id": record.get("fsq_place_id", record.get("fsq_id")),
        # Older files give a path as a list of its steps.
        "category": labels(" > ".join(map(str, p)) if isinstance(p, list) else p for p in paths),
        "attributes": within_limits(attributes),
    }
