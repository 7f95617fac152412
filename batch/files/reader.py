"""Reads a file of any format into batches of valid messages, in bounded memory.

A path has parts (`formats.parts`). Each is cut into blocks of cells (`formats`), which are made
flat and given the usual column names (`reshape`), then encoded and checked (`rows`).
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from flaneur.batch.files.formats import json_text
from flaneur.batch.files.formats.delimited import read_delimited
from flaneur.batch.files.formats.parts import ZIP_START, Part, parts_of
from flaneur.batch.files.formats.parts import label as label
from flaneur.batch.files.formats.source import Chunk, Source, Text, opened
from flaneur.batch.files.kinds import CHECKINS, FRIENDS, PLACES, Friendship, Kind
from flaneur.batch.files.options import BadRow, FileError, Notes, ReadOptions
from flaneur.batch.files.reshape import Reshaper
from flaneur.batch.files.rows import EVENT_PREFIX, Encoder
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place

_UNSUPPORTED = {
    ZIP_START: "a zip archive or a workbook in a pipe or another archive; unzip it first",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"SQLite format 3": "a GeoPackage or another database; export its table as GeoJSON or CSV",
    b"<?xml": "XML; convert it to GeoJSON or CSV",
}
_NO_POSITION = (
    "No row gives a position, and a place is recommended only once some record locates it; "
    "--column lat=NAME --column lon=NAME, or --column geometry=NAME, maps one."
)
_FEW_ROWS = 20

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
    unit: str = "line"
    """What `lines` count."""
    notes: tuple[str, ...] = ()
    """Remarks on the whole file, which its last batch has."""


def read_batches(
    path: str | Path, options: ReadOptions | None = None, kinds: Sequence[Kind] = (CHECKINS,)
) -> Iterator[Batch]:
    """Reads a file, a folder, or standard input for "-", as the first of `kinds` that fits."""
    notes, batch = Notes(), None
    with parts_of(path) as parts:
        for done, part in enumerate(parts):
            try:
                batches = _read_part(part, options or ReadOptions(), kinds, notes)
                for batch in _unless_wholly_bad(batches):
                    share = None if batch.progress is None else (done + batch.progress) / len(parts)
                    yield batch._replace(progress=share)
            except FileError as error:
                raise FileError(f"{part.label}: {error}") from error
    if batch and (remarks := notes.lines()):
        yield batch._replace(values=[], keys=[], lines=[], bad=[], notes=remarks)


def _read_part(
    part: Part, options: ReadOptions, kinds: Sequence[Kind], notes: Notes
) -> Iterator[Batch]:
    def read_again() -> Iterator[Chunk]:
        with opened(part) as source:
            reshape = Reshaper(part, kinds, options, Notes()).reshape
            yield from map(reshape, _chunks(source, kinds, options))

    with opened(part) as source:
        reshaper = Reshaper(part, kinds, options, notes)
        encoder = Encoder(options, notes, read_again if source.size else None)
        for chunk in map(reshaper.reshape, _chunks(source, kinds, options)):
            rows = encoder.encode(chunk, reshaper.kinds, reshaper.chosen)
            ignored = tuple(encoder.ignored)
            yield Batch(part.label, encoder.kind, *rows, ignored, source.progress(), chunk.unit)
    notes[_NO_POSITION] += encoder.unlocated


def _chunks(source: Source, kinds: Sequence[Kind], options: ReadOptions) -> Iterator[Chunk]:
    for magic, what in _UNSUPPORTED.items():
        if source.start.startswith(magic):
            raise FileError(f"this is {what}")
    if options.format == "parquet" or (not options.format and source.start.startswith(b"PAR1")):
        from flaneur.batch.files.formats.parquet import read_parquet  # pyarrow is slow to load.

        return read_parquet(source, zone_given=bool(options.timezone))
    encoding = options.encoding or ("latin-1" if options.format == "tsmc2014" else None)
    text = Text(source.stream, encoding)
    if not text.start.strip():
        raise FileError("the file is empty")
    if options.format in ("json", "jsonl") or (
        not options.format and json_text.is_json(text.start)
    ):
        whole = options.format == "json" or json_text.is_document(text.start)
        read = json_text.read_json_document if whole else json_text.read_json_lines
        return read(text, options.columns.values())
    return read_delimited(text.lines(), kinds, options)


def _unless_wholly_bad(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Holds back bad rows until a good one comes, so that a wrong file gets one message."""
    examples: dict[str, int] = {}
    reasons: Counter[str] = Counter()
    with tempfile.SpooledTemporaryFile(1 << 20) as held:
        batch = None
        for batch in batches:
            if batch.values:
                break
            held.write(orjson.dumps(list(map(tuple, batch.bad))) + b"\n")
            for line, reason in batch.bad:
                if reason in examples or len(examples) < 100:
                    examples.setdefault(reason, line)
                reasons[reason if reason in examples else ""] += 1
        if batch is None:
            return
        if not batch.values and reasons.total() > (2 if len(reasons) == 1 else _FEW_ROWS):
            reason = max(examples, key=reasons.__getitem__)
            raise FileError(
                f"none of its {reasons.total():,} rows can be read; "
                f"{batch.unit} {examples[reason]}, like {reasons[reason] - 1:,} more: {reason}"
            )
        held.seek(0)
        for rows in map(orjson.loads, held):
            yield batch._replace(values=[], keys=[], lines=[], bad=[BadRow(*row) for row in rows])
    if batch.values:
        yield batch
        yield from batches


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
            if value.startswith(EVENT_PREFIX):
                bad.append(BadRow(line, "is not a check-in; only `flaneur publish` takes it"))
            else:
                values.append(value)
        for row in sorted(bad):
            if on_bad is None:
                raise FileError(f"{batch.file}: {batch.unit} {row.line}: {row.reason}")
            within = "" if batch.file == label(path) else f" (in {batch.file})"
            on_bad(row._replace(reason=row.reason + within))
        yield from values
