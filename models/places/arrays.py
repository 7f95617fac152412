"""The arrays that every process shares, grouped so that kernels can take them whole.

They follow from the places' fields and the set of visits, whatever the order of arrival. A row of
`PLACE` is one cache line of int32 columns, so a filter can name any of them by its number.
"""

from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array

PARTS = 7 * 4
"""Slots 0 to 27 are the six-hour parts of Monday to Sunday, 28 to 34 the days, 35 the week."""
WEEK = PARTS + 7
SLOTS = WEEK + 1
HOURS = 2 * 24
"""The hours of a weekday, then those of a weekend day."""
CATEGORY_ROWS = 640
"""Signals keep categories in this many rows. Any more share rows, though not their counts."""

PLACE = np.dtype(
    [
        ("lat", "<i4"),
        ("lon", "<i4"),
        ("checkins", "<i4"),
        ("visitors", "<i4"),
        ("city", "<i4"),
        ("town", "<i4"),  # the gazetteer's town or district inside the city
        ("kind", "<i4"),
        ("block", "<i4"),  # rows of `Counts.cell_places`, for cells of 100 m and 500 m
        ("district", "<i4"),
        ("zone", "<i4"),
        ("category", "<i4"),  # the main one, or 0
        ("category_row", "<i4"),
        ("category_set", "<i4"),  # the row of `Counts.category_sets`
        ("hours", "<i4"),  # numbers in `Places.hours` and `Places.attributes`, or 0
        ("attributes", "<i4"),
        ("name_key", "<i4"),  # a hash of the folded name, or 0
    ]
)
DESTINATION, ERRAND, PRIVATE, UNAVAILABLE = range(4)
"""A place's `kind`. PRIVATE is hidden only for privacy: private, or with too few visitors.
UNAVAILABLE is closed, deleted, a duplicate, not located, or an unused row."""
NO_ZONE = -1

CITY_CATEGORY = np.dtype([(name, "<i4") for name in ("category", "city", "next", "errand")])
"""One category in one city. `next` links a city's rows; row 0 stands for none.

Private, deleted and unlocated places have their categories in city 0, which is never counted.
"""


class Counts(NamedTuple):
    """Check-ins by place, category and city, sliced by local time."""

    parts: Array  # [place, part]
    hours: Array  # [place, hour]
    visitors: Array  # [place]: they set the cap on what it adds to the totals
    category_sets: Array  # [category set]: how many city categories, then each, main one first
    city_categories: Array
    checkins: Array  # [slot, city category]: Chen's n
    visited: Array  # [slot, city category]: places with any check-in
    first_city_category: Array  # [city]
    city_checkins: Array  # [city, slot]: Σn
    cities: Array  # [slot, category]: Chen's z
    all_cities: Array  # [slot]: Σz
    category_hours: Array  # [hour, category row], then a row of totals
    cell_places: Array  # [cell]: visited places


def no_counts() -> Counts:
    return Counts(
        parts=np.zeros((1, PARTS), np.int32),
        hours=np.zeros((1, HOURS), np.uint16),
        visitors=np.zeros(1, np.int32),
        category_sets=np.zeros((1, 17), np.int32),
        city_categories=np.zeros(1, CITY_CATEGORY),
        checkins=np.zeros((SLOTS, 1), np.int64),
        visited=np.zeros((SLOTS, 1), np.int32),
        first_city_category=np.zeros(1, np.int32),
        city_checkins=np.zeros((1, SLOTS), np.int64),
        cities=np.zeros((SLOTS, 1), np.int32),
        all_cities=np.zeros(SLOTS, np.int64),
        category_hours=np.zeros((HOURS + 1, CATEGORY_ROWS), np.int64),
        cell_places=np.zeros(1, np.int32),
    )
