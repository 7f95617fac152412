"""How to read a file, and what can go wrong. Light enough for `--help` to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Format = Literal["csv", "tsv", "jsonl", "parquet", "tsmc2014", "snap"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class FileError(ValueError):
    """A file that cannot be read. The message names the cause and, if one exists, the cure."""


class BadRow(NamedTuple):
    """A row that was left out. Lines count from 1; in Parquet they are row numbers."""

    line: int
    reason: str


@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself."""

    format: Format | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's column for each field whose name is not a usual one. Empty means none."""
    header: tuple[str, ...] = ()
    """Column names, for a file that has none."""
    encoding: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    """The zone of times with no offset, which are otherwise wall-clock time at the place."""
    category_separator: str | None = None
