"""The part of a user's record that holds their events other than visits.

It lies between the centres and the tally, where kernels skip it. In format 1 it is empty.

    when the latest was received (u64) | name \\0 lines \\0 name \\0 lines ...

A line is the JSON array `[second, source, fields...]`, with the second padded so that lines sort by
time as bytes. So an event is added, found or dropped without parsing the others. The source is the
id that the event was sent under, or "" for the record's own. Places go by id, not by number, since
an event may name one that is not known yet.
"""

import struct
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from flaneur.models.algorithms.mgm import CENTRE_WIDTH
from flaneur.models.units import NEVER
from flaneur.models.users import record as h

Row = list[Any]
"""A parsed line: its epoch second, its source, then its fields."""

_PADDING = 10**10
_SIZES = struct.Struct(f"<{4 * h.VECTOR_WORDS}x5i").unpack_from


def span(record: bytes) -> tuple[int, int]:
    """Where in a record its activity starts and ends."""
    vector, centres, fine_centres, tallied, recent = _SIZES(record)
    start = 4 * (h.HEADER + vector + CENTRE_WIDTH * (centres + fine_centres))
    return start, len(record) - 4 * (tallied * h.TALLY_WORDS + recent * h.VISIT_WORDS)


def line_of(second: int, *source_and_fields: Any) -> bytes:
    return orjson.dumps((second + _PADDING, *source_and_fields))


def second_of(line: bytes) -> int:
    return int(line[2:12])


def parse(lines: Iterable[bytes]) -> list[Row]:
    rows = orjson.loads(b"[%b]" % b",".join(lines))
    for row in rows:
        row[0] -= _PADDING
    return rows


class Activity:
    """Named sections, each a set of lines in order. A section is split when it is first used."""

    __slots__ = ("_sections", "changed", "received_ms")

    def __init__(self, record: bytes | None) -> None:
        self._sections: dict[str, bytes | list[bytes]] = {}
        self.changed: set[str] = set()
        self.received_ms = 0
        start, end = span(record or h.BLANK)
        if record and end > start:
            self.received_ms = int.from_bytes(record[start : start + 8], "little")
            parts = record[start + 8 : end].split(b"\0")
            self._sections = {
                name.decode(): text
                for name, text in zip(parts[::2], parts[1::2], strict=False)
                if name
            }

    def __contains__(self, name: str) -> bool:
        return bool(self._sections.get(name))

    @property
    def names(self) -> list[str]:
        return sorted(name for name, section in self._sections.items() if section)

    def lines(self, name: str) -> list[bytes]:
        section = self._sections.get(name, [])
        if isinstance(section, bytes):
            section = self._sections[name] = section.split(b"\n")
        return section

    def rows(self, name: str) -> list[Row]:
        return parse(self.lines(name))

    def rows_at(self, name: str, second: int) -> list[Row]:
        return parse(self.lines(name)[self._at(name, second)]) if name in self else []

    def rows_since(self, name: str, second: int) -> list[Row]:
        return parse(self.lines(name)[self._at(name, second).start :]) if name in self else []

    def latest(self, name: str) -> int:
        return second_of(self.lines(name)[-1]) if name in self else -1

    def oldest(self, name: str) -> int:
        return second_of(self.lines(name)[0]) if name in self else NEVER

    def add(self, name: str, line: bytes) -> bool:
        """Whether the line is new."""
        lines = self._sections[name] = self.lines(name)
        at = bisect_left(lines, line)
        if at < len(lines) and lines[at] == line:
            return False
        lines.insert(at, line)
        self.changed.add(name)
        return True

    def replace(self, name: str, lines: list[bytes]) -> None:
        """`lines` must be in order."""
        if lines != self.lines(name):
            self._sections[name] = lines
            self.changed.add(name)

    def replace_at(self, name: str, second: int, rows: Iterable[Row]) -> None:
        """Put these rows in place of those of one second."""
        lines, at = sorted(line_of(*row) for row in rows), self._at(name, second)
        if lines != (section := self.lines(name))[at]:
            section[at], self._sections[name] = lines, section
            self.changed.add(name)

    def take(self, name: str, wanted: Callable[[Row], bool]) -> list[Row]:
        """Remove some rows, and return them."""
        kept, taken = [], []
        for line, row in zip(self.lines(name), self.rows(name), strict=True):
            if wanted(row):
                taken.append(row)
            else:
                kept.append(line)
        self.replace(name, kept)
        return taken

    def drop_before(self, name: str, second: int) -> None:
        self.replace(name, self.lines(name)[self._at(name, second).start :])

    def encode(self) -> bytes:
        """A whole number of words, or nothing if there are no lines."""
        parts: list[bytes] = []
        for name, section in sorted(self._sections.items()):
            if section:
                parts += (
                    name.encode(),
                    section if isinstance(section, bytes) else b"\n".join(section),
                )
        if not parts:
            return b""
        text = b"\0".join(parts)
        return b"".join((self.received_ms.to_bytes(8, "little"), text, bytes(-len(text) % 4)))

    def _at(self, name: str, second: int) -> slice:
        lines, padded = self.lines(name), second + _PADDING
        return slice(bisect_left(lines, b"[%d" % padded), bisect_left(lines, b"[%d" % (padded + 1)))
