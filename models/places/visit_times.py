"""When each place was visited, with no word of by whom.

Time slots follow a place's local time. If it is located late or moved to another zone, its slots
are counted again from here, so they stay exact without a search through every user's history.
"""

from collections.abc import Iterator

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array

_SHARE = 2**18


class VisitTimes:
    """A multiset of (place, time), at eight bytes an entry."""

    def __init__(self) -> None:
        self._keys = np.zeros(0, np.int64)
        self._size = 0
        self._struck: list[Array] = []
        self._struck_size = 0

    def add(self, visits: Array) -> None:
        end = self._size + len(visits)
        self._keys = with_room(self._keys, end)
        self._keys[self._size : end] = visit_keys(visits)
        self._size = end

    def remove(self, visits: Array) -> None:
        self._struck.append(visit_keys(visits))
        self._struck_size += len(visits)
        if self._struck_size > self._size // 8:
            self._settle()

    def save(self) -> Array:
        """The steps from each entry to the next in order, which compress well."""
        self._settle()
        keys = self._keys[: self._size]
        keys.sort()
        steps = keys.copy()
        steps[1:] -= keys[:-1]
        return steps

    @classmethod
    def load(cls, steps: Array) -> "VisitTimes":
        visit_times = cls()
        visit_times._keys, visit_times._size = np.cumsum(steps), len(steps)
        return visit_times

    def visits_to(self, places: Array, place_count: int) -> Iterator[tuple[Array, Array]]:
        """The places and times of all visits to these places, a share at a time."""
        self._settle()
        wanted = np.zeros(place_count, np.bool_)
        wanted[places] = True
        for start in range(0, self._size, _SHARE):
            keys = self._keys[start : min(start + _SHARE, self._size)]
            if len(keys := keys[wanted[keys >> 32]]):
                yield (keys >> 32).astype(np.int32), keys & 0xFFFFFFFF

    def _settle(self) -> None:
        if not self._struck:
            return
        keys, struck = np.sort(self._keys[: self._size]), np.sort(np.concatenate(self._struck))
        repeat = np.arange(len(struck)) - np.searchsorted(struck, struck)
        self._keys = np.delete(keys, np.searchsorted(keys, struck) + repeat)
        self._size, self._struck, self._struck_size = len(self._keys), [], 0


def visit_keys(visits: Array) -> Array:
    """Place and time as one number, which identifies a visit among its user's."""
    return visits["place"].astype(np.int64) << 32 | visits["time"]
