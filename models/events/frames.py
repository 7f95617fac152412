"""Work from a notebook's data: frames, and dicts that may hold NaN."""

import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, get_args

from pydantic import ValidationError

from flaneur.models.events.columns import Columns, Intake
from flaneur.models.events.intake import arrange
from flaneur.models.messages.events import CheckIn, Event
from flaneur.models.messages.places import Place
from flaneur.models.tables import frames
from flaneur.models.tables.columns import column_adapter


def intakes(given: Any) -> Iterator[tuple[int, Intake]]:
    """The work of each batch of events, with the number of events in the batch."""
    if frames.is_frame(given):
        for fields in frames.slices(given, get_args(Event)):
            size = len(fields["user_id"])
            yield size, _by_column(fields, size) or arrange(frames.rows(fields), _now(size))
        return
    stream = iter(given)
    while batch := list(islice(stream, frames.SLICE_ROWS)):
        intake = arrange(batch, received := _now(len(batch)))
        if refusals := intake[1]:
            for refusal in refusals:
                batch[refusal.index] = frames.without_missing(batch[refusal.index])
            intake = arrange(batch, received)
        yield len(batch), intake


def places(given: Any) -> list[Place]:
    """Catalogue entries. Raises `ValidationError` at the first that is invalid."""
    return list(map(_place, frames.messages(given, [Place])))


def _place(given: Place | Mapping[str, Any]) -> Place:
    try:
        return Place.model_validate(given)
    except ValidationError:
        pass
    return Place.model_validate(frames.without_missing(given))


def _by_column(fields: frames.Fields, size: int) -> Intake | None:
    """None unless every row is a check-in whose fields are each valid."""
    try:
        checked = {
            name: column_adapter(CheckIn, name).validate_python(fields.get(name) or [None] * size)
            for name in CheckIn.model_fields
            if name != "timestamp"
        }
        checked["timestamp"] = _times(fields.get("timestamp") or [None])
    except ValidationError:
        return None
    columns = Columns()
    columns.extend_by_column(checked)
    return columns.pieces(_now(size))


def _times(given: list[Any]) -> list[Any]:
    """Valid times. Epoch seconds stay as they are, and only the first and last need checking."""
    validate = column_adapter(CheckIn, "timestamp").validate_python
    if set(map(type, given)) == {int}:
        ends = [min(given), max(given)]
        if ends[0] > 0 and [moment.timestamp() for moment in validate(ends)] == ends:
            return given
    return validate(given)


def _now(size: int) -> list[int]:
    return [time.time_ns() // 10**6] * size
