"""What the category tree's groups are like as part of a day out. Arrays are by group."""

import numpy as np

from flaneur.models.taxonomy.tree import GROUPS, RHYTHM, ROOT_OF, ROOTS, STAY_MINUTES, groups_under

# People check in at hotels, gyms and supermarkets all day, but make no outing of them.
_WORTH = {
    "Lodging": 0.02,
    "Personal Care": 0.05,
    "Sports": 0.05,
    "Shopping": 0.05,
    "Community": 0.2,
    "Market": 1.0,
    "Books, Music & Video": 0.8,
    "Vintage & Antiques": 0.8,
    "Library": 0.6,
    "Skating & Skiing": 0.6,
    "Gifts, Toys & Hobbies": 0.5,
    "Fashion": 0.4,
    "Mall & Department Store": 0.4,
    "Spa & Massage": 0.3,
    "Playground": 0.2,
    "Stadium & Arena": 0.2,
    "Movie Theater": 0.5,
    "Fast Food & Snacks": 0.4,
    "Adult Entertainment": 0.02,
}
OUTING = np.ones(len(GROUPS))
"""What a stop's value is multiplied by, unless the query names the categories that it wants."""
for _title, _worth in _WORTH.items():
    OUTING[groups_under(_title)] = _worth

APTNESS = RHYTHM / RHYTHM.max(axis=1, keepdims=True)
"""[group, local hour]: against the group's best hour."""

_FOOD, _NIGHTLIFE = ([root.name for root in ROOTS].index(name) for name in ("Food", "Nightlife"))
IS_NIGHTLIFE = ROOT_OF == _NIGHTLIFE
IS_MEAL = (ROOT_OF == _FOOD) & np.isin(
    [group.rhythm for group in GROUPS], ("meals", "dinner", "lunch", "quick", "breakfast")
)
IS_BREAKFAST = np.array([group.rhythm == "breakfast" for group in GROUPS])

MEALTIME = np.zeros(24 * 60, np.bool_)
"""[local minute]: whether it is time to sit down to lunch or dinner."""
MEALTIME[11 * 60 + 45 : 14 * 60] = MEALTIME[18 * 60 : 21 * 60] = True

_SHOW = 120
LEAST_STAY = np.where(STAY_MINUTES >= _SHOW, STAY_MINUTES, 2 * STAY_MINUTES // 3)
"""Minutes. A visit can be cut short, but not a film or a concert."""
