"""Opens a file or standard input, and cuts its text into runs of whole lines."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from flaneur.batch.files.options import BadRow, FileError

CHUNK_CHARACTERS = 64 * 1024  # Larger chunks fall out of the processor's cache, and are slower.
MAX_LINE_CHARACTERS = 1024 * 1024
STANDARD_INPUT = "-"


class Block(NamedTuple):
    """Rows that share a header, held by column."""

    header: tuple[str, ...]
    columns: Sequence[Sequence[Any]]
    lines: Sequence[int]
    typed: bool = False
    """Cells are values, not spellings of values."""
    explicit_nulls: bool = False
    """None is a value that the file spelt out, not an empty cell."""


class Chunk(NamedTuple):
    """A stretch of a file."""

    blocks: list[Block]
    bad: list[BadRow]


class Source(NamedTuple):
    """An open file's bytes, unzipped."""

    stream: IO[bytes]
    start: bytes
    zipped: bool
    raw: IO[bytes]
    size: int | None
    """The size of `raw`, or None for a pipe, which can be read only once."""

    def progress(self) -> float | None:
        if not self.size:
            return None
        return 1.0 if self.raw.closed else self.raw.tell() / self.size


@contextmanager
def opened(path: str | Path) -> Iterator[Source]:
    """Opens `path`, and turns every failure to read it into a FileError."""
    try:
        with ExitStack() as stack:
            piped = path == STANDARD_INPUT
            raw = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
            size = Path(path).stat().st_size if not piped and Path(path).is_file() else None
            stream = io.BufferedReader(cast(io.RawIOBase, raw))
            if zipped := stream.peek().startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
            yield Source(stream, stream.peek(), zipped, raw, size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(f"the gzip data is damaged or cut short ({error})") from error
    except OSError as error:
        raise FileError(error.strerror or str(error)) from error


def read_lines(stream: IO[bytes], encoding: str | None) -> Iterator[list[str]]:
    """Yields the text as lists of lines, each line with its ending."""
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8-sig", newline="")
    except LookupError:
        raise FileError(f"--encoding: {encoding!r} is not a text encoding") from None
    count = 0
    try:
        while start := text.read(CHUNK_CHARACTERS):
            rest = text.readline(MAX_LINE_CHARACTERS)
            lines = io.StringIO(start + rest, newline="").readlines()
            count += len(lines)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise FileError(f"line {count} is over {MAX_LINE_CHARACTERS:,} characters long")
            yield lines
    except UnicodeError:
        raise FileError(
            f"the text{f' after line {count}' if count else ''} is not {encoding or 'UTF-8'}; "
            "name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
