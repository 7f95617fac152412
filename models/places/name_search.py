"""Names as they are compared, and a signature of each that lets a search skip nearly all."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from flaneur.models.compute.jit import Array, kernel

_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f'\u2019`]")
_PUNCTUATION = re.compile(r"[\x01-/:-@\[-`{-\xbf\u1680\u2000-\u206f\u3000-\u3003]+")
_SPACE, _END = ord(" "), 0


def normalised(text: str) -> str:
    """Text in one case and one Unicode form, without outer spaces."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def folded(name: str | None) -> str:
    """A name's words, without case, accents or punctuation."""
    return _fold_all([name])[:-1].strip()


def _fold_all(names: Sequence[str | None]) -> str:
    """Each name folded, but for its outer spaces, and ended by a zero."""
    joined = "".join([name.replace("\0", " ") + "\0" if name else "\0" for name in names])
    plain = _ACCENTS_AND_APOSTROPHES.sub("", unicodedata.normalize("NFKD", joined).casefold())
    return _PUNCTUATION.sub(" ", plain)


def digest(names: Sequence[str | None]) -> tuple[Array, Array]:
    """Each name's key, which is 0 only if it has no words, and its signature.

    A signature has one of its 128 bits set for each run of two or three bytes inside a word. So
    a name that contains some words has every bit of their signature.
    """
    return _digest(np.frombuffer(_fold_all(names).encode(errors="replace"), np.uint8), len(names))


@kernel
def _digest(text: Array, count: int) -> tuple[Array, Array]:
    keys, signatures = np.zeros(count, np.int32), np.zeros((count, 2), np.int64)
    name = key = run = 0
    for byte in text:
        if byte == _END:
            keys[name] = key and 1 + key % 0x7FFFFFFF
            name, key, run = name + 1, 0, 0
        elif byte == _SPACE:
            run = 0
        else:
            key = ((key or 0x811C9DC5) ^ byte) * 0x01000193 & 0xFFFFFFFF  # FNV-1a
            run = (run << 8 | byte) & 0xFFFFFF
            for piece in (run & 0xFFFF, run):
                if piece > 0xFF:
                    bit = (piece * 0x9E3779B1 & 0xFFFFFFFF) >> 25
                    signatures[name, bit >> 6] |= 1 << (bit & 63)
    return keys, signatures


@kernel
def holding(signatures: Array, wanted: Array) -> Array:
    """The rows that have every bit of a signature."""
    low, high = wanted[0], wanted[1]
    found, count = np.empty(len(signatures), np.int32), 0
    for row in range(len(signatures)):
        if signatures[row, 0] & low == low and signatures[row, 1] & high == high:
            found[count] = row
            count += 1
    return found[:count]
