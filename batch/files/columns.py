"""Matches a file's header to the fields of a message."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flaneur.batch.files.kinds import CHECKINS, EVENTS, PLACES, Kind
from flaneur.batch.files.options import FileError
from flaneur.models.tables.columns import plain, promises_utc, recognise

EXPORT_MARK = "flaneur_export"
"""A file with this column holds exact text, some of it behind an apostrophe."""


@dataclass(frozen=True)
class Columns:
    """Where each field is in a row."""

    kind: Kind
    positions: dict[str, int]
    date: int | None
    """A column of dates, when the timestamp's column may hold only times of day."""
    utc: bool
    exported: bool
    ignored: tuple[str, ...]


def root_of(path: str) -> str:
    """The column that a path such as `after.user_id` starts in."""
    return re.split(r"[.\[]", path)[0]


def match(header: Sequence[str], kinds: Sequence[Kind], chosen: Mapping[str, str]) -> Columns:
    """The header read as the first of `kinds` that it fits."""
    kind = next((kind for kind in kinds if _fits(header, kind, chosen)), kinds[0])
    positions = recognise(header, kind.names, chosen)
    names = [plain(name) for name in header]
    for field, position in positions.items():
        twins = header.count(header[position]) if field in chosen else names.count(names[position])
        if twins > 1:
            raise FileError(f"two columns are named {header[position]!r}; rename one")

    if missing := [field for field in kind.required if field not in positions]:
        catalogue = PLACES in kinds[1:] and recognise(header, PLACES.names, chosen)
        raise FileError(
            f"no column for {' or '.join(missing)} among {_listed(header)}; "
            f"name it with --column {missing[0]}=NAME"
            + (", or pass --places for a catalogue" if catalogue and len(missing) > 1 else "")
            + (", or pass --column poi_id= to make ids" if kind is PLACES else "")
        )

    date = _date_column(names, positions)
    time_names = [names[i] for i in (positions.get("timestamp"), date) if i is not None]
    used = {*positions.values(), date}
    unnamed = {"", EXPORT_MARK, *(root_of(header[at]) for at in positions.values())}
    return Columns(
        kind,
        positions,
        date,
        utc=any(map(promises_utc, time_names)),
        exported=EXPORT_MARK in header,
        ignored=tuple(
            name for i, name in enumerate(header) if i not in used and name not in unnamed
        ),
    )


def check_chosen(chosen: Mapping[str, str], kind: Kind, header: Sequence[str]) -> None:
    """Refuses a `--column` that would otherwise be dropped in silence."""
    events = EVENTS.values() if kind is CHECKINS else ()
    names = {f: usual for each in (kind, *events) for f, usual in each.names.items()}
    positions = recognise(header, names, chosen)
    for field, column in chosen.items():
        if field not in names:
            raise FileError(
                f"--column: {kind.name} have no {field!r}, only {', '.join(kind.names)}"
            )
        if column and field not in positions:
            raise FileError(f"--column: there is no {column!r} among {_listed(header)}")


def check_position(columns: Columns) -> None:
    """Refuses a table with half a position, rather than each of its rows."""
    if len(missing := {"lat", "lon"} - columns.positions.keys()) == 1:
        [field] = missing
        raise FileError(f"no column for {field}; name it with --column {field}=NAME")


def _fits(header: Sequence[str], kind: Kind, chosen: Mapping[str, str]) -> bool:
    positions = recognise(header, kind.names, chosen)
    # Check-ins with unusual names for user and time must not pass for a catalogue.
    if kind is PLACES and len(positions) < sum(name not in ("", EXPORT_MARK) for name in header):
        return False
    return positions.keys() >= set(kind.required)


def _date_column(names: list[str], positions: dict[str, int]) -> int | None:
    if "timestamp" not in positions or "date" in (time := names[positions["timestamp"]]):
        return None
    twins = [time.replace("time", "date"), *(n for n in CHECKINS.names["timestamp"] if "date" in n)]
    return next((names.index(name) for name in twins if name in names and name != time), None)


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in header[:30] if name)
