"""Holds a file's messages to the rules that the workers apply."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

from pydantic import ValidationError

from flaneur.batch.files.kinds import CHECKINS, Kind
from flaneur.models.events.admission import objection
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import Message, explain
from flaneur.models.messages.events import CheckIn, Event
from flaneur.models.tables.columns import column_adapter


def fault(model: type[Message], value: bytes) -> str | None:
    """What is wrong with one message, if anything."""
    if len(value) > MAX_RECORD_BYTES:
        return f"makes a record of {len(value):,} bytes; the limit is {MAX_RECORD_BYTES:,}"
    try:
        message = model.model_validate_json(value)
    except ValidationError as error:
        return explain(error)
    return objection(message, time.time()) if isinstance(message, Event) else None


def surely_valid(kind: Kind, fields: Mapping[str, Sequence[Any]]) -> bool:
    """Checks whole columns, much faster than `fault`. False means only that it must decide."""
    if kind is not CHECKINS or any(None in fields.get(name, ()) for name in ("lat", "lon")):
        return False
    try:
        parsed = {
            name: column_adapter(CheckIn, name).validate_python(values)
            for name, values in fields.items()
        }
        first = CheckIn(**{name: values[0] for name, values in parsed.items()})
    except ValidationError:
        return False
    # Every row has a position or none has, so the first speaks for all with unremarkable times.
    moments: list[datetime] = parsed["timestamp"]
    days = set(map(datetime.date, moments))
    return (
        objection(first, time.time()) is None
        and (first.lat is not None or all(moment.tzinfo for moment in moments))
        and date(1970, 1, 2) <= min(days)
        and max(days) < datetime.now(UTC).date()
    )
