"""How to read a file, and what can go wrong. Light enough for `--help` to import."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Format = Literal["csv", "tsv", "json", "jsonl", "parquet", "tsmc2014", "snap"]
FloatIds = Literal["integer", "text"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class FileError(ValueError):
    """A file that cannot be read. The message names the cause and, if one exists, the cure."""


class BadRow(NamedTuple):
    """A row that was left out. Lines count from 1, as do Parquet's rows and an array's records."""

    line: int
    reason: str


class Notes(Counter[str]):
    """Remarks on how a file was read, each with its number of rows, which takes the place of {}."""

    def lines(self) -> tuple[str, ...]:
        return tuple(remark.replace("{}", f"{count:,}") for remark, count in (+self).items())


@dataclass(frozen=True)
class ReadOptions:
    """What a file does not say about itself."""

    format: Format | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's column for each field whose name is not a usual one. Empty means none.

    A name may be a path into a nested value, such as `after.user_id` or `addresses[0].locality`.
    """
    header: tuple[str, ...] = ()
    """Column names, for a file that has none."""
    encoding: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    """The zone of times with no offset, which are otherwise wall-clock time at the place."""
    category_separator: str | None = None
    float_ids: FloatIds | None = None
    """Whether a column of ids such as `470.0` means `470`, or is to be taken as typed."""
    source: str | None = None
    """The catalogue's name, which each of its places is given."""
