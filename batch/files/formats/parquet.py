"""Parquet. A column becomes Python's values only if something reads it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from flaneur.batch.files.formats.parts import MAX_EXPANSION, expands_too_far
from flaneur.batch.files.formats.source import Block, Chunk, Source
from flaneur.batch.files.options import FileError

BATCH_ROWS = 1024
MAX_BATCH_BYTES = 32 << 20
MAX_COPIED_BYTES = 2 << 30
MAX_VALUES_PER_CELL = 10_000

_STREAMED = {"buffer_size": 1 << 20, "pre_buffer": False}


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
            file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", **_STREAMED)
            # Spark and Hive store an instant as INT96, a type that cannot say that it is UTC.
            instants = {c.path for c in file.schema if c.physical_type == "INT96"}
            header = tuple(file.schema_arrow.names)
            zones = ["UTC" if name in instants and not zone_given else None for name in header]
            first = 1
            for batch in file.iter_batches(
                _batch_rows(stream, file.metadata, size), use_threads=False
            ):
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


def _batch_rows(stream: IO[bytes], metadata: pq.FileMetaData, size: int) -> int:
    """As many rows as fit in memory even if each repeats the longest texts of the dictionaries."""
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    if expands_too_far(size, max((group.total_byte_size for group in groups), default=0)):
        raise FileError(f"a row group unpacks to over {MAX_EXPANSION} times the file's size")
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    encoded = pq.ParquetFile(stream, metadata=metadata, read_dictionary=texts, **_STREAMED)
    widest = 1
    for number, group in enumerate(groups):
        # Damaged column metadata is an error to the reader, but `group.column` would abort on it.
        if (first := next(encoded.iter_batches(1, [number], use_threads=False), None)) is None:
            continue
        values = max((group.column(i).num_values for i in range(group.num_columns)), default=0)
        if values > MAX_VALUES_PER_CELL * max(group.num_rows, 100):
            raise FileError(f"a column has over {MAX_VALUES_PER_CELL:,} values a cell")
        row_bytes = 8 * group.num_columns + sum(map(_longest_texts, first.columns))
        widest = max(widest, row_bytes * max(values // max(group.num_rows, 1), 1))
    return min(max(MAX_BATCH_BYTES // widest, 1), BATCH_ROWS)


def _longest_texts(array: pa.Array) -> int:
    """The sum, over the dictionaries inside an array, of their longest value's bytes."""
    if pa.types.is_dictionary(array.type):
        return pc.max(pc.binary_length(array.dictionary)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(_longest_texts(array.field(i)) for i in range(array.type.num_fields))
    return _longest_texts(array.values) if hasattr(array, "values") else 0
