"""Numbers for things, and the usual spelling of each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from flaneur.models.compute.jit import Array

Key = TypeVar("Key", bound=Hashable)


class Numbering(dict[Key, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Key) -> int:
        number = self[key] = len(self)
        return number

    def of(self, keys: Iterable[Key]) -> Array:
        return np.fromiter(map(self.__getitem__, keys), np.int32)


class Spellings(Generic[Key]):
    """How many places spell each thing each way."""

    def __init__(self) -> None:
        self.uses: defaultdict[Key, Counter[str]] = defaultdict(Counter)
        self._usual: dict[Key, str] = {}

    def count(self, key: Key, spelling: str, places: int) -> bool:
        """Returns whether this may have changed the usual spelling."""
        uses = self.uses[key]
        uses[spelling] += places
        if places > 0 and self._usual.get(key) == spelling:
            return False
        if not uses[spelling]:
            del uses[spelling]
        if not uses:
            del self.uses[key]
        return self._usual.pop(key, None) is not None

    def total(self, key: Key) -> int:
        return self.uses[key].total() if key in self.uses else 0

    def usual(self, key: Key) -> str | None:
        if key not in self._usual and (uses := self.uses.get(key)):
            self._usual[key] = min(uses, key=lambda spelling: (-uses[spelling], spelling))
        return self._usual.get(key)
