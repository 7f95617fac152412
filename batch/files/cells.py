"""Turns a column's cells into a field's values. A cell that has no sure meaning is a ValueError."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

from flaneur.batch.files.options import FileError

Faults = dict[int, str]

MISSING = frozenset(["", "\\N", "NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"])
"""How databases, spreadsheets and data frames spell an empty cell."""

_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
_SPLITS = {"training": "train", "testing": "test"} | dict.fromkeys(
    ["tuning", "val", "valid", "validation", "dev"], "tune"
)
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d|\d\.\d+e\+\d\d")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def convert(cells: Sequence[Any], read: Callable[[Any], Any], faults: Faults) -> list[Any]:
    """Reads each cell, and notes by position why any could not be read."""
    values = []
    for position, cell in enumerate(cells):
        try:
            if isinstance(cell, ValueError):
                raise ValueError(cell)
            values.append(read(cell))
        except FileError:
            raise
        except ValueError as error:
            faults[position] = str(error)
            values.append(None)
    return values


def convert_texts(cells: Sequence[Any], read: Callable[[Any], Any], faults: Faults) -> list[Any]:
    """Like `convert`, but text that `read` would leave alone costs no Python call."""
    try:
        texts, joined = list(map(str.strip, cells)), "".join(cells)
    except TypeError:
        return convert(cells, read, faults)
    if MISSING.isdisjoint(texts) and not any(mark in joined for mark in ("[", "{", "E+", "e+")):
        return texts
    return convert(cells, read, faults) if any(texts) else [None] * len(cells)


def convert_typed(cells: Sequence[Any], read: Callable[[Any], Any], faults: Faults) -> list[Any]:
    """Like `convert`, but text stays exactly as it is, since its format has a real null."""
    if set(map(type, cells)) <= {str, type(None)}:
        return list(cells)
    return convert(cells, lambda cell: cell if isinstance(cell, str) else read(cell), faults)


def convert_degrees(cells: Sequence[Any], read: Callable[[Any], Any], faults: Faults) -> list[Any]:
    """Like `convert`, but plain numbers cost no Python call."""
    try:
        if set(map(type, cells)) == {float} or "_" not in "".join(cells):
            numbers = list(map(float, cells))
            if math.isfinite(sum(numbers)):
                return numbers
    except (TypeError, ValueError):
        pass
    return convert(cells, read, faults)


def present(cell: Any) -> Any:
    """The cell without outer spaces, or None if it stands for nothing."""
    if isinstance(cell, str):
        return None if (text := cell.strip()) in MISSING else text
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def sample(column: Sequence[Any]) -> Any:
    """The column's first value."""
    if hasattr(column, "sample"):
        return column.sample()
    return next((cell for cell in map(present, column) if cell is not None), None)


def text(cell: Any) -> Any:
    if isinstance(cell, bytes):  # Impala and early Spark did not mark Parquet's text as text.
        try:
            cell = cell.decode()
        except UnicodeError:
            raise ValueError("holds bytes that are not UTF-8") from None
    cell = present(cell)
    return str(cell) if type(cell) is int else cell


def _binary_id(cell: bytes) -> str | UUID:
    """Its text if it is text, a UUID if it has 16 bytes, and otherwise its hexadecimal digits."""
    with suppress(UnicodeError):
        if (spelt := cell.decode()).isprintable():
            return spelt
    return UUID(bytes=cell) if len(cell) == 16 else cell.hex()


def identifier(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return str(_binary_id(cell))
    if isinstance(cell, float | Decimal) and present(cell) is not None:
        # Data frames turn a column of integers into floats as soon as one is missing.
        if (isinstance(cell, float) and abs(cell) >= 2**53) or cell != int(cell):
            raise ValueError("is a number with a fraction or lost digits; write ids as text")
        cell = int(cell)
    if isinstance(cell, str) and _ROUNDED.fullmatch(cell.strip()):
        raise ValueError("was rounded by a spreadsheet or a data frame; store the column as text")
    return str(cell) if isinstance(cell, UUID) else text(cell)


def degrees(cell: Any) -> Any:
    cell = present(cell)
    if isinstance(cell, str):
        # No coordinate reaches a thousand, so a comma can only be the decimal mark.
        cell = cell.removesuffix("°").replace("−", "-")
        if not _DECIMAL.fullmatch(cell):
            raise ValueError("is not a number of degrees")
        cell = float(cell.replace(",", "."))
    if isinstance(cell, float) and math.isinf(cell):
        raise ValueError("is not a number of degrees")
    return float(cell) if isinstance(cell, Decimal) else cell


def flag(cell: Any) -> bool | None:
    if (cell := present(cell)) is None:
        return None
    if (word := str(cell).casefold()) not in _FLAGS:
        raise ValueError("must be true or false")
    return _FLAGS[word]


def count(cell: Any) -> Any:
    cell = present(cell)
    if isinstance(cell, str):
        # 1.000 is one or a thousand, depending on the country.
        if not (whole := re.fullmatch(r"(\d+)([.,]00?)?", cell)):
            raise ValueError("must be a whole number with no thousands separator")
        return int(whole[1])
    return cell


def split(cell: Any) -> Any:
    cell = present(cell)
    return _SPLITS.get(cell.casefold(), cell.casefold()) if isinstance(cell, str) else cell


def escape(value: str) -> str:
    """Text for an export. The apostrophe stops a spreadsheet from running it as a formula."""
    risky = not value or value[0] in "=+-@'[＝＋－＠" or value[0].isspace() or value[0] < " "
    return f"'{value}" if risky else value


def unescape(cell: str) -> Any:
    """The exact value of an exported cell."""
    if cell.startswith("["):
        return orjson.loads(cell)
    return cell.removeprefix("'") if cell else None
