"""Category names as words, so that `coffee_shop`, `Coffee Shops` and `COFFEE SHOP` read alike."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

Phrase = tuple[str, ...]


def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


RULES = read_data("words")
_JOINING = {"and", "or", "of", "the", "n"}
_PATH_STEP = re.compile(r"[>:=|›»→]|(?<=[a-z]{3})\.(?=[a-z]{3})", re.IGNORECASE)
_MAX_STEPS = 12
_DROPPED = re.compile(r"[\u0300-\u036f'’]")  # accents and apostrophes


def phrase_of(text: str) -> Phrase:
    plain = _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold())
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain))
    return tuple(_stem(word) for word in words if word not in _JOINING)


def phrases_of(listed: str) -> list[Phrase]:
    """The phrases of a comma-separated list."""
    return [phrase for each in listed.split(",") if (phrase := phrase_of(each))]


def path_of(name: str) -> list[Phrase]:
    """The steps of a name such as `Retail > Bookstore` or `amenity=cafe`, broadest first."""
    return [phrase for step in split_path(name) if (phrase := phrase_of(step))][-_MAX_STEPS:]


def split_path(name: str) -> list[str]:
    return [step.strip() for step in _PATH_STEP.split(name) if step.strip()]


def parts_of(phrase: Phrase, longest: int = 6) -> Iterator[Phrase]:
    """Every run of words: those that end last first, since English puts the noun last, and of
    those the longest first."""
    for end in range(len(phrase), 0, -1):
        for start in range(max(end - longest, 0), end):
            yield phrase[start:end]


def _stem(word: str) -> str:
    """One form for a word's singular and plural. It need not be a word itself."""
    if word.endswith(("sses", "ches", "shes", "xes")):
        word = word[:-2]
    elif len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    word = RULES["spellings"].get(word, word)
    return word[:-2] + "y" if word.endswith("ie") else word
