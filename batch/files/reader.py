"""Reads a file of any format into batches of valid messages, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from flaneur.batch.files.delimited import read_delimited
from flaneur.batch.files.kinds import CHECKINS, FRIENDS, PLACES, Friendship, Kind
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.batch.files.records import read_json_lines, read_parquet
from flaneur.batch.files.rows import FORGET_PREFIX, Encoder
from flaneur.batch.files.source import Chunk, Source, opened, read_lines
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place

_UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive or a workbook; unzip it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
}

OnBad = Callable[[BadRow], None]


class Batch(NamedTuple):
    """A stretch of a file: its valid messages in order, and the rows left out."""

    file: str
    kind: Kind
    values: list[bytes]
    keys: list[str | None]
    lines: list[int]
    bad: list[BadRow]
    ignored: tuple[str, ...]
    """The columns seen so far that no field uses."""
    progress: float | None
    """The share of the file read, if its size is known."""


def read_batches(
    path: str | Path, options: ReadOptions | None = None, kinds: Sequence[Kind] = (CHECKINS,)
) -> Iterator[Batch]:
    """Reads `path`, or standard input for "-", as the first of `kinds` that its columns fit."""
    options = options or ReadOptions()

    def read_again() -> Iterator[Chunk]:
        with opened(path) as source:
            yield from _chunks(source, kinds, options)

    try:
        with opened(path) as source:
            encoder = Encoder(kinds, options, read_again if source.size else None)
            for chunk in _chunks(source, kinds, options):
                rows = encoder.encode(chunk)
                ignored = tuple(encoder.ignored)
                yield Batch(label(path), encoder.kind, *rows, ignored, source.progress())
    except FileError as error:
        raise FileError(f"{label(path)}: {error}") from error


def label(path: str | Path) -> str:
    """What messages call the file."""
    return "standard input" if path == "-" else str(path)


def _chunks(source: Source, kinds: Sequence[Kind], options: ReadOptions) -> Iterator[Chunk]:
    for magic, what in _UNSUPPORTED.items():
        if source.start.startswith(magic):
            raise FileError(f"this is {what}")
    if options.format == "parquet" or (not options.format and source.start.startswith(b"PAR1")):
        return read_parquet(source)
    encoding = options.encoding or ("latin-1" if options.format == "tsmc2014" else None)
    text = read_lines(source.stream, encoding)
    top = next(text, [])
    start = "".join("".join(top[:50])[:4096].split())
    if not start and not any(map(str.strip, top)):
        raise FileError("the file is empty")
    if start.startswith("[{"):
        raise FileError("this is one JSON array; write one object a line, as `jq -c '.[]'` does")
    if options.format == "jsonl" or (not options.format and start.startswith("{")):
        return read_json_lines(chain([top], text))
    return read_delimited(chain([top], text), kinds, options)


def read_checkins(
    path: str | Path, options: ReadOptions | None = None, on_bad: OnBad | None = None
) -> Iterator[CheckIn]:
    """Yields a file's check-ins. Without `on_bad`, the first bad row is a FileError."""
    return map(CheckIn.model_validate_json, read_messages(path, options, on_bad, CHECKINS))


def read_places(
    path: str | Path, options: ReadOptions | None = None, on_bad: OnBad | None = None
) -> Iterator[Place]:
    """Like `read_checkins`, for a catalogue."""
    return map(Place.model_validate_json, read_messages(path, options, on_bad, PLACES))


def read_friends(
    path: str | Path, options: ReadOptions | None = None, on_bad: OnBad | None = None
) -> Iterator[Friendship]:
    """Like `read_checkins`, for friendships."""
    return map(Friendship.model_validate_json, read_messages(path, options, on_bad, FRIENDS))


def read_messages(
    path: str | Path, options: ReadOptions | None, on_bad: OnBad | None, kind: Kind
) -> Iterator[bytes]:
    """Yields each valid row as JSON."""
    for batch in read_batches(path, options, [kind]):
        values, bad = [], batch.bad
        for line, value in zip(batch.lines, batch.values, strict=True):
            if value.startswith(FORGET_PREFIX):
                bad.append(BadRow(line, "only `flaneur publish` takes a forget message"))
            else:
                values.append(value)
        for row in sorted(bad):
            if on_bad is None:
                raise FileError(f"{label(path)}: line {row.line}: {row.reason}")
            on_bad(row)
        yield from values
