"""Opening hours and attributes that suit each generated category."""

from random import Random
from typing import Any, NamedTuple


class Trade(NamedTuple):
    """How one kind of place is run."""

    hours: tuple[str, ...]
    """Patterns. It opens at {open} and shuts at {shut}, give or take an hour."""
    opens: int = 0
    shuts: int = 0
    prices: tuple[int, ...] = ()
    features: tuple[str, ...] = ()
    """Each is true of some of its places, and false of the rest."""
    cuisine: tuple[str, ...] = ()
    chains: tuple[str, ...] = ()


_DAILY = "{open}-{shut}"
_SHOP = (_DAILY, f"Mo-Sa {_DAILY}; PH off", f"Mo-Sa {_DAILY}; Su 11:00-17:00")
_MEALS = (_DAILY, "12:00-15:00,18:00-{shut}", f"Tu-Su {_DAILY}")
_LATE = (_DAILY, f"Su-Th {_DAILY}, Fr,Sa {{open}}-04:00", f"Tu-Sa {_DAILY}")
_CULTURE = (f"Tu-Su {_DAILY}; Dec 25 off", f"We-Mo {_DAILY}", f"Tu-Su {_DAILY}; Th {{open}}-21:00")
_FOOD = ("vegan", "outdoor_seating", "takeaway")
_DRINK = ("outdoor_seating", "live_music")
_COFFEE = ("vegan", "outdoor_seating", "wifi")

TRADES = {
    "Coffee Shop": Trade(_SHOP, 7, 18, (1, 2), _COFFEE, (), ("Daily Grind", "Second Wind Coffee")),
    "Café": Trade(_SHOP, 8, 19, (1, 2, 2), _COFFEE),
    "Bakery": Trade(_SHOP, 7, 17, (1, 1, 2), _FOOD, (), ("Crust & Crumb",)),
    "Sandwich Place": Trade(_SHOP, 10, 16, (1,), _FOOD, ("sandwich",), ("Upper Slice",)),
    "Bistro": Trade(_MEALS, 11, 23, (2, 3, 3, 4), _FOOD, ("french",)),
    "Italian Restaurant": Trade(_MEALS, 11, 23, (2, 3), _FOOD, ("italian",)),
    "Pizza Place": Trade(_MEALS, 11, 24, (1, 2), _FOOD, ("pizza", "italian"), ("Pizza Comet",)),
    "Noodle House": Trade(_MEALS, 11, 22, (1, 2), _FOOD, ("noodles", "japanese"), ("Long Noodle",)),
    "Sushi Restaurant": Trade(_MEALS, 11, 23, (2, 3, 4), _FOOD, ("sushi", "japanese")),
    "Indian Restaurant": Trade(_MEALS, 11, 23, (1, 2, 3), _FOOD, ("indian",)),
    "Taco Place": Trade(_MEALS, 11, 24, (1, 2), _FOOD, ("mexican",)),
    "Ice Cream Shop": Trade((_DAILY, f"Apr-Oct {_DAILY}; Nov-Mar Sa,Su 13:00-18:00"), 12, 21, (1,)),
    "Bar": Trade(_LATE, 16, 25, (1, 2, 3), _DRINK),
    "Pub": Trade(_LATE, 12, 24, (1, 2), _DRINK),
    "Wine Bar": Trade(_LATE, 17, 24, (2, 3), _DRINK),
    "Cocktail Bar": Trade(_LATE, 18, 26, (3, 4), _DRINK),
    "Nightclub": Trade((f"Th-Sa {_DAILY}", f"We-Su {_DAILY}"), 22, 29, (2, 3)),
    "Music Venue": Trade(_LATE, 19, 25, (2, 3)),
    "Cinema": Trade((_DAILY,), 13, 24, (2,), (), (), ("Starlight Cinemas",)),
    "Theatre": Trade((f"Tu-Su {_DAILY}",), 17, 23, (3, 4)),
    "Museum": Trade(_CULTURE, 10, 18, (1, 2), ("guided_tours",)),
    "Art Gallery": Trade(_CULTURE, 11, 19),
    "Library": Trade((f"Mo-Sa {_DAILY}; PH off",), 9, 19, (), ("wifi",)),
    "Bookstore": Trade(_SHOP, 10, 20, (1, 2), ("second_hand",)),
    "Clothing Store": Trade(_SHOP, 10, 19, (1, 2, 3, 4), ("second_hand",), (), ("Hem & Seam",)),
    "Record Shop": Trade(_SHOP, 11, 19, (2,), ("second_hand",)),
    "Grocery Store": Trade((*_SHOP, "24/7"), 8, 21, (1, 2), ("organic",), (), ("Corner Basket",)),
    "Market": Trade((f"We,Sa,Su {_DAILY}", f"Tu-Su {_DAILY}"), 8, 14, (1, 2), ("organic",)),
    "Park": Trade(("24/7", "sunrise-sunset", _DAILY), 7, 21, (), ("dogs", "playground")),
    "Plaza": Trade(("24/7",)),
    "Gym": Trade((_DAILY, "24/7"), 6, 22, (1, 2, 3), ("sauna",), (), ("Iron Hour",)),
    "Yoga Studio": Trade(_SHOP, 7, 21, (2, 3)),
    "Office": Trade((f"Mo-Fr {_DAILY}; PH off",), 8, 19),
    "Metro Station": Trade(("05:30-01:00",)),
    "Hotel": Trade(("24/7",), 0, 0, (2, 3, 4), ("wifi",), (), ("Nightjar Hotels",)),
}
_WITH_HOURS, _IN_A_CHAIN, _HAS_FEATURE, _ACCESSIBLE = 0.9, 0.3, 0.4, 0.7


def details(category: str, draw: int) -> dict[str, Any]:
    """The fields that a catalogue adds to a place. As in real ones, a few lack hours."""
    trade, rng = TRADES[category], Random(draw)
    attributes: dict[str, Any] = {name: rng.random() < _HAS_FEATURE for name in trade.features}
    attributes["wheelchair"] = rng.random() < _ACCESSIBLE
    fields: dict[str, Any] = {"attributes": attributes}
    if trade.prices:
        attributes["price"] = rng.choice(trade.prices)
    if trade.cuisine:
        attributes["cuisine"] = list(trade.cuisine)
    if trade.chains and rng.random() < _IN_A_CHAIN:
        fields["name"] = attributes["chain"] = rng.choice(trade.chains)
    if rng.random() < _WITH_HOURS:
        opens, shuts = _clock(trade.opens, rng), _clock(trade.shuts, rng)
        fields["hours"] = rng.choice(trade.hours).format(open=opens, shut=shuts)
    return fields


def _clock(hour: int, rng: Random) -> str:
    hours, half = divmod(2 * hour + rng.choice([-2, -1, 0, 0, 1, 2]), 2)
    return f"{hours % 24:02}:{30 * half:02}"
