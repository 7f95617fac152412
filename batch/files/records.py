"""JSON Lines and Parquet, whose cells come with types."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import orjson

from flaneur.batch.files.options import BadRow, FileError
from flaneur.batch.files.source import Block, Chunk, Source

PARQUET_BATCH_ROWS = 1024


def read_json_lines(text: Iterator[list[str]]) -> Iterator[Chunk]:
    """Yields objects grouped by their keys, which may differ from line to line."""
    first_line = 1
    for lines in text:
        shapes: dict[tuple[str, ...], list[tuple[Any, ...]]] = defaultdict(list)
        bad = []
        for number, line in enumerate(lines, first_line):
            try:
                record = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                if not line.isspace():
                    bad.append(BadRow(number, f"is not one whole JSON object ({error.msg})"))
                continue
            if isinstance(record, dict):
                shapes[tuple(record)].append((number, *record.values()))
            else:
                bad.append(BadRow(number, "is not a JSON object"))
        blocks = []
        for header, rows in shapes.items():
            numbers, *columns = zip(*rows, strict=True)
            blocks.append(Block(header, columns, numbers, typed=True, explicit_nulls=True))
        yield Chunk(blocks, bad)
        first_line += len(lines)


def read_parquet(source: Source) -> Iterator[Chunk]:
    """Yields a batch of rows at a time."""
    import pyarrow as pa  # Slow to load, and only this format needs it.
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        stream = source.stream
        if source.size is None or source.zipped:  # Parquet's index is at its end.
            stream = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source.stream, stream)
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            first = 1
            for batch in file.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
                columns = []
                for column in batch.columns:
                    if pa.types.is_timestamp(column.type):  # Python's stop at microseconds.
                        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
                    columns.append(column.to_pylist())
                rows = range(first, first + batch.num_rows)
                yield Chunk([Block(tuple(batch.schema.names), columns, rows, typed=True)], [])
                first = rows.stop
        except (pa.ArrowException, OverflowError) as error:
            raise FileError(f"the Parquet data cannot be read ({error})") from error
