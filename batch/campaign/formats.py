"""Replies as Parquet, CSV or JSON Lines. Many processes encode parts, and one writes them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import orjson
import pyarrow as pa
from pyarrow import parquet

from flaneur.batch.files.cells import escape
from flaneur.models.messages.replies import Item, Recommendation

_ROW_GROUP = 100_000
_TYPES = {"number": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}


def _arrow_type(schema: dict[str, Any]) -> pa.DataType:
    """An object is held as its JSON text."""
    schema = schema.get("anyOf", [schema])[0]
    if schema.get("type") == "array":
        return pa.list_(_arrow_type(schema["items"]))
    return _TYPES.get(str(schema.get("type")), pa.string())


_ITEM = Item.model_json_schema(mode="serialization")["properties"]
_OF_THE_LIST = ("city", "scenario", "variant")
COLUMNS = pa.schema(
    [
        ("user_id", pa.string()),
        ("rank", pa.int64()),
        *((name, _arrow_type(schema)) for name, schema in _ITEM.items()),
        *((name, pa.string()) for name in _OF_THE_LIST),
    ]
)


def _rows(replies: Sequence[Recommendation]) -> Iterator[list[Any]]:
    """One for each item."""
    for reply in replies:
        shared = [getattr(reply, name) for name in _OF_THE_LIST]
        for rank, item in enumerate(reply.model_dump(mode="json")["items"], 1):
            cells = [item.get(name) for name in _ITEM]
            cells = [orjson.dumps(c).decode() if type(c) is dict else c for c in cells]
            yield [reply.user_id, rank, *cells, *shared]


def _encode_parquet(replies: Sequence[Recommendation]) -> pa.Table:
    columns = list(zip(*_rows(replies), strict=True)) or [()] * len(COLUMNS)
    return pa.table(list(map(list, columns)), schema=COLUMNS)


def _write_parquet(file: IO[bytes], parts: Iterable[pa.Table]) -> None:
    with parquet.ParquetWriter(file, COLUMNS, compression="zstd") as writer:
        group = COLUMNS.empty_table()
        for part in parts:
            if len(group := pa.concat_tables([group, part])) >= _ROW_GROUP:
                writer.write_table(group)
                group = COLUMNS.empty_table()
        if len(group):
            writer.write_table(group)


def _csv_cell(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(cell, list):
        cell = "; ".join(cell)
    return escape(cell) if isinstance(cell, str) else cell


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _encode_csv(replies: Sequence[Recommendation]) -> bytes:
    return _csv(_rows(replies))


def _write_csv(file: IO[bytes], parts: Iterable[bytes]) -> None:
    file.write(_csv([COLUMNS.names]))
    file.writelines(parts)


def _encode_lines(replies: Sequence[Recommendation]) -> bytes:
    return b"".join(reply.__pydantic_serializer__.to_json(reply) + b"\n" for reply in replies)


class Format(NamedTuple):
    encode: Callable[[Sequence[Recommendation]], Any]
    write: Callable[[IO[bytes], Iterable[Any]], None]


_LINES = Format(_encode_lines, lambda file, parts: file.writelines(parts))
FORMATS = {
    ".parquet": Format(_encode_parquet, _write_parquet),
    ".csv": Format(_encode_csv, _write_csv),
    ".jsonl": _LINES,
    ".ndjson": _LINES,
}
"""By the ending of a file's name."""
