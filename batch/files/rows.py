"""Turns blocks of cells into JSON messages, and holds each to its model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson

from flaneur.batch.files import cells
from flaneur.batch.files.checks import fault, surely_valid
from flaneur.batch.files.columns import Columns, check_chosen, check_position, match
from flaneur.batch.files.fields import FieldReader, timestamps
from flaneur.batch.files.formats.source import Block, Chunk
from flaneur.batch.files.kinds import CHECKINS, EVENTS, PLACES, TYPE_NAMES, Kind
from flaneur.batch.files.options import BadRow, FileError, Notes, ReadOptions
from flaneur.batch.files.times import Times
from flaneur.models.messages.base import Message
from flaneur.models.tables.columns import recognise

MAX_IGNORED_NAMES = 50
EVENT_PREFIX = b'{"type":'
"""How the message of any event but a check-in starts."""

_UNKNOWN_TYPE = (
    f"type: must be one of {', '.join(EVENTS)}; "
    "if the column means something else, pass --column type="
)


class Rows(NamedTuple):
    values: list[bytes]
    keys: list[str | None]
    lines: list[int]
    bad: list[BadRow]


class Encoder:
    """Encodes one file, chunk by chunk."""

    def __init__(
        self, options: ReadOptions, notes: Notes, read_again: Callable[[], Iterator[Chunk]] | None
    ) -> None:
        self.kind = CHECKINS
        self.ignored: dict[str, None] = {}
        self.unlocated = 0
        """How many rows could have given a position, while none has."""
        self._located = False
        self._source = options.source
        self._chosen: Mapping[str, str] = {}
        self._started = False
        self._has_types = False
        times = Times(options, read_again and partial(self._all_timestamps, read_again))
        self._fields = FieldReader(options, times, notes)
        self._match = lru_cache(256)(lambda header, kind: match(header, [kind], self._chosen))

    def encode(self, chunk: Chunk, kinds: Sequence[Kind], chosen: Mapping[str, str]) -> Rows:
        """The chunk's valid messages in the order of the file, and its bad rows."""
        self._chosen = chosen
        bad = list(chunk.bad)
        if not self._started:
            self.kind = kinds[0]
        typed = self.kind is CHECKINS
        parted = [
            p for b in chunk.blocks for p in (self._by_type(b, bad) if typed else [(None, b)])
        ]
        blocks = [b for kind, b in parted if not kind and (b.lines or not b.explicit_nulls)]
        if blocks and not self._started:
            self._choose_kind(blocks, [CHECKINS] if self._has_types else kinds)
        parts = [self._encode_block(b, kind or self.kind) for kind, b in parted if b.lines]
        bad = sorted(chain(bad, *(part.bad for part in parts)))
        if len(parts) == 1:
            return parts[0]._replace(bad=bad)
        rows = sorted(chain(*(zip(p.lines, p.values, p.keys, strict=True) for p in parts)))
        return Rows([r[1] for r in rows], [r[2] for r in rows], [r[0] for r in rows], bad)

    def _choose_kind(self, blocks: list[Block], kinds: Sequence[Kind]) -> None:
        """Settles the kind by the commonest header, since any one JSON line may be a bad one."""
        header = max(blocks, key=lambda block: (len(block.lines), len(block.header))).header
        everything = list(dict.fromkeys(name for block in blocks for name in block.header))
        try:
            self.kind = match(header, kinds, self._chosen).kind
        except FileError:
            check_chosen(self._chosen, self.kind, everything)
            header = tuple(everything)
            self.kind = match(header, kinds, self._chosen).kind
        if not self._has_types:
            check_chosen(self._chosen, self.kind, everything)
        if not blocks[0].explicit_nulls:
            check_position(self._match(header, self.kind))
        self._started = True

    def _by_type(self, block: Block, bad: list[BadRow]) -> list[tuple[Kind | None, Block]]:
        """Parts the other events from the rows of the file's own kind, which are under None.

        A table's `type` may be the place's, so it counts only once it has named an event.
        """
        found = recognise(block.header, TYPE_NAMES | CHECKINS.names, self._chosen)
        if "type" not in found or not ("user_id" in found or "marker" in block.header):
            return [(None, block)]
        types = list(map(_type_name, block.columns[found["type"]]))
        self._has_types |= "type" in self._chosen or not EVENTS.keys().isdisjoint(types)
        if not (self._has_types or block.explicit_nulls):
            return [(None, block)]
        positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(types):
            if name and name not in EVENTS:
                bad.append(BadRow(block.lines[position], _UNKNOWN_TYPE))
            else:
                positions[name or "checkin"].append(position)
        parts: list[tuple[Kind | None, Block]] = []
        for name, rows in positions.items():
            part = block if len(rows) == len(types) else block.rows(rows)
            if name == "checkin":
                parts.append((None, part.with_columns({}, [found["type"]])))
            else:
                column = {block.header[found["type"]]: [name] * len(rows)}
                parts.append((EVENTS[name], part.with_columns(column)))
        return parts

    def _encode_block(self, block: Block, kind: Kind) -> Rows:
        try:
            found = self._match(block.header, kind)
        except FileError as error:
            reason = str(error).partition(" among ")[0]
            return Rows([], [], [], [BadRow(line, reason) for line in block.lines])
        if len(self.ignored) < MAX_IGNORED_NAMES and not self._has_types:
            self.ignored |= dict.fromkeys(found.ignored)

        fields = {}
        reasons: cells.Faults = {}
        for field in found.positions:
            faults: cells.Faults = {}
            values = self._fields.values(field, block, found, faults)
            if field in kind.required and not all(values):
                faults = {i: "is empty" for i, value in enumerate(values) if value is None} | faults
            reasons = {position: f"{field}: {why}" for position, why in faults.items()} | reasons
            fields[field] = values
        if kind in (CHECKINS, PLACES) and not self._located:
            self._located = found.exported or any(lat is not None for lat in fields.get("lat", ()))
            self.unlocated = 0 if self._located else self.unlocated + len(block.lines)

        rows = zip(*fields.values(), strict=True)
        messages = list(map(dict, map(zip, repeat(tuple(fields)), rows)))
        if not reasons and surely_valid(kind, fields):
            keys = list(fields[kind.key])
            return Rows(list(map(orjson.dumps, messages)), keys, list(block.lines), [])
        if kind is PLACES or "type" in fields:
            _drop_empty_cells(messages, block, found)
        if kind is PLACES and self._source:
            messages = [message | {"source": self._source} for message in messages]
        return _checked(kind, messages, block.lines, reasons)

    def _all_timestamps(self, read: Callable[[], Iterator[Chunk]]) -> Iterator[tuple[int, Any]]:
        dated = Kind("times", Message, {"timestamp": CHECKINS.names["timestamp"]})
        for block in (block for chunk in read() for block in chunk.blocks):
            try:
                found = self._match(block.header, dated)
            except FileError:
                continue  # `encode` reports these lines.
            if "timestamp" in found.positions:
                yield from zip(block.lines, timestamps(block, found), strict=True)


def _type_name(cell: Any) -> str | None:
    if (cell := cells.present(cell)) is None:
        return None
    return str(cell).casefold().replace("-", "").replace("_", "")


def _drop_empty_cells(messages: list[dict[str, Any]], block: Block, found: Columns) -> None:
    """Null would clear the stored field, which an empty cell does not ask for."""
    for field, position in found.positions.items():
        for message, cell in zip(messages, block.columns[position], strict=True):
            if message[field] is None and not (block.explicit_nulls and cell is None):
                del message[field]


def _checked(
    kind: Kind, messages: list[dict[str, Any]], lines: Sequence[int], reasons: cells.Faults
) -> Rows:
    """Encodes and checks one message at a time."""
    rows = Rows([], [], [], [])
    for position, (line, message) in enumerate(zip(lines, messages, strict=True)):
        try:
            value = orjson.dumps(message)
            reason = reasons.get(position) or fault(kind.model, value)
        except orjson.JSONEncodeError as error:
            reason = f"holds a value that is not text or a number ({error})"
        if reason:
            rows.bad.append(BadRow(line, reason))
        else:
            rows.values.append(value)
            rows.keys.append(message.get(kind.key))
            rows.lines.append(line)
    return rows
