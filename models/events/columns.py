"""Validated messages of the check-ins topic, gathered into pieces of work."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import count, groupby, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events import admission
from flaneur.models.events.changes import CheckIns, Events, Sent, Work
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import NOWHERE, to_e7
from flaneur.models.messages.events import CheckIn, Event, Forget
from flaneur.models.units import DAY


class Refusal(NamedTuple):
    """Why the record at `index` cannot be used."""

    index: int  # type: ignore[assignment]
    code: str
    reason: str


Row = dict[str, Any]
"""A valid check-in's fields. A dict costs half of what a `CheckIn` does to make and to free."""
Parsed = Row | Event | Refusal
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
        self._others: dict[int, Any] = {}
        self._refusals: list[Refusal] = []

    def extend(self, messages: Sequence[Parsed]) -> None:
        rows: Any = messages
        if (kinds := set(map(type, messages))).isdisjoint((dict, Refusal)):
            self._others.update(zip(count(len(self._seconds)), messages))
            for column in (self._seconds, *self._copied):
                column.extend(repeat(0, len(messages)))
            return
        if kinds != {dict}:
            rows = list(map(self._set_aside, count(len(self._seconds)), messages))
        for column, field in zip(self._copied, _COPIED, strict=True):
            column += map(field, rows)
        self._add_seconds(list(map(itemgetter("timestamp"), rows)))

    def extend_by_column(self, checkins: Mapping[str, list[Any]]) -> None:
        """Add valid check-ins that come as a list for each field. Times may be epoch seconds."""
        for column, field in zip(self._copied, _COPIED, strict=True):
            column += field(checkins)
        if type((stamps := checkins["timestamp"])[0]) is int:
            self._seconds += stamps
        else:
            self._add_seconds(stamps)

    def _add_seconds(self, stamps: list[datetime]) -> None:
        if all(map(attrgetter("tzinfo"), stamps)):
            self._seconds += map(datetime.timestamp, stamps)
        else:
            lats, lons = (column[len(self._seconds) :] for column in self._copied[2:4])
            self._seconds += map(_epoch_second, stamps, lats, lons)

    def pieces(self, received_ms: Sequence[int]) -> Intake:
        """Runs of forgets, and of whatever lies between them, in their order."""
        size = len(self._seconds)
        runs: list[Sequence[int]] = [range(size)] if size else []
        forgets = {
            index: each.marker is None
            for index, each in self._others.items()
            if type(each) is Forget
        }
        if forgets or self._refusals:
            valid = sorted(set(range(size)).difference(each.index for each in self._refusals))
            runs = [list(run) for _, run in groupby(valid, forgets.get)]
        pieces: list[tuple[Work, int]] = []
        for run in runs:
            if work := self._work(run, received_ms):
                pieces.append((work, run[-1] + 1))
        if pieces:
            pieces[-1] = (pieces[-1][0], size)
        return pieces, sorted(self._refusals)

    def _set_aside(self, index: int, message: Parsed) -> Row:
        if type(message) is dict:
            return message
        if isinstance(message, Refusal):
            self._refusals.append(message._replace(index=index))
        else:
            self._others[index] = message
        return _FILLER

    def _work(self, run: Sequence[int], received_ms: Sequence[int]) -> Work | None:
        if not self._others:
            return self._checkins(run, received_ms)
        checkins = self._checkins([i for i in run if i not in self._others], received_ms)
        events = self._events([i for i in run if i in self._others], received_ms)
        if not events:
            return checkins
        by_type, user_ids = defaultdict(list), list(checkins.user_ids if checkins else ())
        for event in events:
            by_type[event.message.type].append(event)
            user_ids.append(event.message.user_id)
        user_ids += (event.message.into for event in by_type.get("merge", ()))
        return Events(list(filter(None, dict.fromkeys(user_ids))), checkins, dict(by_type))

    def _events(self, run: Sequence[int], received_ms: Sequence[int]) -> list[Sent]:
        """The run's other events, less those whose time cannot be used."""
        messages, received = ([each[i] for i in run] for each in (self._others, received_ms))
        if not run or type(messages[0]) is Forget:
            return list(map(Sent, messages, repeat(0), received))
        stamps = map(attrgetter("timestamp"), messages)
        seconds = np.array([each.timestamp() if each.tzinfo else np.nan for each in stamps])
        rest = self._refuse(run, np.zeros((2, len(run))), seconds, np.array(received))
        if len(rest) < len(run):
            return self._events(rest, received_ms)
        return list(map(Sent, messages, seconds.astype(np.int64).tolist(), received))

    def _checkins(self, run: Sequence[int], received_ms: Sequence[int]) -> CheckIns | None:
        """The run's check-ins, less those whose fields do not make sense together."""
        if not run:
            return None
        columns: list[Any] = [self._seconds, received_ms, *self._copied]
        if len(run) < len(self._seconds):
            columns = [list(map(column.__getitem__, run)) for column in columns]
        seconds, received = np.array(columns[0]), np.array(columns[1], np.int64)
        user_id, poi_id, lats, lons, *texts = columns[2:]
        position = to_e7((lats, lons))
        if len(rest := self._refuse(run, position != NOWHERE, seconds, received)) < len(run):
            return self._checkins(rest, received_ms)
        # 0,0 is what a device with no fix reports.
        position[:, ~position.any(axis=0)] = NOWHERE

        users = dict(zip(dict.fromkeys(user_id), count()))
        user = np.fromiter(map(users.__getitem__, user_id), np.int64, len(run))
        time, lat, lon = seconds.astype(np.int64), position[0], position[1]
        return CheckIns(list(users), user, poi_id, time, received, lat, lon, *texts)

    def _refuse(
        self, run: Sequence[int], given: Array, seconds: Array, received_ms: Array
    ) -> Sequence[int]:
        """Refuse the records that break the first rule that any does, and return the others."""
        rules = admission.rules(given[0], given[1], seconds, seconds, received_ms / 1000)
        for broken, code, reason in rules:
            if np.count_nonzero(broken):
                indexes = np.array(run)
                self._refusals += [Refusal(i, code, reason) for i in indexes[broken].tolist()]
                return indexes[~broken].tolist()
        return run


def _epoch_second(stamp: datetime, lat: float | None, lon: float | None) -> float:
    """A time with no offset is on the wall clock at its position, and NaN without one."""
    if stamp.tzinfo:
        return stamp.timestamp()
    if lat is None or lon is None or lat == lon == 0:
        return np.nan
    if not 1969 <= stamp.year <= 2105:  # past what the clock covers, and refused either way
        return (stamp.year - 1970) * 366.0 * DAY
    return timezones.from_wall_clock(stamp, lat, lon)
