"""Places' attributes, kept once for each distinct object and read by its number.

Number 0 is no attributes. A term is one name with one value, so a list makes a term of each text.
The arrays that the methods return are cached and shared: do not write to them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from operator import call
from typing import Any

import numpy as np
import orjson

from flaneur.models.compute.growth import with_room
from flaneur.models.compute.interning import Interner
from flaneur.models.compute.jit import Array
from flaneur.models.places.name_search import normalised

_CACHED = 32
"""How many results are kept, over all the methods."""
_Term = tuple[str, bool, Any]
"""A name, whether the value is a boolean (since `True == 1`), and the value."""
_TERM = np.dtype([("name", "<i4"), ("number", "<f8")])


def _terms(name: str, value: Any) -> Iterator[_Term]:
    for each in value if isinstance(value, list | tuple) else [value]:
        yield name, isinstance(each, bool), normalised(each) if isinstance(each, str) else each


class Attributes:
    """Each object's terms lie side by side in one pool, which a query scans with numpy."""

    def __init__(self) -> None:
        self._objects: Interner[str] = Interner()
        self._terms: Interner[_Term] = Interner()
        self._names: Interner[str] = Interner()
        self._about = np.zeros(1, _TERM)
        """For each term, its name's number, and its value if that is a number or else NaN."""
        self._owner, self._term = np.zeros(0, np.int32), np.zeros(0, np.int32)
        """The pool. A released entry is object 0 with term 0."""
        self._spans = np.zeros((1, 2), np.int64)
        self._used = self._released = 0
        self._cached: Any = lru_cache(_CACHED)(call)

    def __len__(self) -> int:
        """One more than the highest number, which is the length of every array returned."""
        return len(self._objects)

    def replace(self, old: Array, texts: Sequence[str | None]) -> list[int]:
        """Give places new objects, as JSON, in place of these numbers. Returns the new numbers."""
        new = [self._acquire(text) if text else 0 for text in texts]
        for number in old[old > 0].tolist():
            if self._objects.release(number):
                self._drop_terms(number)
        if new != old.tolist():
            self._cached.cache_clear()
        return new

    def of(self, number: int) -> dict[str, Any]:
        """An object, as a new dict."""
        return orjson.loads(self._objects.keys[number] or "{}")

    def matching(self, where: Mapping[str, Any]) -> Array:
        """Whether each object meets every condition: a value, a list of any, or `min` and `max`."""
        return self._cached(self._matching, orjson.dumps(where))

    def values_of(self, name: str) -> Array:
        """For each object, a number for its value of an attribute, or 0. A list has its first."""
        return self._cached(self._values_of, name)

    def similarity_to(self, number: int) -> Array:
        """Each object's cosine with this one, over terms weighted by log(1 + places / holders)."""
        return self._cached(self._similarity_to, int(number))

    def _matching(self, where: bytes) -> Array:
        matches = np.ones(len(self), np.bool_)
        for name, condition in orjson.loads(where).items():
            holders = np.zeros(len(self), np.bool_)
            holders[self._owner[self._entries(self._meeting(name, condition))]] = True
            matches &= holders
        return matches

    def _meeting(self, name: str, condition: Any) -> Array:
        """Marks the terms that meet a condition."""
        if isinstance(condition, dict):
            low, high = condition.get("min"), condition.get("max")
            number = self._about["number"]
            above = number >= (-math.inf if low is None else low)
            return self._named(name) & above & (number <= (math.inf if high is None else high))
        wanted = np.zeros(len(self._about), np.bool_)
        wanted[[self._terms.numbers.get(term, 0) for term in _terms(name, condition)]] = True
        return wanted

    def _named(self, name: str) -> Array:
        return self._about["name"] == self._names.numbers.get(name, -1)

    def _entries(self, wanted: Array) -> Array:
        """Where the marked terms are in the pool."""
        wanted[0] = False
        return wanted[self._term[: self._used]].nonzero()[0]

    def _values_of(self, name: str) -> Array:
        entries = self._entries(self._named(name))
        owners, firsts = np.unique(self._owner[entries], return_index=True)
        values = np.zeros(len(self), np.int32)
        values[owners] = self._term[entries[firsts]]
        return values

    def _weights(self) -> tuple[Array, Array]:
        """Each term's squared weight, and each object's length."""
        owner, term, uses = self._owner[: self._used], self._term[: self._used], self._objects.uses
        holders = np.bincount(term, uses[owner], len(self._about))
        # A value that no other place has, such as a phone number, says nothing of likeness.
        squares = np.log1p(uses.sum() / np.maximum(holders, 1)) ** 2 * (holders > 1)
        return squares, np.sqrt(np.bincount(owner, squares[term], len(self))).clip(1e-9)

    def _similarity_to(self, number: int) -> Array:
        squares, lengths = self._cached(self._weights)
        wanted = np.zeros(len(self._about), np.bool_)
        wanted[self._term[slice(*self._spans[number])]] = True
        entries = self._entries(wanted)
        shared = np.bincount(self._owner[entries], squares[self._term[entries]], len(self))
        cosines = (shared / (lengths * lengths[number])).clip(0, 1).astype(np.float32)
        cosines[number] = number > 0
        return cosines

    def _acquire(self, text: str) -> int:
        number, is_new = self._objects.acquire(text)
        if is_new:
            pairs = orjson.loads(text).items()
            distinct = dict.fromkeys(term for pair in pairs for term in _terms(*pair))
            start, self._used = self._used, self._used + len(distinct)
            self._owner = with_room(self._owner, self._used)
            self._term = with_room(self._term, self._used)
            self._spans = with_room(self._spans, number + 1)
            self._owner[start : self._used], self._spans[number] = number, (start, self._used)
            self._term[start : self._used] = list(map(self._acquire_term, distinct))
        return number

    def _acquire_term(self, term: _Term) -> int:
        number, is_new = self._terms.acquire(term)
        if is_new:
            name, is_boolean, value = term
            amount = math.nan if is_boolean or isinstance(value, str) else value
            self._about = with_room(self._about, number + 1)
            self._about[number] = self._names.acquire(name)[0], amount
        return number

    def _drop_terms(self, number: int) -> None:
        start, end = self._spans[number].tolist()
        for term in self._term[start:end].tolist():
            if self._terms.release(term):
                self._names.release(int(self._about["name"][term]))
                self._about[term] = 0
        self._owner[start:end] = self._term[start:end] = self._spans[number] = 0
        self._released += end - start
        if 2 * self._released > self._used + len(self):
            live = self._owner[: self._used] > 0
            self._spans = np.concatenate(([0], live.cumsum()))[self._spans]
            self._owner, self._term = (a[: self._used][live] for a in (self._owner, self._term))
            self._used, self._released = len(self._owner), 0
