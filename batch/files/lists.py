"""Cells that hold several values: lists of categories, and objects written as text."""

import ast
import re
from typing import Any

import orjson

from flaneur.batch.files.cells import present, text

MAX_LITERAL_CHARACTERS = 64 * 1024

_FOURSQUARE_ROOTS = (
    "Arts and Entertainment|Business and Professional Services|Community and Government|"
    "Dining and Drinking|Event|Health and Medicine|Landmarks and Outdoors|Nightlife Spot|Retail|"
    "Sports and Recreation|Travel and Transportation"
)
_FOURSQUARE_PATH = re.compile(f"(?:{_FOURSQUARE_ROOTS}) > ")
_BEFORE_ROOT = re.compile(f", ?(?=(?:{_FOURSQUARE_ROOTS})(?: > |,|$))")
# A comma inside one of Yelp's or Foursquare's names, or before "and", parts nothing.
_NAME = re.compile(
    r"\s*(?:Beer, Wine & Spirits|Books, Mags, Music (?:&|and) Video|Used, Vintage & Consignment"
    r"|Heating, Ventilating and Air[^,]*|Cafe, Coffee, and Tea House|Wills, Trusts, & Probates"
    r"|Shipping, Freight, and Material[^,]*|[^,]+(?:, (?:and|&) [^,]+)?)"
)
_BARE_LIST = re.compile(r"""\[(?!['"])([^\[\]]*)\]""")
_POSTGRES_ARRAY = re.compile(r"\{([^{}:]*)\}")


def categories(cell: Any, separator: str | None = None) -> Any:
    """A list as JSON, Python, numpy, Spark or Postgres writes it, or else the cell as it is."""
    cell = text(cell)
    if isinstance(cell, list):
        return [text(name) if isinstance(name, bytes) else name for name in cell]
    if not isinstance(cell, str):
        return cell
    if cell.startswith(('["', "['", "[u'")):
        # A data frame writes lists as Python does, but without commas if they were arrays.
        names = structure(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", cell))
        if not isinstance(names, list):
            raise ValueError('is not a whole list, such as ["Bar", "Pub"]')
        return names
    if array := _POSTGRES_ARRAY.fullmatch(cell):
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^,]+)', array[1])]
    if bare := _BARE_LIST.fullmatch(cell):
        return split(bare[1], separator or ",")
    return split(cell, separator) if separator else cell


def unquoted_list(cell: Any) -> Any:
    """`[Bar, Noodle House]` as a list, and any other value as it is."""
    bare = isinstance(cell, str) and _BARE_LIST.fullmatch(cell)
    return split(bare[1], ",") if bare else cell


def split(names: str, separator: str) -> list[str]:
    if separator.strip() != ",":
        parts = names.split(separator)
    elif _FOURSQUARE_PATH.search(names):
        parts = _BEFORE_ROOT.split(names)
    else:
        parts = _NAME.findall(names)
    return [name for part in parts if (name := part.strip())]


def structure(cell: Any) -> Any:
    """The object or list that a cell spells in JSON or in Python, or else the cell."""
    cell = present(cell)
    if not isinstance(cell, str) or not cell.startswith(("{", "[")):
        return cell
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError:
        return literal(cell)


def literal(spelt: str) -> Any:
    """The value of a Python literal, or else the text."""
    if len(spelt) > MAX_LITERAL_CHARACTERS:
        return spelt
    try:
        return ast.literal_eval(spelt)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return spelt
