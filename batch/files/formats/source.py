"""Opens a file's bytes, and cuts its text into runs of whole lines."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

from flaneur.batch.files.formats.parts import Part
from flaneur.batch.files.options import BadRow, FileError

CHUNK_CHARACTERS = 64 * 1024  # Larger chunks fall out of the processor's cache, and are slower.
MAX_LINE_CHARACTERS = 1024 * 1024


class Block(NamedTuple):
    """Rows that share a header, held by column. A cell that could not be read is a ValueError."""

    header: tuple[str, ...]
    columns: Sequence[Sequence[Any]]
    lines: Sequence[int]
    typed: bool = False
    """Cells are values, not spellings of values."""
    explicit_nulls: bool = False
    """None is a value that the file spelt out, not an empty cell."""
    features: bool = False
    """The rows are GeoJSON features, or the places of a known publisher."""

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.header, row, strict=True)) for row in zip(*self.columns, strict=True))

    def with_columns(self, added: Mapping[str, Sequence[Any]], used: Sequence[int] = ()) -> "Block":
        """The block with more columns. Those that they were made from lose their names."""
        header = ["" if i in used or name in added else name for i, name in enumerate(self.header)]
        return self._replace(header=(*header, *added), columns=[*self.columns, *added.values()])

    def rows(self, positions: Sequence[int]) -> "Block":
        columns = [[column[i] for i in positions] for column in self.columns]
        return self._replace(columns=columns, lines=[self.lines[i] for i in positions])


def blocks_of(records: Mapping[int, Mapping[str, Any]], **traits: bool) -> list[Block]:
    """Numbered records, grouped by their keys."""
    shapes: dict[tuple[str, ...], list[tuple[Any, ...]]] = {}
    for number, record in records.items():
        shapes.setdefault(tuple(record), []).append((number, *record.values()))
    transposed = ((header, list(zip(*rows, strict=True))) for header, rows in shapes.items())
    return [Block(header, columns[1:], columns[0], **traits) for header, columns in transposed]


class Chunk(NamedTuple):
    """A stretch of a file."""

    blocks: list[Block]
    bad: list[BadRow]
    unit: str = "line"
    """What its numbers count."""


class Source(NamedTuple):
    """An open file's bytes, unzipped."""

    stream: IO[bytes]
    start: bytes
    seekable: bool
    raw: IO[bytes]
    size: int | None
    """The size of `raw`, or None for a pipe, which can be read only once."""

    def progress(self) -> float | None:
        if not self.size:
            return None
        return 1.0 if self.raw.closed else self.raw.tell() / self.size


@contextmanager
def opened(part: Part) -> Iterator[Source]:
    """Opens a part, and turns every failure to read it into a FileError."""
    try:
        with part.open() as raw:
            stream = io.BufferedReader(cast(io.RawIOBase, raw))
            if zipped := stream.peek().startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
            seekable = part.size is not None and not zipped and not part.archived
            yield Source(stream, stream.peek(), seekable, raw, part.size)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise FileError(f"the compressed data is damaged or cut short ({error})") from error
    except OSError as error:
        raise FileError(error.strerror or str(error)) from error


class Text:
    """A stream's text, whose start can be looked at before it is read."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        try:
            self._text = io.TextIOWrapper(stream, encoding or "utf-8-sig", newline="")
        except LookupError:
            raise FileError(f"--encoding: {encoding!r} is not a text encoding") from None
        self._encoding = encoding or "UTF-8"
        self._lines = 0
        self._unread = ""
        self.start = self._unread = self.read()

    def read(self, at_least: int = 0) -> str:
        """The next stretch, which is empty at the end."""
        unread, self._unread = self._unread, ""
        with self._decoding():
            return unread or self._text.read(max(at_least, CHUNK_CHARACTERS))

    def lines(self) -> Iterator[list[str]]:
        """Yields the text as lists of lines, each line with its ending."""
        while start := self.read():
            with self._decoding():
                rest = self._text.readline(MAX_LINE_CHARACTERS)
            lines = io.StringIO(start + rest, newline="").readlines()
            self._lines += len(lines)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise FileError(
                    f"line {self._lines} is over {MAX_LINE_CHARACTERS:,} characters long"
                )
            yield lines

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            where = f" after line {self._lines}" if self._lines else ""
            raise FileError(
                f"the text{where} is not {self._encoding}; "
                "name its encoding with --encoding, such as cp1252 or utf-16"
            ) from None
