"""Raw records in, validated work out. Whatever is refused comes back with its reason."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from flaneur.models import clock
from flaneur.models.changes import CheckIns, Edits, Erasures, Work
from flaneur.models.geo import NOWHERE, to_e7
from flaneur.models.jit import Array
from flaneur.models.messages import (
    MAX_RECORD_BYTES,
    CheckIn,
    Failure,
    Forget,
    Id,
    Place,
    Problem,
    Query,
    explain,
)
from flaneur.models.state import DAY

Parsed = TypeVar("Parsed", bound=BaseModel)


class Refusal(NamedTuple):
    """Why the record at `index` cannot be used."""

    index: int  # type: ignore[assignment]
    code: str
    reason: str


class _Addressed(BaseModel):
    request_id: Id


class _Typed(BaseModel):
    type: Any = None


def read_checkins(
    values: Sequence[bytes | None], received_ms: Sequence[int]
) -> tuple[list[tuple[Work, int]], list[Refusal]]:
    """Records of the check-ins topic as pieces of work, each with the index that follows it."""
    parsed: Sequence[CheckIn | Forget | Refusal] | None = _all_checkins(values)
    if parsed is None:
        parsed = [_checkin_or_forget(index, value) for index, value in enumerate(values)]
    return arrange(parsed, received_ms)


def arrange(
    parsed: Sequence[CheckIn | Forget | Refusal], received_ms: Sequence[int]
) -> tuple[list[tuple[Work, int]], list[Refusal]]:
    """Runs of check-ins and of erasures, in their order."""
    received = np.asarray(received_ms, np.int64)
    runs: list[tuple[type, Sequence[int]]] = [(CheckIn, range(len(parsed)))]
    refusals = []
    if set(map(type, parsed)) != {CheckIn}:
        refusals = [each for each in parsed if isinstance(each, Refusal)]
        valid = (i for i, each in enumerate(parsed) if not isinstance(each, Refusal))
        runs = [(kind, list(run)) for kind, run in groupby(valid, lambda i: type(parsed[i]))]

    pieces: list[tuple[Work, int]] = []
    for kind, run in runs:
        messages: Any = parsed if len(run) == len(parsed) else [parsed[i] for i in run]
        indexes = np.arange(len(run)) if len(run) == len(parsed) else np.array(run)
        work: Work | None
        if kind is Forget:
            work = _erasures(messages, received[indexes].tolist())
        else:
            work = _columns(messages, indexes, received[indexes], refusals)
        if work:
            pieces.append((work, run[-1] + 1))
    if pieces:
        pieces[-1] = (pieces[-1][0], len(parsed))
    return pieces, sorted(refusals)


def read_places(values: Sequence[bytes | None]) -> tuple[list[tuple[Work, int]], list[Refusal]]:
    """Records of the places topic, in the same form as `read_checkins` gives."""
    parsed = [_parse(Place, index, value) for index, value in enumerate(values)]
    places = [each for each in parsed if isinstance(each, Place)]
    refusals = [each for each in parsed if isinstance(each, Refusal)]
    return [(Edits(places), len(values))] if places else [], refusals


def read_query(value: bytes | None) -> Query | Failure | Refusal:
    """A query, the error to reply with, or a refusal when there is nobody to reply to."""
    query = _parse(Query, 0, value)
    if isinstance(query, Query):
        return query if query.request_id else Refusal(0, "invalid", "request_id: Field required")
    addressed = _parse(_Addressed, 0, value, limit=None)
    if isinstance(addressed, Refusal):
        return query if query.code == "too_large" else addressed
    problem = Problem(code="invalid_query", message=query.reason)
    return Failure(request_id=addressed.request_id, error=problem)


def _all_checkins(values: Sequence[Any]) -> list[CheckIn] | None:
    """The usual case at full speed: None unless every record is a valid check-in."""
    if not all(values) or max(map(len, values), default=0) > MAX_RECORD_BYTES:
        return None
    if b'"type"' in b"".join(values):
        return None
    try:
        return list(map(CheckIn.__pydantic_validator__.validate_json, values))
    except ValidationError:
        return None


def _checkin_or_forget(index: int, value: bytes | None) -> CheckIn | Forget | Refusal:
    checkin = _parse(CheckIn, index, value)
    if isinstance(checkin, CheckIn) and b"forget" not in (value or b""):
        return checkin
    typed = _parse(_Typed, index, value)
    if isinstance(typed, _Typed) and typed.type == "forget":
        return _parse(Forget, index, value)
    return checkin


def _parse(
    model: type[Parsed], index: int, value: bytes | None, limit: int | None = MAX_RECORD_BYTES
) -> Parsed | Refusal:
    if value is None:
        return Refusal(index, "tombstone", "the record has no value")
    if limit and len(value) > limit:
        return Refusal(
            index, "too_large", f"the record has {len(value)} bytes; the limit is {limit}"
        )
    try:
        return model.__pydantic_validator__.validate_json(value)
    except ValidationError as error:
        if error.errors()[0]["type"] != "json_invalid":
            return Refusal(index, "invalid", explain(error))
        reason = explain(error)
    try:
        value.decode()
    except UnicodeDecodeError as error:
        return Refusal(index, "invalid_utf8", f"byte {error.start} is not valid UTF-8")
    return Refusal(index, "invalid_json", reason)


def _erasures(messages: Sequence[Forget], received_ms: list[int]) -> Erasures:
    latest: dict[str, int] = {}
    for message, received in zip(messages, received_ms, strict=True):
        if message.user_id:
            latest[message.user_id] = max(received, latest.get(message.user_id, 0))
    markers = [message.marker for message in messages if message.marker]
    return Erasures(list(latest), list(latest.values()), markers)


_COLUMNS = ("user_id", "poi_id", "timestamp", "lat", "lon", "category", "city", "name")


def _columns(
    messages: Sequence[CheckIn], indexes: Array, received_ms: Array, refusals: list[Refusal]
) -> CheckIns | None:
    """Check-ins as columns, less those whose fields do not make sense together."""
    fields = list(map(vars, messages))
    user_id, poi_id, stamps, lats, lons, category, city, name = (
        list(map(itemgetter(column), fields)) for column in _COLUMNS
    )
    lat, lon = to_e7(lats), to_e7(lons)
    seconds = np.array(
        [
            stamp.timestamp() if stamp.tzinfo else _wall_clock(stamp, lats[i], lons[i])
            for i, stamp in enumerate(stamps)
        ]
    )
    faults = (
        ((lat == NOWHERE) != (lon == NOWHERE), "invalid", "lat and lon must be given together"),
        (np.isnan(seconds), "invalid", "timestamp: a time with no UTC offset needs lat and lon"),
        (seconds < 0, "invalid", "timestamp: must not be before 1970"),
        (seconds > received_ms / 1000 + DAY, "future", "timestamp: more than a day in the future"),
    )
    for faulty, code, reason in faults:
        if faulty.any():
            refusals += [Refusal(index, code, reason) for index in indexes[faulty].tolist()]
            rest = np.flatnonzero(~faulty)
            if not len(rest):
                return None
            return _columns([messages[i] for i in rest], indexes[rest], received_ms[rest], refusals)

    users = {user: number for number, user in enumerate(dict.fromkeys(user_id))}
    user = np.fromiter(map(users.__getitem__, user_id), np.int32, len(user_id))
    time = seconds.astype(np.int64)
    return CheckIns(list(users), user, poi_id, time, received_ms, lat, lon, category, city, name)


def _wall_clock(stamp: datetime, lat: float | None, lon: float | None) -> float:
    if lat is None or lon is None:
        return np.nan
    if not 1970 <= stamp.year <= 2105:  # past what the clock covers, and refused either way
        return (stamp.year - 1970) * 366.0 * DAY
    return clock.from_wall_clock(stamp, lat, lon)
