"""Turns blocks of cells into JSON messages, and holds each to its model."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson

from flaneur.batch.files import cells
from flaneur.batch.files.checks import fault, surely_valid
from flaneur.batch.files.columns import Columns, check_chosen, check_position, match
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.batch.files.source import Block, Chunk
from flaneur.batch.files.times import Times, join_date
from flaneur.models.messages.base import Message
from flaneur.models.messages.events import Forget

MAX_IGNORED_NAMES = 50
FORGET_PREFIX = b'{"type":"forget"'

_IDS = ("user_id", "poi_id", "friend_id")
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_IDS, cells.identifier),
    **dict.fromkeys(("lat", "lon"), cells.degrees),
    **dict.fromkeys(("city", "name"), cells.text),
    **dict.fromkeys(("closed", "private"), cells.flag),
    "count": cells.count,
    "split": cells.split,
}
_TEXTS = (*_IDS, "category", "city", "name")


class Rows(NamedTuple):
    values: list[bytes]
    keys: list[str | None]
    lines: list[int]
    bad: list[BadRow]


class Encoder:
    """Encodes one file, chunk by chunk."""

    def __init__(
        self,
        kinds: Sequence[Kind],
        options: ReadOptions,
        read_again: Callable[[], Iterator[Chunk]] | None,
    ) -> None:
        self.kind = kinds[0]
        self.ignored: dict[str, None] = {}
        self._kinds = kinds
        self._options = options
        self._started = False
        self._times = Times(options, read_again and partial(self._all_timestamps, read_again))
        self._match = lru_cache(256)(lambda header: match(header, [self.kind], options.columns))

    def encode(self, chunk: Chunk) -> Rows:
        """The chunk's valid messages in the order of the file, and its bad rows."""
        parted = [self._take_forgets(block) for block in chunk.blocks]
        blocks = [block for _, block in parted if block.lines or not block.explicit_nulls]
        if blocks and not self._started:
            self._choose_kind(blocks)
        parts = [forgets for forgets, _ in parted if forgets]
        parts += [self._encode_block(block) for block in blocks if block.lines]
        bad = sorted(chain(chunk.bad, *(part.bad for part in parts)))
        if len(parts) == 1:
            return parts[0]._replace(bad=bad)
        rows = sorted(chain(*(zip(p.lines, p.values, p.keys, strict=True) for p in parts)))
        return Rows([r[1] for r in rows], [r[2] for r in rows], [r[0] for r in rows], bad)

    def _choose_kind(self, blocks: list[Block]) -> None:
        """Settles the kind by the commonest header, since any one JSON line may be a bad one."""
        header = max(blocks, key=lambda block: (len(block.lines), len(block.header))).header
        everything = list(dict.fromkeys(name for block in blocks for name in block.header))
        try:
            self.kind = match(header, self._kinds, self._options.columns).kind
        except FileError:
            check_chosen(self._options.columns, self.kind, everything)
            self.kind = match(everything, self._kinds, self._options.columns).kind
        check_chosen(self._options.columns, self.kind, everything)
        if not blocks[0].explicit_nulls:
            check_position(self._match(header))
        self._started = True

    def _take_forgets(self, block: Block) -> tuple[Rows | None, Block]:
        """The block's forget messages, which only JSON Lines can hold, and the rest of it."""
        if not (block.explicit_nulls and "type" in block.header and CHECKINS in self._kinds):
            return None, block
        forgets, rest = {}, []
        for line, *row in zip(block.lines, *block.columns, strict=True):
            record = dict(zip(block.header, row, strict=True))
            if record["type"] == "forget":
                user = record.get("user_id")
                user = str(user) if type(user) is int else user  # The record key is text.
                forgets[line] = {"type": "forget", "user_id": user, "marker": record.get("marker")}
                self._kinds = [CHECKINS]
            else:
                rest.append((line, *row))
        lines, *columns = zip(*rest, strict=True) if rest else [()]
        rows = _checked(Forget, "user_id", list(forgets.values()), list(forgets), {})
        return rows, block._replace(lines=lines, columns=columns)

    def _encode_block(self, block: Block) -> Rows:
        try:
            found = self._match(block.header)
        except FileError as error:
            reason = str(error).partition(" among ")[0]
            return Rows([], [], [], [BadRow(line, reason) for line in block.lines])
        if len(self.ignored) < MAX_IGNORED_NAMES:
            self.ignored |= dict.fromkeys(found.ignored)

        fields = {}
        reasons: cells.Faults = {}
        for field in found.positions:
            faults: cells.Faults = {}
            values = self._values(field, block, found, faults)
            if field in self.kind.required and not all(values):
                faults = {i: "is empty" for i, value in enumerate(values) if value is None} | faults
            reasons = {position: f"{field}: {why}" for position, why in faults.items()} | reasons
            fields[field] = values

        rows = zip(*fields.values(), strict=True)
        messages = list(map(dict, map(zip, repeat(tuple(fields)), rows)))
        key = self.kind.required[0]
        if not reasons and surely_valid(self.kind, fields):
            return Rows(list(map(orjson.dumps, messages)), list(fields[key]), list(block.lines), [])
        if self.kind is PLACES:
            _drop_empty_cells(messages, block, found)
        return _checked(self.kind.model, key, messages, block.lines, reasons)

    def _values(
        self, field: str, block: Block, found: Columns, faults: cells.Faults
    ) -> Sequence[Any]:
        column = block.columns[found.positions[field]]
        if field == "timestamp":
            return self._times.convert(_timestamps(block, found), block.lines, found.utc, faults)
        if found.exported and field in _TEXTS:
            return cells.convert(column, cells.unescape, faults)
        if field in ("lat", "lon"):
            return cells.convert_degrees(column, cells.degrees, faults)
        if field == "category" and (separator := self._options.category_separator):
            return cells.convert(column, partial(cells.categories, separator=separator), faults)
        read = _READERS.get(field, cells.categories)
        if field not in _TEXTS:
            return cells.convert(column, read, faults)
        return (cells.convert_typed if block.typed else cells.convert_texts)(column, read, faults)

    def _all_timestamps(self, read: Callable[[], Iterator[Chunk]]) -> Iterator[tuple[int, Any]]:
        for block in (block for chunk in read() for block in chunk.blocks):
            try:
                found = self._match(block.header)
            except FileError:
                continue  # `encode` reports these lines.
            yield from zip(block.lines, _timestamps(block, found), strict=True)


def _timestamps(block: Block, found: Columns) -> Sequence[Any]:
    times = block.columns[found.positions["timestamp"]]
    return times if found.date is None else join_date(block.columns[found.date], times)


def _drop_empty_cells(places: list[dict[str, Any]], block: Block, found: Columns) -> None:
    """Null would clear the stored field, which an empty cell does not ask for."""
    for field, position in found.positions.items():
        for place, cell in zip(places, block.columns[position], strict=True):
            if place[field] is None and not (block.explicit_nulls and cell is None):
                del place[field]


def _checked(
    model: type[Message],
    key: str,
    messages: list[dict[str, Any]],
    lines: Sequence[int],
    reasons: cells.Faults,
) -> Rows:
    """Encodes and checks one message at a time."""
    rows = Rows([], [], [], [])
    for position, (line, message) in enumerate(zip(lines, messages, strict=True)):
        try:
            value = orjson.dumps(message)
            reason = reasons.get(position) or fault(model, value)
        except orjson.JSONEncodeError as error:
            reason = f"holds a value that is not text or a number ({error})"
        if reason:
            rows.bad.append(BadRow(line, reason))
        else:
            rows.values.append(value)
            rows.keys.append(message[key])
            rows.lines.append(line)
    return rows
