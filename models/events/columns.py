"""Validated messages of the check-ins topic, gathered into pieces of work."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import count, groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.events import admission
from flaneur.models.events.changes import CheckIns, Erasures, Work
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import NOWHERE, to_e7
from flaneur.models.messages.events import CheckIn, Forget
from flaneur.models.units import DAY


class Refusal(NamedTuple):
    """Why the record at `index` cannot be used."""

    index: int  # type: ignore[assignment]
    code: str
    reason: str


Row = dict[str, Any]
"""A valid check-in's fields. A dict costs half of what a `CheckIn` does to make and to free."""
Intake = tuple[list[tuple[Work, int]], list[Refusal]]
"""Pieces of work in order, each with the index that follows its last record; and the refusals."""

_COPIED = [
    itemgetter(name) for name in ("user_id", "poi_id", "lat", "lon", "category", "city", "name")
]
_FILLER = dict.fromkeys(CheckIn.model_fields) | {"timestamp": datetime.fromtimestamp(0, UTC)}


class Columns:
    """One batch, with a row for every record. Those that are not check-ins are also kept aside."""

    def __init__(self) -> None:
        self._seconds: list[float] = []
        self._copied: list[list[Any]] = [[] for _ in _COPIED]
        self._forgets: dict[int, Forget] = {}
        self._refusals: list[Refusal] = []

    def extend(self, messages: Sequence[Row | Forget | Refusal]) -> None:
        rows: Any = messages
        if set(map(type, messages)) != {dict}:
            rows = list(map(self._set_aside, count(len(self._seconds)), messages))
        for column, field in zip(self._copied, _COPIED, strict=True):
            column += map(field, rows)
        stamps = list(map(itemgetter("timestamp"), rows))
        if all(map(attrgetter("tzinfo"), stamps)):
            self._seconds += map(datetime.timestamp, stamps)
        else:
            self._seconds += map(_epoch_second, rows)

    def pieces(self, received_ms: Sequence[int]) -> Intake:
        """Runs of check-ins and of erasures, in their order."""
        size = len(self._seconds)
        runs: list[Sequence[int]] = [range(size)] if size else []
        if self._forgets or self._refusals:
            valid = sorted(set(range(size)).difference(each.index for each in self._refusals))
            runs = [list(run) for _, run in groupby(valid, self._forgets.__contains__)]
        pieces: list[tuple[Work, int]] = []
        for run in runs:
            gather = self._erasures if run[0] in self._forgets else self._checkins
            if work := gather(run, received_ms):
                pieces.append((work, run[-1] + 1))
        if pieces:
            pieces[-1] = (pieces[-1][0], size)
        return pieces, sorted(self._refusals)

    def _set_aside(self, index: int, message: Row | Forget | Refusal) -> Row:
        if isinstance(message, dict):
            return message
        if isinstance(message, Forget):
            self._forgets[index] = message
        else:
            self._refusals.append(message._replace(index=index))
        return _FILLER

    def _erasures(self, run: Sequence[int], received_ms: Sequence[int]) -> Work:
        latest: dict[str, int] = {}
        for index in run:
            if user_id := self._forgets[index].user_id:
                latest[user_id] = max(received_ms[index], latest.get(user_id, 0))
        markers = [marker for index in run if (marker := self._forgets[index].marker)]
        return Erasures(list(latest), list(latest.values()), markers)

    def _checkins(self, run: Sequence[int], received_ms: Sequence[int]) -> Work | None:
        """The run's check-ins, less those whose fields do not make sense together."""
        columns: list[Any] = [self._seconds, received_ms, *self._copied]
        if len(run) < len(self._seconds):
            columns = [list(map(column.__getitem__, run)) for column in columns]
        seconds, received = np.array(columns[0]), np.array(columns[1], np.int64)
        user_id, poi_id, lats, lons, *texts = columns[2:]
        position = to_e7((lats, lons))
        given = position != NOWHERE
        rules = admission.rules(given[0], given[1], seconds, seconds, received / 1000)
        for broken, code, reason in rules:
            if np.count_nonzero(broken):
                indexes = np.array(run)
                self._refusals += [Refusal(i, code, reason) for i in indexes[broken].tolist()]
                rest = indexes[~broken].tolist()
                return self._checkins(rest, received_ms) if rest else None

        users = dict(zip(dict.fromkeys(user_id), count()))
        user = np.fromiter(map(users.__getitem__, user_id), np.int64, len(run))
        time, lat, lon = seconds.astype(np.int64), position[0], position[1]
        return CheckIns(list(users), user, poi_id, time, received, lat, lon, *texts)


def _epoch_second(row: Row) -> float:
    """A time with no offset is on the wall clock at its position, and NaN without one."""
    stamp, lat, lon = row["timestamp"], row["lat"], row["lon"]
    if stamp.tzinfo:
        return stamp.timestamp()
    if lat is None or lon is None:
        return np.nan
    if not 1969 <= stamp.year <= 2105:  # past what the clock covers, and refused either way
        return (stamp.year - 1970) * 366.0 * DAY
    return timezones.from_wall_clock(stamp, lat, lon)
