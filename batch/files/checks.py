"""Holds a file's messages to the rules that the workers apply."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from flaneur.batch.files.kinds import CHECKINS, Kind
from flaneur.models.admission import objection
from flaneur.models.messages import CheckIn, Message, explain


def fault(model: type[Message], value: bytes) -> str | None:
    """What is wrong with one message, if anything."""
    try:
        message = model.model_validate_json(value)
    except ValidationError as error:
        return explain(error)
    return objection(message, time.time()) if isinstance(message, CheckIn) else None


def surely_valid(kind: Kind, fields: Mapping[str, Sequence[Any]]) -> bool:
    """Checks whole columns, at a third of the cost of `fault`. False only means "ask `fault`"."""
    if kind is not CHECKINS or any(None in fields.get(name, ()) for name in ("lat", "lon")):
        return False
    try:
        parsed = {name: _column(name).validate_python(values) for name, values in fields.items()}
        moments: list[datetime] = parsed["timestamp"]
        if len({moment.tzinfo is None for moment in moments}) != 1:
            return False
        # Every row has a position or none has, so rows differ only in how early or late they are.
        first = {name: values[0] for name, values in parsed.items()}
        extremes = [CheckIn(**first | {"timestamp": end(moments)}) for end in (min, max)]
    except ValidationError:
        return False
    return not any(objection(checkin, time.time()) for checkin in extremes)


@cache
def _column(name: str) -> TypeAdapter[list[Any]]:
    field: Any = CheckIn.model_fields[name].rebuild_annotation()
    return TypeAdapter(list[field])
