"""Markers that keep an erased user's earlier check-ins out, without holding their id."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import CheckIns


class ErasureMarkers:
    """For each keyed hash of an id: until when check-ins stay out, by date and by arrival.

    A namespace hashes with its own key, and keeps the keys of markers imported from others.
    """

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._by_key: dict[str, dict[str, tuple[int, int]]] = {}

    def marker(self, user_id: str, until: int, received_ms: int) -> list[Any]:
        return [self._key.hex(), _digest(self._key, user_id), until, received_ms]

    def add(self, markers: list[list[Any]]) -> None:
        for key, digest, until, received_ms in markers:
            known = self._by_key.setdefault(key, {})
            was = known.get(digest, (0, 0))
            known[digest] = max(until, was[0]), max(received_ms, was[1])

    def bars(self, checkins: CheckIns) -> Array:
        """Marks the check-ins that are dated, or were received, before their user was erased."""
        barred = np.zeros(len(checkins.time), np.bool_)
        for key, known in self._by_key.items():
            digests = map(partial(_digest, bytes.fromhex(key)), checkins.user_ids)
            found = list(map(known.get, digests))
            if any(found):
                until, received_ms = np.array([each or (-1, -1) for each in found])[checkins.user].T
                barred |= (checkins.time <= until) | (checkins.received_ms < received_ms)
        return barred

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __iter__(self) -> Iterator[list[Any]]:
        for key, known in self._by_key.items():
            for digest, limits in known.items():
                yield [key, digest, *limits]


def _digest(key: bytes, user_id: str) -> str:
    return hashlib.blake2s(user_id.encode(), key=key, digest_size=16).hexdigest()
