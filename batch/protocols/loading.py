"""Reads a file of check-ins or visit counts as the batch models' `Visits`."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from time import time_ns
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from flaneur.batch.files.kinds import CHECKINS, COUNTS, VisitCount
from flaneur.batch.files.options import BadRow, FileError, ReadOptions
from flaneur.batch.files.reader import OnBad, label, read_batches, read_friends
from flaneur.models.events.changes import CheckIns
from flaneur.models.events.intake import read_checkins
from flaneur.models.geo import gazetteer, timezones
from flaneur.models.geo.distance import NOWHERE, to_e7
from flaneur.models.papers.data import DAYS, Places, Visits
from flaneur.models.places.categories import SEPARATOR, Categories, key_of
from flaneur.models.places.fields import tidy
from flaneur.models.places.naming import Numbering
from flaneur.models.settings import ModelSettings
from flaneur.models.taxonomy.tree import GROUPS, ROOTS
from flaneur.models.units import DAY

_THURSDAY = 3  # the epoch's day of the week
_UNTIMED = -1
Level = Literal["category", "group", "root"]


class _Row(NamedTuple):
    user_id: str
    poi_id: str
    time: int
    visits: int
    position: list[int]
    category: str | list[str] | None


def load_visits(
    path: str | Path,
    on_bad: OnBad,
    reading: ReadOptions | None = None,
    friends: str | Path | None = None,
    level: Level = "category",
) -> Visits:
    """The file's visits to located places, less repeated check-ins.

    Each field of a place comes from the earliest row that has it. `level` is the level of the
    category tree whose names the places get.
    """
    rows = sorted(_read(path, reading, on_bad), key=lambda row: row.time)
    positions = {row.poi_id: row.position for row in reversed(rows) if NOWHERE not in row.position}
    categories = {row.poi_id: text for row in reversed(rows) if (text := tidy(row.category))}
    rows = [row for row in rows if row.poi_id in positions]
    if not rows:
        raise FileError(f"{label(path)}: no visit is to a place with a lat and lon")
    user_ids, poi_ids, times, counts, *_ = zip(*rows, strict=True)
    users, numbers = Numbering[str](), Numbering[str]()
    user, place, count = users.of(user_ids), numbers.of(poi_ids), np.array(counts, np.int64)
    places = _places(
        [positions[poi_id] for poi_id in numbers], _names([*map(categories.get, numbers)], level)
    )
    circle = None if friends is None else _friends(friends, users)
    if times[0] == _UNTIMED:
        return Visits(len(users), places, user, place, count, None, circle)
    user, place, time = map(np.copy, np.unique([user, place, times], axis=1))
    local = timezones.local_seconds(timezones.zones_of(places.lat, places.lon)[place], time)
    day = (local // DAY + _THURSDAY) % DAYS
    return Visits(len(users), places, user, place, np.ones_like(user), day, circle)


def _read(path: str | Path, reading: ReadOptions | None, on_bad: OnBad) -> Iterator[_Row]:
    for batch in read_batches(path, reading, [CHECKINS, COUNTS]):
        bad = batch.bad
        if batch.kind is COUNTS:
            rows = list(map(VisitCount.model_validate_json, batch.values))
            lat, lon = (to_e7([getattr(r, name) for r in rows]).tolist() for name in ("lat", "lon"))
            for r, *at in zip(rows, lat, lon, strict=True):
                yield _Row(r.user_id, r.poi_id, _UNTIMED, r.count, at, r.category)
        else:
            pieces, refusals = read_checkins(batch.values, [time_ns() // 10**6] * len(batch.values))
            bad += (BadRow(batch.lines[refusal.index], refusal.reason) for refusal in refusals)
            for work, end in pieces:
                if isinstance(work, CheckIns):
                    yield from _checkins(work)
                else:
                    bad.append(
                        BadRow(batch.lines[end - 1], "only `publish` takes a forget message")
                    )
        for row in sorted(bad):
            on_bad(row)


def _checkins(work: CheckIns) -> Iterator[_Row]:
    user_ids = (work.user_ids[user] for user in work.user.tolist())
    positions = np.column_stack([work.lat, work.lon]).tolist()
    return map(_Row, user_ids, work.poi_id, work.time.tolist(), repeat(1), positions, work.category)


def _names(texts: list[str | None], level: Level) -> list[list[str]]:
    """Each place's distinct categories. One that the tree does not know stays as it is."""
    label_of = Categories(ModelSettings()).label_of

    def raised(name: str) -> str:
        label = label_of(name)
        names = {"category": "", "group": GROUPS[label.group].name, "root": ROOTS[label.root].name}
        return names[level] or key_of(name)

    return [[*dict.fromkeys(map(raised, text.split(SEPARATOR)))] if text else [] for text in texts]


def _places(positions: list[list[int]], names: list[list[str]]) -> Places:
    lat, lon = np.ascontiguousarray(np.transpose(positions), np.int32)
    return Places(
        lat,
        lon,
        city=np.unique(gazetteer.city_of(lat, lon), return_inverse=True)[1],
        starts=np.cumsum([0, *map(len, names)], dtype=np.int32),
        category=Numbering[str]().of(name for some in names for name in some),
    )


def _friends(path: str | Path, users: dict[str, int]) -> csr_array:
    """Friendship goes both ways, whichever way the file lists it."""
    named = ((pair.user_id, pair.friend_id) for pair in read_friends(path))
    pairs = [(users[a], users[b]) for a, b in named if a != b and a in users and b in users]
    if not pairs:
        raise FileError(f"{label(path)}: no friendship joins two users who have visits")
    listed = csr_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(users),) * 2)
    return (listed + listed.T).sign()
