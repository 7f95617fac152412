"""The generated world's categories, when each is busy, and the words its names are made of."""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array

QUARTERS = ("centre", "nightlife", "offices", "culture", "suburb")
"""The kinds of neighbourhood."""


class Category(NamedTuple):
    """A kind of place."""

    name: str
    share: float
    quarter: str
    """The kind of neighbourhood that has more than its share."""
    peaks: tuple[float, ...]
    """Its busiest hours."""
    weekend: float
    """How much busier it is at the weekend."""
    names: str
    """Patterns, split by bars: {a}djective, {n}oun, {p}erson, {s}treet, {h} neighbourhood."""


# fmt: off
CATEGORIES = tuple(Category(*row) for row in (
    ("Home (private)", 5, "suburb", (7, 22), 1, "{p}'s place|{s} flat"),
    ("Coffee Shop", 7, "offices", (8, 10, 15), 0.8, "{a} {n} Coffee|{n} Roasters|{s} Espresso"),
    ("Café", 5, "culture", (10, 15), 1.4, "Café {p}|The {a} {n} Café"),
    ("Bakery", 4, "suburb", (8, 11), 1.3, "{p}'s Bakery|{n} & Crumb|{s} Bakehouse"),
    ("Sandwich Place", 4, "offices", (12.5,), 0.4, "{p}'s Deli|{s} Sandwiches"),
    ("Bistro", 5, "centre", (13, 20), 1.2, "Chez {p}|The {a} {n}|Bistro {n}"),
    ("Italian Restaurant", 3, "centre", (13, 20), 1.2, "Trattoria {p}|Osteria {p}"),
    ("Pizza Place", 3, "nightlife", (13, 21), 1.2, "{p}'s Pizza|{a} Oven"),
    ("Noodle House", 2.5, "offices", (12.5, 19.5), 0.9, "{a} {n} Noodles|{s} Ramen"),
    ("Sushi Restaurant", 2, "offices", (13, 20), 1, "{n} Sushi|{a} Wave Sushi"),
    ("Indian Restaurant", 1.5, "suburb", (20,), 1.2, "{a} Tandoor|{s} Curry House"),
    ("Taco Place", 1.5, "nightlife", (13, 22), 1.3, "Taquería {p}|{a} {n} Tacos"),
    ("Ice Cream Shop", 1.5, "culture", (16,), 2, "Gelato {p}|{a} Scoop"),
    ("Bar", 6, "nightlife", (19, 22), 1.7, "The {a} {n}|Bar {p}|{s} Taproom"),
    ("Pub", 3, "suburb", (18, 21), 1.4, "The {n} & Crown|The {h} Arms|The Old {n}"),
    ("Wine Bar", 2, "culture", (19, 21), 1.3, "{p}'s Cellar|{n} & Vine"),
    ("Cocktail Bar", 2, "nightlife", (21, 23.5), 2, "The {a} Hour|{n} Lounge"),
    ("Nightclub", 1, "nightlife", (0.5,), 4, "Club {n}|The {a} Room"),
    ("Music Venue", 1.2, "nightlife", (21,), 1.8, "{s} Music Hall|The {a} Note"),
    ("Cinema", 1, "centre", (17, 20.5), 1.8, "{h} Picture House|The {n} Cinema"),
    ("Theatre", 1, "culture", (19.5,), 1.5, "{h} Playhouse|The {n} Theatre"),
    ("Museum", 1.2, "culture", (11, 14.5), 2.5, "{h} Museum|{p} House Museum"),
    ("Art Gallery", 2, "culture", (14, 17), 2, "Galerie {p}|{a} Wall Gallery"),
    ("Library", 1, "culture", (11, 16), 0.7, "{h} Library|{s} Reading Room"),
    ("Bookstore", 2, "culture", (12, 17), 1.6, "{a} {n} Books|{p}'s Bookshop"),
    ("Clothing Store", 4, "centre", (13, 17), 2, "{p} & Co.|{a} Thread|Atelier {p}"),
    ("Record Shop", 0.8, "nightlife", (14, 17), 2, "{a} {n} Records|{s} Vinyl"),
    ("Grocery Store", 4, "suburb", (11, 18.5), 1.1, "{s} Grocer|{p}'s Pantry"),
    ("Market", 1, "suburb", (10,), 4, "{h} Market|{s} Market"),
    ("Park", 3, "suburb", (11, 16), 2.2, "{n} Gardens|{h} Park|{p} Green"),
    ("Plaza", 1.5, "centre", (12, 17), 1.3, "{n} Square|{p} Fountain"),
    ("Gym", 3, "offices", (7, 18.5), 0.6, "{h} Athletic Club|{a} {n} Fitness"),
    ("Yoga Studio", 1.2, "suburb", (8, 18), 1, "{a} {n} Yoga|{s} Yoga"),
    ("Office", 5, "offices", (9, 14), 0.05, "{n} Works|{s} Studios|{p} & Partners"),
    ("Metro Station", 2, "centre", (8, 18), 0.5, "{s} Station"),
    ("Hotel", 1.5, "centre", (15, 22), 1.1, "Hotel {p}|The {a} {n} Inn"),
))
HOME = 0

_WORDS = {
    "a": "Amber Blue Brass Copper Crooked Gilded Golden Green Hidden Idle Little Lucky Merry "
         "Midnight Paper Quiet Red Salty Silver Sleepy Tipsy Velvet Wandering Wild",
    "n": "Acorn Anchor Badger Bell Compass Cricket Fig Finch Fox Hare Heron Juniper Kettle Lantern "
         "Lark Linden Magpie Marigold Moth Olive Otter Pear Plum Quill Sparrow Swan Thistle Wren",
    "p": "Ada Amara Basile Bruno Camille Colette Dario Elio Esme Farid Greta Hugo Inès Juno Kenji "
         "Leila Lucien Margot Milo Nadia Odile Otto Pia Rosa Sami Thea Vera Yara",
    "s": "Abbey Alder Canal Chapel Cherry Cooper Elm Ferry Foundry Garden Glover Hazel Mason Mill "
         "Orchard Potter Quarry Rope Saddler Spring Tanner Tower Weaver Willow",
}
# fmt: on
_ADJECTIVES, _NOUNS, _PEOPLE, _STEMS = (_WORDS[key].split() for key in "anps")
_STREETS = [f"{stem} {way}" for stem in _STEMS for way in ("Street", "Lane", "Row")]
_HOODS = [stem + end for end in ("gate", "field", " Hill", "side", " Cross") for stem in _STEMS]
_PATTERNS = [category.names.split("|") for category in CATEGORIES]


def place_name(category: int, neighbourhood: int, draw: int) -> str:
    """A name that suits the category, spelt out by the digits of a large random number."""
    words = []
    for choices in (_PATTERNS[category], _ADJECTIVES, _NOUNS, _PEOPLE, _STREETS):
        draw, digit = divmod(draw, len(choices))
        words.append(choices[digit])
    pattern, a, n, p, s = words
    return pattern.format(a=a, n=n, p=p, s=s, h=_HOODS[neighbourhood * 7 % len(_HOODS)])


def rhythms() -> Array:
    """How busy each category is, by [weekend, hour, category]."""
    hours = np.arange(24)[:, None] + 0.5
    busy = np.empty((2, 24, len(CATEGORIES)), np.float32)
    for number, category in enumerate(CATEGORIES):
        for weekend, (later, scale) in enumerate([(0, 1), (1, category.weekend)]):
            gap = (hours - later - np.array(category.peaks) + 12) % 24 - 12
            busy[weekend, :, number] = scale * np.exp(-((gap / 1.6) ** 2) / 2).max(axis=1) + 1e-3
    return busy
