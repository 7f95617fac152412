"""How much a visit counts, so that neither new accounts nor one tireless one can make a trend.

A user earns trust with time and with places. Until then their visits move nothing that changes by
the hour, and all newcomers to a place share an allowance that follows its standing. In a city where
nearly everyone is new there is nobody else to go by, and they count in full.
"""

from typing import Any

from flaneur.models.compute.fast_math import exp, f32
from flaneur.models.compute.jit import inline
from flaneur.models.features.base import Family, Table
from flaneur.models.units import DAY, HOUR

TRUSTED_AFTER, TRUSTED_PLACES = 2 * DAY, 2
MOST_REPEATS = 30
"""A user's check-ins at one place count up to this many, and at most one an hour."""
NEWCOMERS_FADE = 7 * DAY
YOUNG_CITY = 20
"""The first visits that it takes to tell what is usual in a city."""

FAMILY = Family(
    state={
        "city_trust": Table("city", [("first_visits", "<f8"), ("trust", "<f8")]),
        "newcomers": Table("place", [("count", "<f4"), ("as_of", "<u4")]),
    }
)


@inline
def trust_in(state: Any, city: int, history: Any, time: int, since_here: int) -> float:
    """From 0 to 1. `since_here` is the seconds since the user's last check-in, if that was here."""
    if history.repeats >= MOST_REPEATS or since_here < HOUR:
        return f32(0)
    tenure = min(max(f32(time - history.since) / f32(TRUSTED_AFTER), f32(0)), f32(1))
    earned = tenure * min(f32(history.places) / f32(TRUSTED_PLACES), f32(1))
    totals = state.city_trust[city]
    if not history.repeats:
        totals.first_visits += 1
        totals.trust += earned
    usual = f32(totals.trust / (totals.first_visits + YOUNG_CITY))
    return max(earned, min(f32(2) - f32(8) * usual, f32(1)))


@inline
def credit_for(state: Any, place: int, time: int, trust: float) -> float:
    """A first visit's trust, and for the rest of it a share of the place's allowance."""
    if trust >= 1:
        return trust
    newcomers = state.newcomers[place]
    before = newcomers.count * exp(-f32(max(time - newcomers.as_of, 0)) / f32(NEWCOMERS_FADE))
    newcomers.count, newcomers.as_of = before + f32(1) - trust, max(newcomers.as_of, time)
    allowance = f32(0.4) + f32(0.2) * state.popularity[place].habit
    share = min(allowance, f32(1)) * (allowance / (allowance + before)) ** 2
    return trust + (f32(1) - trust) * share
