"""Reads each field from its column. The type that a message declares chooses the reader."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from flaneur.batch.files import cells, lists
from flaneur.batch.files.catalogues.attributes import read_attributes
from flaneur.batch.files.catalogues.closures import read_closed
from flaneur.batch.files.catalogues.hours import read_hours
from flaneur.batch.files.columns import Columns
from flaneur.batch.files.formats.source import Block
from flaneur.batch.files.options import FileError, Notes, ReadOptions
from flaneur.batch.files.times import Times, join_date
from flaneur.models.tables.columns import ValueType, plain, value_type

_BY_NAME: dict[str, Callable[[Any], Any]] = {
    "attributes": read_attributes,
    "count": cells.count,
    "split": cells.split,
}
_BY_TYPE: dict[ValueType, Callable[[Any], Any]] = {
    "flag": cells.flag,
    "object": lists.structure,
    "other": cells.present,
}
_FLOAT_ID = re.compile(r"-?\d+\.0", re.ASCII)


class FieldReader:
    """Reads the columns of one file."""

    def __init__(self, options: ReadOptions, times: Times, notes: Notes) -> None:
        self._options = options
        self._times = times
        self._notes = notes
        self._has_other_ids: set[str] = set()

    def values(
        self, field: str, block: Block, found: Columns, faults: cells.Faults
    ) -> Sequence[Any]:
        name, column = block.header[at := found.positions[field]], block.columns[at]
        if field == "timestamp":
            return self._times.convert(timestamps(block, found), block.lines, found.utc, faults)
        if field in ("lat", "lon"):
            return cells.convert_degrees(column, cells.degrees, faults)
        model = found.kind.model
        holds = value_type(model, field) if field in model.model_fields else "other"
        if found.exported and holds not in _BY_TYPE:
            return cells.convert(column, cells.unescape, faults)
        if field == "closed":
            return cells.convert(column, partial(read_closed, column=name), faults)
        if field == "hours":
            return self._hours(column)
        if read := _BY_NAME.get(field) or _BY_TYPE.get(holds):
            return cells.convert(column, read, faults)
        if holds in ("texts", "ids"):
            values = self._lists(field, block, found, faults)
            # Only a category may be one text in place of a list.
            return values if field == "category" else [_as_list(value) for value in values]
        convert = cells.convert_typed if block.typed else cells.convert_texts
        values = convert(column, cells.identifier if holds == "id" else cells.text, faults)
        return self._ids(field, values, block) if holds == "id" else values

    def _lists(self, field: str, block: Block, found: Columns, faults: cells.Faults) -> list[Any]:
        column = block.columns[found.positions[field]]
        names = {plain(block.header[at]) for at in found.positions.values()}
        yelp = {"businessid", "categories"} <= names
        if separator := self._options.category_separator or ("," if yelp else None):
            return cells.convert(column, partial(lists.categories, separator=separator), faults)
        if not block.typed:
            return cells.convert_texts(column, lists.categories, faults)
        values = cells.convert_typed(column, lists.categories, faults)
        if any(isinstance(value, str) and value.startswith(("[", "{")) for value in values):
            # JSON has lists of its own, so quotes inside its text are text.
            read = lists.unquoted_list if block.explicit_nulls else lists.categories
            return cells.convert(values, read, faults)
        return values

    def _hours(self, column: Sequence[Any]) -> list[str | None]:
        """Hours that cannot be read are left out, and the rest of the place is kept."""
        faults: cells.Faults = {}
        hours = cells.convert(column, read_hours, faults)
        self._notes[
            "Left out the hours of {} places, which are neither OpenStreetMap's opening_hours "
            "nor an object of days."
        ] += len(faults)
        return hours

    def _ids(self, field: str, ids: list[Any], block: Block) -> list[Any]:
        """Deals with `470.0`, which is what pandas writes for 470 if the column has a gap."""
        choice = self._options.float_ids
        try:
            suspect = ".0\n" in "\n".join(filter(None, ids)) + "\n"
        except TypeError:
            suspect = True
        floats = [i for i, id_ in enumerate(ids) if _is_float(id_)] if suspect else []
        if len(floats) + ids.count(None) < len(ids):
            self._has_other_ids.add(field)
        if not floats or choice == "text":
            return ids
        if choice == "integer":
            return [id_.removesuffix(".0") if _is_float(id_) else id_ for id_ in ids]
        example = ids[floats[0]]
        remedy = (
            "as pandas writes integers when a column has gaps; pass --float-ids integer to drop "
            'the ".0", or --float-ids text to keep it'
        )
        if field in self._has_other_ids or block.explicit_nulls:
            self._notes[f'{{}} values of {field} end in ".0", {remedy}.'] += len(floats)
            return ids
        line = block.lines[floats[0]]
        raise FileError(f"line {line}: {field} is {example}, not {example[:-2]}, {remedy}")


def timestamps(block: Block, found: Columns) -> Sequence[Any]:
    times = block.columns[found.positions["timestamp"]]
    return list(times) if found.date is None else join_date(block.columns[found.date], times)


def _is_float(id_: Any) -> bool:
    return isinstance(id_, str) and bool(_FLOAT_ID.fullmatch(id_))


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value
