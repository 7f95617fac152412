"""Numbers for the small squares of the map in which crowding is counted."""

import math

import numpy as np

from flaneur.models.compute.fast_math import below, mix
from flaneur.models.compute.growth import with_room
from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo.distance import KM_PER_E7, RADIANS_PER_E7

SIDES_KM = (0.1, 0.5)
"""A block, and a district."""


class Cells:
    """A hash table in two arrays, since a dict would take 100 MB for a million places."""

    def __init__(self) -> None:
        self.count = 1
        """Cell 0 stands for none."""
        self._keys = np.zeros(1, np.int64)
        self._slots = np.zeros(0, np.int32)

    def at(self, lat: Array, lon: Array) -> Array:
        """The block and the district of each position."""
        keys = np.empty((len(SIDES_KM), len(lat)), np.int64)
        _name_cells(lat, lon, keys)
        if self.count + keys.size > len(self._keys):
            self._keys = with_room(self._keys, self.count + keys.size)
            self._slots = np.zeros(len(self._keys) * 3 // 2, np.int32)
            _number(self._slots, self._keys, 1, self._keys[1 : self.count].copy())
        self.count = _number(self._slots, self._keys, self.count, keys.reshape(-1))
        return keys


@lean
def _name_cells(lat: Array, lon: Array, keys: Array) -> None:
    for size, km in enumerate(SIDES_KM):
        side = km / KM_PER_E7
        for i in range(len(lat)):
            row = math.floor(lat[i] / side)
            column = math.floor(lon[i] * math.cos((row + 0.5) * side * RADIANS_PER_E7) / side)
            keys[size, i] = ((row << 22) + column) * len(SIDES_KM) + size


@lean
def _number(slots: Array, known: Array, count: int, keys: Array) -> int:
    """Replace each key by its number, and return how many numbers are then taken."""
    for i in range(len(keys)):
        slot = below(mix(keys[i]), len(slots))
        while slots[slot] and known[slots[slot]] != keys[i]:
            slot = (slot + 1) % len(slots)
        if not slots[slot]:
            slots[slot], known[count] = count, keys[i]
            count += 1
        keys[i] = slots[slot]
    return count
