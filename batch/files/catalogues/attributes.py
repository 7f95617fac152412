"""A place's attributes, from values that publishers nest or spell as text."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

from flaneur.batch.files.cells import present
from flaneur.batch.files.lists import literal, structure
from flaneur.models.limits import MAX_CATEGORIES, MAX_TEXT_LENGTH
from flaneur.models.messages import places

_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,15})?", re.ASCII)


def read_attributes(cell: Any) -> Any:
    """A column of attributes. An object inside it adds its own, as in `parking_garage`."""
    if (given := structure(cell)) is None:
        return None
    if not isinstance(given, Mapping):
        raise ValueError("must be an object; pass --column attributes= to leave it unread")
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}_{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return {k: float(v) if isinstance(v, Decimal) else v for k, v in flat.items() if v is not None}


def value_of(cell: Any) -> Any:
    """The boolean, number, list or text that a cell spells."""
    cell = structure(cell)
    if isinstance(cell, str) and cell.startswith(("'", "u'")):
        cell = literal(cell)
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Decimal) else cell
    if number := _NUMBER.fullmatch(cell):
        return float(cell) if number[2] else int(cell)
    return _WORDS.get(cell.casefold(), cell)


def within_limits(attributes: Mapping[str, Any]) -> dict[str, Any] | None:
    """The attributes that a place can hold, so that an odd one does not cost the whole place."""
    usable = (
        (name, value)
        for name, value in attributes.items()
        if 0 < len(name) <= places.MAX_ATTRIBUTE_NAME_LENGTH and _usable(value)
    )
    return dict(islice(usable, places.MAX_ATTRIBUTES)) or None


def labels(names: Iterable[Any]) -> list[str] | None:
    """As many different categories as a place can hold, in their order."""
    texts = (name for name in map(present, names) if isinstance(name, str))
    return list(dict.fromkeys(texts))[:MAX_CATEGORIES] or None


def as_list(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _usable(value: Any) -> bool:
    if isinstance(value, list):
        texts = all(isinstance(each, str) and _usable(each) for each in value)
        return texts and 0 < len(value) <= places.MAX_ATTRIBUTE_LIST_LENGTH
    if isinstance(value, int | float):
        return abs(value) <= places.MAX_ATTRIBUTE_NUMBER and not math.isnan(value)
    return isinstance(value, str) and 0 < len(value) <= MAX_TEXT_LENGTH
