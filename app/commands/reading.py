"""The options and reporting shared by every command that reads a file."""

import functools
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import click

from flaneur.batch.files.options import BadRow, DateOrder, FileError, FloatIds, Format, ReadOptions

MAX_SHOWN_ROWS = 20

FILE = click.Path(exists=True, allow_dash=True)


def printable(text: str) -> str:
    """Text from users, with anything that a terminal would obey spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _columns(_context: click.Context, _option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write FIELD=NAME, such as poi_id=shop")
    return {field.strip(): name.strip() for field, _, name in (p.partition("=") for p in pairs)}


_OPTIONS = [
    click.option(
        "--format",
        type=click.Choice(get_args(Format)),
        help="The file's layout. Only tsmc2014 and snap, which have no header, must be named.",
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        callback=_columns,
        help="Read a field from this column or nested path, or from none if NAME is empty. "
        "Repeatable.",
    ),
    click.option(
        "--header",
        metavar="NAME,NAME,...",
        callback=lambda _c, _o, names: tuple(map(str.strip, names.split(","))) if names else (),
        help="Column names for a file that has none.",
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding.  [default: UTF-8]"),
    click.option(
        "--date-order",
        type=click.Choice(get_args(DateOrder)),
        help="How to read dates such as 03/04/2012.",
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="The zone of times with no offset.  [default: the place's own]",
    ),
    click.option(
        "--category-separator", metavar="TEXT", help="What parts several categories in one cell."
    ),
    click.option(
        "--float-ids",
        type=click.Choice(get_args(FloatIds)),
        help="Whether an id such as 470.0 is the integer 470, or text.",
    ),
]


def with_reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the file options, passes them as `reading`, and shows a FileError as one line."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> Any:
        reading = ReadOptions(**{f.name: kwargs.pop(f.name, None) for f in fields(ReadOptions)})
        try:
            return command(*args, reading=reading, **kwargs)
        except FileError as error:
            raise click.ClickException(printable(str(error))) from error

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), run)


class BadRows:
    """Shows a file's first bad rows on standard error, and counts them all."""

    def __init__(self, path: str | Path, limit: int | None = MAX_SHOWN_ROWS) -> None:
        self.path = path
        self.unit = "line"
        self.count = 0
        self._limit = limit

    def __call__(self, row: BadRow) -> None:
        self.count += 1
        if self._limit is None or self.count <= self._limit:
            # A progress bar replaces sys.stderr, to print such lines above itself.
            where = f"{self.path}: {self.unit} {row.line}"
            click.echo(printable(f"{where}: {row.reason}"), file=sys.stderr)

    def finish(self) -> None:
        """Makes the command fail if there were any. Call it when the good rows are done with."""
        if self.count:
            hidden = self._limit is not None and self.count > self._limit
            raise click.ClickException(
                f"{self.count:,} bad {'row was' if self.count == 1 else 'rows were'} left out"
                + (f"; the first {self._limit} are shown" if hidden else "")
            )
