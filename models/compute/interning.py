"""Small numbers for values that come and go."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from flaneur.models.compute.growth import with_room

Key = TypeVar("Key", bound=Hashable)


class Interner(Generic[Key]):
    """Numbers each value in use, from 1. A value's last use frees its number for another."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.keys: list[Key | None] = [None]
        self.uses = np.zeros(1, np.int32)
        self._free: list[int] = []

    def __len__(self) -> int:
        """One more than the highest number."""
        return len(self.keys)

    def acquire(self, key: Key) -> tuple[int, bool]:
        """Count one more use of a value. Returns its number, and whether that is new."""
        if is_new := key not in self.numbers:
            if not self._free:
                self._free.append(len(self.keys))
                self.keys.append(None)
                self.uses = with_room(self.uses, len(self.keys))
            self.numbers[key] = self._free.pop()
            self.keys[self.numbers[key]] = key
        number = self.numbers[key]
        self.uses[number] += 1
        return number, is_new

    def release(self, number: int) -> bool:
        """Count one use less. Returns whether it was the last."""
        self.uses[number] -= 1
        if self.uses[number]:
            return False
        del self.numbers[self.keys[number]]  # type: ignore[arg-type]
        self.keys[number] = None
        self._free.append(number)
        return True
