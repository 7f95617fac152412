"""Turns blocks of cells into JSON messages, and holds each to its model."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple

import orjson

from flaneur.batch.files import cells
from flaneur.batch.files.checks import refusals
from flaneur.batch.files.columns import Columns, check_chosen, match
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.batch.files.source import Block, Chunk
from flaneur.batch.files.times import Times, join_date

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
        parts = [self._take_forgets(block) for block in chunk.blocks if "type" in block.header]
        rests = [rest for _, rest in parts] + [b for b in chunk.blocks if "type" not in b.header]
        blocks = [block for block in rests if block.lines or not block.explicit_nulls]
        if blocks and not self._started:
            self._choose_kind(blocks)

        messages: list[dict[str, Any]] = []
        lines: list[int] = []
        bad = list(chunk.bad)
        for forgets, _ in parts:
            lines += forgets
            messages += forgets.values()
        for block in blocks:
            lines += block.lines
            messages += self._messages(block, bad)
        if len(blocks) + len(parts) > 1:
            order = sorted(range(len(lines)), key=lines.__getitem__)
            messages, lines = [messages[i] for i in order], [lines[i] for i in order]

        values = list(map(_dumps, messages))
        keys = list(map(dict.get, messages, repeat(self.kind.required[0])))
        reasons = {lines[i]: reason for i, reason in refusals(self.kind, values)} | dict(bad[::-1])
        if reasons:
            kept = [i for i, line in enumerate(lines) if line not in reasons]
            values, keys = [values[i] for i in kept], [keys[i] for i in kept]
            lines = [lines[i] for i in kept]
        return Rows(values, keys, lines, [BadRow(*row) for row in sorted(reasons.items())])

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
        self._started = True

    def _take_forgets(self, block: Block) -> tuple[dict[int, dict[str, Any]], Block]:
        """Forget messages by line, and the rest of the block. Only JSON Lines can hold them."""
        if not block.explicit_nulls or CHECKINS not in self._kinds:
            return {}, block
        forgets, rest = {}, []
        for line, *row in zip(block.lines, *block.columns, strict=True):
            record = dict(zip(block.header, row, strict=True))
            if record["type"] == "forget":
                user = cells.text(record.get("user_id"))
                forgets[line] = {"type": "forget", "user_id": user, "marker": record.get("marker")}
                self._kinds = [CHECKINS]
            else:
                rest.append((line, *row))
        lines, *columns = zip(*rest, strict=True) if rest else [()]
        return forgets, block._replace(lines=lines, columns=columns)

    def _messages(self, block: Block, bad: list[BadRow]) -> list[dict[str, Any]]:
        try:
            found = self._match(block.header)
        except FileError as error:
            bad += (BadRow(line, str(error).partition(" among ")[0]) for line in block.lines)
            return [{}] * len(block.lines)
        if len(self.ignored) < MAX_IGNORED_NAMES:
            self.ignored |= dict.fromkeys(found.ignored)

        fields = {}
        for field in found.positions:
            faults: cells.Faults = {}
            values = self._values(field, block, found, faults)
            bad += (BadRow(block.lines[i], f"{field}: {why}") for i, why in faults.items())
            if field in self.kind.required and None in values:
                empty = (block.lines[i] for i, value in enumerate(values) if value is None)
                bad += (BadRow(line, f"{field}: is empty") for line in empty)
            fields[field] = values
        messages = list(map(dict, map(zip, repeat(tuple(fields)), zip(*fields.values()))))  # noqa: B905
        if self.kind is PLACES:
            # Null would clear the stored field, which an empty cell does not ask for.
            for field, position in found.positions.items():
                for message, cell in zip(messages, block.columns[position], strict=True):
                    if message[field] is None and not (block.explicit_nulls and cell is None):
                        del message[field]
        return messages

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
        return (cells.convert_texts if field in _TEXTS else cells.convert)(column, read, faults)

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


# A cell of a type that JSON lacks becomes an object, which the model then refuses by name.
_dumps = partial(orjson.dumps, default=lambda _value: {})
