"""Markers that keep an erased user's earlier events out, without holding their id."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import CheckIns


class Erasure(NamedTuple):
    """Which of an id's events stay out. See `Marker`, which is how an export holds it."""

    until: int
    received_ms: int
    """When the request was received, or 0 if that was in another namespace."""
    ahead: tuple[int, ...] = ()
    merged_ms: int | None = None

    @property
    def moment_ms(self) -> int:
        """What happened before this came before the erasure."""
        return max(self.received_ms, 1000 * self.until)

    def covers(self, second: int) -> bool:
        return second <= self.until or second in self.ahead

    def bars(self, second: int, received_ms: int) -> bool:
        return received_ms < self.received_ms or self.covers(second)

    def joined(self, other: "Erasure") -> "Erasure":
        until = max(self.until, other.until)
        ahead = sorted(second for second in {*self.ahead, *other.ahead} if second > until)
        merged = [ms for ms in (self.merged_ms, other.merged_ms) if ms is not None]
        received_ms = max(self.received_ms, other.received_ms)
        return Erasure(until, received_ms, tuple(ahead), min(merged, default=None))


class ErasureMarkers:
    """An `Erasure` for each keyed hash of an id. A marker is `[key, digest, *erasure]`.

    A namespace hashes with its own key, and keeps the keys of markers imported from others.
    """

    def __init__(self, key: bytes) -> None:
        self.key = key
        self._by_key: dict[str, dict[str, Erasure]] = {}

    def marker(self, user_id: str, *erasure: Any) -> list[Any]:
        return [self.key.hex(), _digest(self.key.hex(), user_id), *erasure]

    def is_news(self, marker: list[Any]) -> bool:
        return self._with(*marker) != self._by_key.get(marker[0], {}).get(marker[1])

    def add(self, markers: Iterable[list[Any]]) -> None:
        for marker in markers:
            self._by_key.setdefault(marker[0], {})[marker[1]] = self._with(*marker)

    def find(self, user_id: str) -> Erasure | None:
        found = [
            erasure
            for key, known in self._by_key.items()
            if (erasure := known.get(_digest(key, user_id)))
        ]
        return reduce(Erasure.joined, found) if found else None

    def bars(self, checkins: CheckIns) -> Array:
        """Marks the check-ins that are dated, or were received, before their user was erased."""
        barred = np.zeros(len(checkins.time), np.bool_)
        erased = {n: found for n, found in enumerate(map(self.find, checkins.user_ids)) if found}
        for row in np.flatnonzero(np.isin(checkins.user, list(erased))) if erased else ():
            user, time, received_ms = checkins.user, checkins.time, checkins.received_ms
            barred[row] = erased[user.item(row)].bars(time.item(row), received_ms.item(row))
        return barred

    def export(self) -> Iterator[dict[str, Any]]:
        """A forget message for each marker."""
        for key, digest, until, _, ahead, merged_ms in self:
            marker = {"key": key, "digest": digest, "until": until}
            marker |= {"ahead": list(ahead)} if ahead else {}
            marker |= {} if merged_ms is None else {"merged_ms": merged_ms}
            yield {"type": "forget", "marker": marker}

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __iter__(self) -> Iterator[list[Any]]:
        for key, known in self._by_key.items():
            for digest, erasure in known.items():
                yield [key, digest, *erasure]

    def _with(self, key: str, digest: str, *fields: Any) -> Erasure:
        erasure = Erasure(*fields)
        return erasure.joined(self._by_key.get(key, {}).get(digest, erasure))


def _digest(key: str, user_id: str) -> str:
    return hashlib.blake2s(user_id.encode(), key=bytes.fromhex(key), digest_size=16).hexdigest()
