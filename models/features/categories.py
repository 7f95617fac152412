"""How a place's category fares with everyone: its share, its hours, and how it draws newcomers.

The totals are sums over places, and follow a place that changes category.
"""

from typing import Any

import numpy as np

from flaneur.models.compute.fast_math import f32, i64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.simd import gather, load, store
from flaneur.models.features.base import Family, Table, Visit, smoothed
from flaneur.models.places.arrays import CATEGORY_ROWS, HOURS
from flaneur.models.places.categories import OWN_ROWS
from flaneur.models.workspace import Workspace

GROUPS = CATEGORY_ROWS - OWN_ROWS
ALL_ROWS = CATEGORY_ROWS
"""Tables by category row have one more, for the sum of them all."""

_TOTALS = np.dtype([(name, "<f8") for name in ("checkins", "visitors", "places", "draw")])
FAMILY = Family(
    logged=("category_share", "category_pull", "category_loyalty", "standing"),
    plain=("category_draw",),
    helpers=("group_share",),
    state={
        "category_totals": Table("category", _TOTALS),
        "group_totals": Table(GROUPS, _TOTALS),
        "overall": Table(1, _TOTALS),
        # Check-ins by hour, and first visits by hour of the day. Each ends with the sum of hours.
        "category_hours": Table(HOURS + 1, "<f8", (ALL_ROWS + 1,)),
        "first_visit_hours": Table(24 + 1, "<f8", (ALL_ROWS + 1,)),
        # What each place's counts were added under. The category is one more than its number.
        "counted_as": Table("place", [("category", "<i4"), ("row", "<i2"), ("group", "<i2")]),
    },
)


@inline
def count_hour(table: Array, hour: int, row: int, amount: float) -> None:
    amount = max(amount, -table[hour, row])
    for each_hour in (hour, len(table) - 1):
        table[each_hour, row] += amount
        table[each_hour, ALL_ROWS] += amount


@inline
def _add(
    state: Any, place: int, checkins: float, visitors: float, places: int, draw: float
) -> None:
    under = state.counted_as[place]
    category, group = state.category_totals[under.category - 1], state.group_totals[under.group]
    for totals in (category, group, state.overall[0]):
        totals.checkins = max(totals.checkins + checkins, 0.0)
        totals.visitors = max(totals.visitors + visitors, 0.0)
        totals.places += places
        totals.draw += draw


@part
def add_place(state: Any, place: int, sign: int) -> None:
    """Add or take away a place's part of the totals."""
    own = state.popularity[place]
    if own.born and state.counted_as[place].category:
        _add(state, place, sign * own.checkins, sign * own.visitors, sign, sign * own.draw)


@part
def follow_category(state: Any, places: Array, hours: Array, traits: Array, place: int) -> None:
    """Move a place's counts to its present category."""
    under, row = state.counted_as[place], places[place]
    if under.category == row.category + 1:
        return
    credit = state.popularity[place].checkins / max(row.checkins, 1)
    for hour in range(HOURS if credit else 0):
        if under.category:
            count_hour(state.category_hours, hour, under.row, -credit * hours[place, hour])
        count_hour(state.category_hours, hour, row.category_row, credit * hours[place, hour])
    add_place(state, place, i64(-1))
    under.category, under.row = row.category + 1, row.category_row
    under.group = traits[row.category].group
    add_place(state, place, i64(1))


@inline
def learn(state: Any, visit: Visit, drawn: float) -> None:
    """Call it before `popularity.learn`."""
    row, is_new = state.counted_as[visit.place].row, not state.popularity[visit.place].born
    _add(state, visit.place, visit.credit, visit.credit * visit.first, int(is_new), drawn)
    count_hour(state.category_hours, visit.hour, row, visit.credit)
    if visit.first:
        count_hour(state.first_visit_hours, visit.hour % 24, row, visit.credit)


@inline
def share_of(checkins: Any, overall: Any) -> Any:
    """A category's share of all check-ins, with a floor."""
    return checkins * f32(1 / (overall.checkins + 1)) + f32(0.0005)


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    """Ratios against all categories together."""
    totals, overall, about = (
        work.state.category_totals,
        work.state.overall[0],
        work.candidates.about,
    )
    category, group = about.category[first:], about.group[first:]
    checkins, visitors = gather(totals.checkins, category), gather(totals.visitors, category)
    places = gather(totals.places, category)
    pull = (overall.visitors + 1) / (overall.places + 1)
    loyalty = (overall.checkins + 1) / (overall.visitors + 1)
    draw = overall.draw / (overall.visitors + 1)
    store(tile.category_share, share_of(checkins, overall))
    store(tile.group_share, share_of(gather(work.state.group_totals.checkins, group), overall))
    store(tile.category_pull, smoothed(visitors / pull, places, 5.0))
    store(tile.category_loyalty, smoothed(checkins / loyalty, visitors, 5.0))
    store(tile.category_draw, (gather(totals.draw, category) - visitors * draw) / (visitors + 5.0))
    # The place's visitors, against the mean of its category's places.
    store(tile.standing, load(tile.visitors) / ((visitors + pull) / (places + 1.0) + 1.0))
