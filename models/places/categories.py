"""Numbers and names for categories."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from flaneur.models.places.fields import SEPARATOR
from flaneur.models.places.naming import Numbering, Spellings


class Categories:
    """Case does not make a new category. Each is shown in its most common spelling."""

    def __init__(self, keys: Iterable[str | None] = ("",)) -> None:
        self.numbers: Numbering[Any] = Numbering()
        self.numbers.of(number if key is None else key for number, key in enumerate(keys))
        self._spellings: Spellings[int] = Spellings()
        self._shown: dict[str | None, list[str]] = {}

    def numbers_in(self, text: str | None) -> list[int]:
        return [self.numbers[name.casefold()] for name in text.split(SEPARATOR)] if text else []

    def known(self, names: Iterable[str]) -> list[int]:
        found = {self.numbers.get(name.strip().casefold(), 0) for name in names}
        return sorted(found - {0})

    def count(self, texts: Iterable[str | None], sign: int) -> None:
        for text, places in Counter(filter(None, texts)).items():
            for number, spelling in zip(self.numbers_in(text), text.split(SEPARATOR), strict=True):
                if self._spellings.count(number, spelling, sign * places):
                    self._shown = {}

    def name(self, number: int) -> str:
        return self._spellings.usual(number) or ""

    def names_in(self, text: str | None) -> list[str]:
        if (names := self._shown.get(text)) is None:
            names = self._shown[text] = [self.name(number) for number in self.numbers_in(text)]
        return names

    def save(self) -> list[str | None]:
        """The keys in order, with gaps for those that no place has any more."""
        return [key if n in self._spellings.uses else None for key, n in self.numbers.items()]
