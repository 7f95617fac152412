"""The fields of a place.

`FIELDS` drives storage, snapshots, export and lookups. A new field of the `Place` message needs
one row here, and no migration: a snapshot that lacks its column loads with it blank.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from flaneur.models.compute.jit import Array
from flaneur.models.geo.distance import E7, NOWHERE
from flaneur.models.places.categories import SEPARATOR
from flaneur.models.places.naming import Numbering

NO_POSITION = NOWHERE << 32
UNSET = -1
"""A flag that is neither true nor false."""


def tidy(value: str | Sequence[str] | None) -> str | None:
    """Text without outer spaces, a list as its distinct texts joined, or None if it is blank."""
    if isinstance(value, str):
        return value.replace(SEPARATOR, " ").strip() or None
    distinct: dict[str, str] = {}
    for text in filter(None, map(tidy, value or ())):
        distinct.setdefault(text.casefold(), text)
    return SEPARATOR.join(distinct.values()) or None


def pack_positions(lat: Array, lon: Array) -> Array:
    """E7 positions as one number each, in order from south to north. 0,0 is no position."""
    packed = lat.astype(np.int64) << 32 | lon.astype(np.int64) - NOWHERE
    packed[packed == -NOWHERE] = NO_POSITION
    return packed


def unpack_positions(packed: Any) -> tuple[Any, Any]:
    """The E7 latitude and longitude of one packed position, or of an array of them."""
    return packed >> 32, (packed & 0xFFFFFFFF) + NOWHERE


def _shared(value: str | list[str] | None) -> str | None:
    """Thousands of places have the same category or hours, and can share one string."""
    return (text := tidy(value)) and sys.intern(text)


def _one_or_several(text: str) -> str | list[str]:
    return text.split(SEPARATOR) if SEPARATOR in text else text


def _as_json(value: Mapping[str, Any]) -> str | None:
    return sys.intern(orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()) if value else None


def _from_degrees(degrees: tuple[float, float]) -> int:
    lat, lon = (round(each * E7) for each in degrees)
    return lat << 32 | lon - NOWHERE if lat or lon else NO_POSITION


def _to_degrees(packed: int) -> tuple[float, float]:
    lat, lon = unpack_positions(packed)
    return lat / E7, lon / E7


def _same(value: Any) -> Any:
    return value


class Field(NamedTuple):
    """How a value of a message is stored, and read back."""

    name: str
    stored: Callable[[Any], Any] = _shared
    plain: Callable[[Any], Any] = _same
    dtype: type = object
    blank: Any = None
    parts: tuple[str, ...] = ()
    """The message's names for it, if it has several."""
    repeats: bool = True
    """Whether enough places have the same text that it is worth saving each only once."""

    def given_in(self, message: Mapping[str, Any]) -> Any:
        """What to store for a message that has the field."""
        if self.parts:
            values = tuple(map(message.get, self.parts))
            return self.blank if None in values else self.stored(values)
        return self.blank if (value := message[self.name]) is None else self.stored(value)

    def as_message(self, value: Any) -> dict[str, Any]:
        if value == self.blank:
            return {}
        if self.parts:
            return dict(zip(self.parts, self.plain(value), strict=True))
        return {self.name: self.plain(value)}

    def blanks(self, size: int) -> Array:
        return np.full(size, self.blank, self.dtype)

    def save(self, column: Array, key: str) -> dict[str, Any]:
        """A column as an array, as its texts, or as its distinct texts and a code for each row."""
        if self.dtype is not object:
            return {key: column}
        texts = column.tolist()
        if not self.repeats and any(texts):
            return {f"{key}.texts": texts}
        codes = Numbering[str | None]()
        return {key: codes.of(texts), f"{key}.texts": list(codes)}

    def load(self, saved: Mapping[str, Any], key: str) -> Array:
        if self.dtype is not object:
            return saved[key].copy()
        texts = np.array(saved[f"{key}.texts"], object)
        return texts[saved[key]] if key in saved else texts

    def is_in(self, saved: Mapping[str, Any], key: str) -> bool:
        return key in saved or f"{key}.texts" in saved


FIELDS = (
    Field("category", plain=_one_or_several),
    Field("city"),
    Field("name", stored=tidy, repeats=False),
    Field("position", _from_degrees, _to_degrees, np.int64, NO_POSITION, ("lat", "lon")),
    Field("closed", int, bool, np.int8, UNSET),
    Field("private", int, bool, np.int8, UNSET),
    Field("deleted", int, bool, np.int8, UNSET),
    Field("hours"),
    Field("attributes", _as_json, orjson.loads),
    Field("same_as", stored=_same),
    Field("source"),
)
CATEGORY, CITY, NAME, POSITION = range(4)
REPORTED = FIELDS[: POSITION + 1]
"""The fields that check-ins give too."""
TEXTS = tuple(field.name for field in FIELDS[:POSITION])
