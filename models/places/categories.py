"""Numbers, names and traits for the categories that places have."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flaneur.models.compute.growth import with_room
from flaneur.models.places.naming import Numbering, Spellings
from flaneur.models.settings import ModelSettings

if TYPE_CHECKING:
    from flaneur.models.taxonomy.taxonomy import Label, Node

SEPARATOR = "\x1f"
"""Joins a place's categories into one text."""
OWN_ROWS = 512
"""Categories numbered below this have a row of signals each. Later ones use their group's row."""
TRAITS = np.dtype(
    [
        ("group", "u1"),  # 0 if the tree does not recognise the name
        ("root", "u1"),
        ("errand", "?"),
        ("private", "?"),
        ("sensitive", "?"),
        ("known", "?"),
        ("row", "<i2"),
    ]
)
_CACHED = 4096


class Matches(NamedTuple):
    numbers: tuple[int, ...]
    """The categories that the names cover, ascending."""
    unmatched: tuple[str, ...]
    """The names that cover no category of any place."""


def key_of(name: str) -> str:
    """One text for every case and Unicode form of a name."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name.strip()).casefold())


class Categories:
    """A `text` is a place's categories, joined. Each is shown in its most common spelling."""

    def __init__(self, settings: ModelSettings, keys: Iterable[str | None] = ("",)) -> None:
        # Imported here so that it is no part of the source that compiled kernels are cached by.
        from flaneur.models.taxonomy.taxonomy import Taxonomy

        self._taxonomy = Taxonomy(settings)
        self.numbers: Numbering[Any] = Numbering()
        self.traits = np.zeros(1, TRAITS)
        """By category number. The array is replaced when it grows."""
        self._nodes: list[Node] = []
        self._spellings: Spellings[int] = Spellings()
        self._shown: dict[str | None, list[str]] = {}
        self._for_reply: dict[str | None, tuple[list[str], str | None, bool]] = {}
        self._below = lru_cache(_CACHED)(self._find_below)
        self._matches = lru_cache(_CACHED)(self._find_matches)
        self._labels = lru_cache(_CACHED)(self._find_label)
        for number, saved in enumerate(keys):
            key = None if saved is None else key_of(saved)
            self._add(number if key is None or key in self.numbers else key)

    def numbers_in(self, text: str | None) -> list[int]:
        """The distinct categories of a place, the main one first. New ones are numbered."""
        return list(self._spelt(text))

    def label_of(self, text: str | None) -> "Label":
        """What kind of place has these categories. It numbers nothing.

        The first recognised category gives the group and says whether the place is an errand.
        Any one of them makes it private or sensitive.
        """
        return self._labels(text or "")

    def is_private(self, text: str | None) -> bool:
        return self.label_of(text).private

    def is_errand(self, text: str | None) -> bool:
        return self.label_of(text).errand

    def row(self, number: int) -> int:
        return int(self.traits["row"][number])

    def below(self, names: Iterable[str]) -> Matches:
        """The categories that have one of these names, or lie below one in the tree."""
        return self._matches(tuple(names))

    def count(self, texts: Iterable[str | None], sign: int) -> None:
        for text, places in Counter(filter(None, texts)).items():
            for number, spelling in self._spelt(text).items():
                if self._spellings.count(number, spelling, sign * places):
                    self._shown, self._for_reply = {}, {}
                if self._spellings.total(number) == max(sign * places, 0):  # came or went
                    self._below.cache_clear()
                    self._matches.cache_clear()

    def name(self, number: int) -> str:
        return self._spellings.usual(number) or ""

    def short_name(self, number: int) -> str:
        """The last step of a name that is a path, for use in a sentence."""
        return self._taxonomy.last_step(self.name(number))

    def names_in(self, text: str | None) -> list[str]:
        if (names := self._shown.get(text)) is None:
            names = self._shown[text] = [self.name(number) for number in self.numbers_in(text)]
        return names

    def for_reply(self, text: str | None) -> tuple[list[str], str | None, bool]:
        """A place's category names, the one that a reason may name, and whether it is sensitive."""
        if (found := self._for_reply.get(text)) is None:
            label, numbers = self.label_of(text), self.numbers_in(text)
            is_named = numbers and not (label.sensitive or label.private or label.errand)
            main = self.short_name(numbers[0]) if is_named else None
            if main and main.casefold().startswith(("other ", "general ", "misc")):
                main = None
            found = self._for_reply[text] = self.names_in(text), main, label.sensitive
        return found

    def save(self) -> list[str | None]:
        """The keys in order, with gaps for those that no place has any more."""
        return [key if n in self._spellings.uses else None for key, n in self.numbers.items()]

    def _spelt(self, text: str | None) -> dict[int, str]:
        spellings: dict[int, str] = {}
        for name in text.split(SEPARATOR) if text else ():
            if (key := key_of(name)) not in self.numbers:
                self._add(key)
            spellings.setdefault(self.numbers[key], name)
        return spellings

    def _add(self, key: str | int) -> None:
        """Number a key. A number as the key holds a gap open."""
        number, node = self.numbers[key], self._taxonomy.node(key if isinstance(key, str) else "")
        self._nodes.append(node)
        self.traits = with_room(self.traits, number + 1)
        row = number if number < OWN_ROWS else OWN_ROWS + node.group
        self.traits[number] = (*self._taxonomy.label(node), row)

    def _find_label(self, text: str) -> "Label":
        return self._taxonomy.label_of_place(map(key_of, text.split(SEPARATOR)))

    def _find_below(self, name: str) -> list[int]:
        branch = self._taxonomy.branch(key_of(name))
        return [number for number in self._spellings.uses if branch.covers(self._nodes[number])]

    def _find_matches(self, names: tuple[str, ...]) -> Matches:
        found = {name: self._below(name) for name in names}
        numbers = sorted({number for each in found.values() for number in each})
        return Matches(tuple(numbers), tuple(name for name in found if not found[name]))
