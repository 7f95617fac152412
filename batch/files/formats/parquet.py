"""Parquet. A column becomes Python's values only if something reads it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from flaneur.batch.files.formats.parts import MAX_EXPANSION, expands_too_far
from flaneur.batch.files.formats.source import Block, Chunk, Source
from flaneur.batch.files.options import FileError

BATCH_ROWS = 1024
MAX_BATCH_BYTES = 256 << 20
MAX_COPIED_BYTES = 2 << 30
MAX_VALUES_PER_CELL = 10_000


class Column(Sequence[Any]):
    """An Arrow array's cells, converted on first use."""

    def __init__(self, array: pa.Array, zone: str | None) -> None:
        self._array = array
        self._zone = zone

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cells)

    def __getitem__(self, position: Any) -> Any:
        return self._cells[position]

    def sample(self) -> Any:
        """The first cell that is not null."""
        nulls = self._array.null_count
        if nulls == len(self):
            return None
        first = self._array.is_valid().index(True).as_py() if nulls else 0
        return self._convert(self._array.slice(first, 1))[0]

    @cached_property
    def _cells(self) -> list[Any]:
        return self._convert(self._array)

    def _convert(self, array: pa.Array) -> list[Any]:
        try:
            if pa.types.is_timestamp(array.type):  # Python's stop at microseconds.
                array = array.cast(pa.timestamp("us", array.type.tz or self._zone), safe=False)
            return array.to_pylist(maps_as_pydicts="strict" if array.type.num_fields else None)
        except (pa.ArrowException, ArithmeticError, ValueError, LookupError, TypeError):
            if len(array) == 1:
                return [ValueError(f"holds a {array.type} that Python cannot represent")]
            return [self._convert(array.slice(i, 1))[0] for i in range(len(array))]


def read_parquet(source: Source, zone_given: bool) -> Iterator[Chunk]:
    """Yields a batch of rows at a time."""
    with ExitStack() as stack:
        stream = source.stream
        if not source.seekable:  # Parquet's index is at its end.
            stream = stack.enter_context(tempfile.TemporaryFile())
            _copy(source.stream, stream)
        size = source.size if source.seekable and source.size else stream.tell()
        try:
            file = pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            # Spark and Hive store an instant as INT96, a type that cannot say that it is UTC.
            instants = {c.path for c in file.schema if c.physical_type == "INT96"}
            header = tuple(file.schema_arrow.names)
            zones = ["UTC" if name in instants and not zone_given else None for name in header]
            first = 1
            for batch in file.iter_batches(_batch_rows(file, size), use_threads=False):
                rows = range(first, first + batch.num_rows)
                columns = list(map(Column, batch.columns, zones))
                yield Chunk([Block(header, columns, rows, typed=True)], [], "row")
                first = rows.stop
        except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
            raise FileError(f"the Parquet data cannot be read ({error})") from error


def _copy(source: IO[bytes], target: IO[bytes]) -> None:
    while data := source.read(1 << 20):
        target.write(data)
        if target.tell() > MAX_COPIED_BYTES:
            raise FileError(
                f"zipped or piped Parquet is limited to {MAX_COPIED_BYTES >> 30} GiB; "
                "give the path of the plain file"
            )


def _batch_rows(file: pq.ParquetFile, size: int) -> int:
    """As many rows as fit in memory even if each repeats the whole of its column's dictionary."""
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    if expands_too_far(size, max((group.total_byte_size for group in groups), default=0)):
        raise FileError(f"a row group unpacks to over {MAX_EXPANSION} times the file's size")
    widest = 1
    for number, group in enumerate(groups):
        # Damaged column metadata is an error to the reader, but `group.column` would abort on it.
        if next(file.iter_batches(1, [number], use_threads=False), None) is None:
            continue
        for column in map(group.column, range(group.num_columns)):
            packed, unpacked = column.total_compressed_size, column.total_uncompressed_size
            if column.num_values > MAX_VALUES_PER_CELL * max(group.num_rows, 100):
                name = column.path_in_schema
                raise FileError(f"column {name!r} has over {MAX_VALUES_PER_CELL:,} values a cell")
            if column.has_dictionary_page and "BYTE_ARRAY" in column.physical_type:
                dictionary = column.data_page_offset - column.dictionary_page_offset
                widest = max(widest, dictionary * unpacked // max(packed, 1))
    return min(max(MAX_BATCH_BYTES // widest, 1), BATCH_ROWS)
