"""The places of Overture Maps, as Parquet, as GeoJSON, or flattened into a table."""

from collections.abc import Collection
from typing import Any

from flaneur.batch.files.catalogues.attributes import as_list, labels, value_of, within_limits
from flaneur.batch.files.lists import categories
from flaneur.batch.files.nested import reach


def fits(columns: Collection[str]) -> bool:
    marks = ("categories", "taxonomy", "basic_category", "confidence")
    return "names" in columns and "id" in columns and any(mark in columns for mark in marks)


def place(record: dict[str, Any]) -> dict[str, Any]:
    def first(*paths: str) -> Any:
        found = (reach(record, path) for path in paths)
        return next((value for value in found if value is not None), None)

    # Releases have renamed these fields.
    main = first("categories.primary", "categories.main", "taxonomy.primary", "basic_category")
    others = as_list(categories(first("categories.alternate", "taxonomy.alternates")))
    attributes = {
        "chain": first("brand.names.primary"),
        "confidence": value_of(record.get("confidence")),
    }
    return {
        "poi_id": record.get("id"),
        "name": first("names.primary", "names.common.value"),
        "city": first("addresses.locality"),
        "category": labels([main, *others]),
        "operating_status": record.get("operating_status"),
        "attributes": within_limits(attributes),
    }
