"""The export folder: CSV that is safe in a spreadsheet, and reads back exactly."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal

import orjson
from pydantic import BaseModel, ValidationError

from flaneur.batch.files.cells import escape
from flaneur.batch.files.columns import EXPORT_MARK
from flaneur.batch.files.kinds import CHECKINS, PLACES, Kind
from flaneur.batch.files.options import FileError, ReadOptions
from flaneur.batch.files.reader import Batch, read_batches
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.events import event_type

MANIFEST = "manifest.json"
CONFIG = "config.json"
Messages = Iterable[Mapping[str, Any]]


class Manifest(BaseModel):
    """How many messages an export holds. It is written last, so it also proves the export whole."""

    version: Literal[1, 2] = 2
    checkins: int
    events: int = 0
    """Those that are not check-ins."""
    places: int
    erasures: int


class Config(BaseModel):
    """The model settings that were chosen, and the scenarios, each by name."""

    settings: dict[str, Any] = {}
    scenarios: dict[str, dict[str, Any]] = {}


def write_export(
    folder: Path,
    events: Messages,
    places: Messages,
    erasures: Messages,
    config: Config | None = None,
) -> Manifest:
    """Streams the messages into a new or empty folder, in the order of the arguments."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileError(f"{folder} is not empty; export to a new folder")
        checkins, others = _write_events(folder, events)
        manifest = Manifest(
            checkins=checkins,
            events=others,
            places=_write_table(folder / "places.csv", PLACES, places),
            erasures=_write_lines(folder / "erasures.jsonl", erasures),
        )
        _write_lines(folder / CONFIG, [(config or Config()).model_dump()])
        _write_lines(folder / MANIFEST, [manifest.model_dump()])
    except OSError as error:
        if error.errno is None:  # Raised by whatever supplies the messages.
            raise
        raise FileError(f"{folder}: {error.strerror}") from error
    return manifest


def is_export(path: Path) -> bool:
    """Whether a folder is an export, finished or not, rather than the parts of one table."""
    if (path / MANIFEST).is_file() or (path / "erasures.jsonl").is_file():
        return True
    if not (path / "checkins.csv").is_file():
        return False
    with (path / "checkins.csv").open("rb") as table:
        header = table.readline(4096)
    return not header or EXPORT_MARK.encode() in header


def read_config(folder: Path) -> Config:
    """Empty for an export that has none."""
    _read_manifest(folder)
    try:
        return Config.model_validate_json((folder / CONFIG).read_bytes())
    except FileNotFoundError:
        return Config()
    except ValidationError:
        raise FileError(f"{folder / CONFIG} does not hold settings and scenarios") from None


def read_export(folder: Path) -> Iterator[Batch]:
    """An export's messages. Erasures come first, so that they guard against what follows."""
    manifest = _read_manifest(folder)
    # A place's attributes may be longer than the csv module allows a cell to be.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    files = [
        (folder / "erasures.jsonl", CHECKINS, manifest.erasures),
        (folder / "places.csv", PLACES, manifest.places),
        (folder / "checkins.csv", CHECKINS, manifest.checkins),
        (folder / "events.jsonl", CHECKINS, manifest.events),
    ]
    for path, _, count in files:
        if count and not path.is_file():
            raise FileError(f"{path} is missing from the export")
    for path, kind, count in files:
        rows = 0
        for batch in read_batches(path, ReadOptions(float_ids="text"), [kind]) if count else ():
            rows += len(batch.values) + len(batch.bad)
            yield batch
        if rows != count:
            raise FileError(f"{path} has {rows:,} rows, but {MANIFEST} says {count:,}")


def _read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        raise FileError(
            f"{folder} is not a finished export: its {MANIFEST} is missing, unreadable, "
            "or from a later release"
        ) from None


@contextmanager
def _created(path: Path) -> Iterator[IO[str]]:
    """A new file that only its owner can read, since it tells where people have been."""
    path.touch(mode=0o600, exist_ok=False)
    with path.open("w", encoding="utf-8", newline="") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _write_events(folder: Path, events: Messages) -> tuple[int, int]:
    """Check-ins go to a table, and the other events to JSON Lines. Gives the number of each."""
    others = 0

    def checkins(file: IO[str]) -> Iterator[Mapping[str, Any]]:
        nonlocal others
        for event in events:
            if event_type(event.get("type")) == "checkin":
                yield event
            else:
                file.write(_line(event))
                others += 1

    with _created(folder / "events.jsonl") as file:
        return _write_table(folder / "checkins.csv", CHECKINS, checkins(file)), others


def _write_table(path: Path, kind: Kind, messages: Messages) -> int:
    count = 0
    with _created(path) as file:
        writer = csv.writer(file)
        writer.writerow([*kind.names, EXPORT_MARK])
        for message in messages:
            writer.writerow([*(_cell(field, message.get(field)) for field in kind.names), 1])
            count += 1
    return count


def _write_lines(path: Path, messages: Messages) -> int:
    count = 0
    with _created(path) as file:
        for message in messages:
            file.write(_line(message))
            count += 1
    return count


def _line(message: Mapping[str, Any]) -> str:
    return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE).decode()


def _cell(field: str, value: Any) -> Any:
    if field == "timestamp":
        moment = datetime.fromtimestamp(value, UTC) if isinstance(value, int | float) else value
        return moment.isoformat() if isinstance(moment, datetime) else moment
    if isinstance(value, list | tuple):
        return escape(value[0]) if len(value) == 1 else orjson.dumps(value).decode()
    if isinstance(value, dict):
        return orjson.dumps(value).decode()
    if isinstance(value, bool):
        return "true" if value else "false"
    return escape(value) if isinstance(value, str) else value
