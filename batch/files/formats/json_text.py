"""JSON Lines, and whole JSON documents read one record at a time."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import orjson

from flaneur.batch.files.columns import root_of
from flaneur.batch.files.formats.source import Chunk, Text, blocks_of
from flaneur.batch.files.kinds import CHECKINS
from flaneur.batch.files.options import BadRow, FileError
from flaneur.models.tables.columns import plain

MAX_RECORD_CHARACTERS = 4 * 1024 * 1024

_LISTS = (
    *("features", "elements", "data", "results", "items", "records", "rows"),
    *("places", "businesses", "venues", "checkins", "events"),
)
"""The keys under which a document keeps its records."""
_LIST_START = re.compile(rf'"({"|".join(_LISTS)})"\s*:\s*\[')
_IDS = {*CHECKINS.names["user_id"], *CHECKINS.names["poi_id"]}
_BLANK = " \t\r\n\x1e"  # RFC 8142 puts \x1e before each GeoJSON feature.
_SPACE = re.compile(f"[{_BLANK}]*")
_CHUNK_RECORDS = 1000
_CHUNK_CHARACTERS = 512 * 1024


def is_json(start: str) -> bool:
    return bool(re.match(rf"[{_BLANK}]*(\{{|\[\s*[\]{{])", start))


def is_document(start: str) -> bool:
    """Whether JSON that starts like this is something other than one record a line."""
    first, *rest = re.split(r"[\r\n]+", start.lstrip(_BLANK), maxsplit=1)
    if first.startswith("[") or first.strip() == "{":
        return True
    if "".join(rest).lstrip(_BLANK).startswith('"') and first.rstrip().endswith(","):
        return True
    return bool(_LIST_START.search(first))


def read_json_lines(text: Text, chosen: Collection[str]) -> Iterator[Chunk]:
    """Yields objects grouped by their keys, which may differ from line to line."""
    first_line = 1
    for lines in text.lines():
        records, bad = {}, []
        for number, line in enumerate(lines, first_line):
            try:
                records[number] = orjson.loads(line.lstrip("\x1e"))
            except orjson.JSONDecodeError as error:
                if not line.isspace():
                    bad.append(BadRow(number, f"is not one whole JSON object ({error.msg})"))
        yield _chunk(records, bad, chosen, "line")
        first_line += len(lines)


def read_json_document(text: Text, chosen: Collection[str]) -> Iterator[Chunk]:
    """Like `read_json_lines`, for an array, an object that holds one, or a run of objects."""
    scanner = _Scanner(text)
    records: dict[int, Any] = {}
    began = 0
    for number, record in enumerate(scanner.records(), 1):
        records[number] = record
        if len(records) == _CHUNK_RECORDS or scanner.offset - began > _CHUNK_CHARACTERS:
            yield _chunk(records, [], chosen, "record")
            records, began = {}, scanner.offset
    yield _chunk(records, [], chosen, "record")


def _chunk(records: dict[int, Any], bad: list[BadRow], chosen: Collection[str], unit: str) -> Chunk:
    """Takes records out of the envelopes of GeoJSON and Debezium."""
    rows, features = {}, {}
    for number, record in records.items():
        if not isinstance(record, dict):
            bad.append(BadRow(number, "is not a JSON object"))
        elif "geometry" in record and (record.get("type") == "Feature" or "properties" in record):
            outer = {key: record[key] for key in ("id", "geometry") if key in record}
            inner = record.get("properties")
            inner = inner if isinstance(inner, dict) else {}
            features[number] = _reached(record, chosen) | outer | inner
            features[number]["geometry"] = record["geometry"]
        elif not _is_change(change := record.get("payload", record)):
            rows[number] = record
        elif isinstance(change["after"], dict):
            rows[number] = _reached(record, chosen) | change["after"]
        else:
            bad.append(BadRow(number, 'is a deletion; send an undo, or a place with "deleted"'))
    blocks = blocks_of(rows, typed=True, explicit_nulls=True)
    return Chunk(blocks + blocks_of(features, typed=True, features=True), bad, unit)


def _is_change(value: Any) -> bool:
    return isinstance(value, dict) and "after" in value and ("op" in value or "before" in value)


def _reached(envelope: dict[str, Any], chosen: Iterable[str]) -> dict[str, Any]:
    """The parts of an envelope that a `--column` names."""
    return {root: envelope[root] for root in map(root_of, chosen) if root in envelope}


class _Scanner:
    """Walks a document's outer array or object, holding no more than one value inside it."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._decode = json.JSONDecoder().raw_decode
        self._buffer = ""
        self._at = 0
        self._dropped = 0
        self._lines = 1

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def records(self) -> Iterator[Any]:
        while start := self._peek():
            yield from self._array() if start == "[" else self._object()

    def _array(self) -> Iterator[Any]:
        return (self._value() for _ in self._members("[", "]"))

    def _object(self) -> Iterator[Any]:
        """The records of its list if it has one, and otherwise itself."""
        record: dict[str, Any] = {}
        listed = identified = False
        began = self.offset
        for _ in self._members("{", "}"):
            key = str(self._value())
            self._expect(":")
            identified |= plain(key) in _IDS
            if key in _LISTS and self._peek() == "[" and not identified:
                yield from self._array()
                listed, began = True, self.offset
            else:
                record[key] = self._value()
                self._check_size(self.offset - began)
        if not listed:
            yield record

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._expect(closing)

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
                # A number near the end of the buffer may go on in the next stretch.
                if end + 32 < len(self._buffer) or not self._fill():
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                may_go_on = error.pos + 32 > len(self._buffer) or "Unterminated" in error.msg
                if not (may_go_on and self._fill()):
                    raise self._damaged(error.pos, error.msg) from None
            except (RecursionError, ValueError):
                raise self._damaged(self._at, "too deep a value, or too long a number") from None

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if self._peek() != character:
            raise self._damaged(self._at, f"Expecting {character!r}")
        self._at += 1

    def _fill(self) -> bool:
        """Reads on, at least doubling what is held. Changes nothing at the end of the text."""
        held = len(self._buffer) - self._at
        self._check_size(held)
        if more := self._text.read(held):
            self._lines += self._buffer.count("\n", 0, self._at)
            self._dropped += self._at
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _check_size(self, characters: int) -> None:
        if characters > MAX_RECORD_CHARACTERS:
            raise FileError(
                f"a JSON value is over {MAX_RECORD_CHARACTERS:,} characters long; "
                f"put the records in a top-level array, or under one of {', '.join(_LISTS)}"
            )

    def _damaged(self, at: int, why: str) -> FileError:
        line = self._lines + self._buffer.count("\n", 0, at)
        return FileError(f"line {line}: the JSON is damaged or cut short ({why})")
