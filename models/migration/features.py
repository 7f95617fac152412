"""Format 1's signal state and ranker weights, which went by position, under their present names."""

from typing import Any

import numpy as np

_SIGNALS = (
    *("from_anchor", "from_anchor_area", "from_ahead", "from_second_last", "from_third_last"),
    *("from_favourite", "from_closest", "near_usual", "near_at_this_hour", "near_lately"),
    *("visitors", "loyalty", "burst", "today", "trend", "habit", "age", "idle"),
    *("place_hour", "place_part", "block_density", "district_density"),
    *("category_hour", "category_share", "category_next"),
    *("taste", "recent_taste", "hourly_taste", "just_had", "first_visit_hour", "first_visit_next"),
    *("category_pull", "category_loyalty", "category_draw"),
    *("peers", "peers_now", "companions", "companions_now", "onward", "inward", "related"),
    *("kinship", "visitors_hour", "visitors_ago", "draw", "wait", "bpr", "mgm", "fine_mgm"),
    *("own_visits", "own_recency", "own_hour", "own_after_last", "is_last", "is_known"),
)
_CONTEXT = (
    *("one", "anchored", "gap", "within_minutes", "within_hours", "within_day", "earlier_gap"),
    *("last_hop", "hour_sine", "hour_cosine", "weekend", "history", "novelty", "usual_hop"),
    *("mainstream", "last_visitors", "last_district", "last_visits", "last_onward"),
    *("from_favourite", "has_categories", "tenure", "usual_draw", "usual_freshness", "last_wait"),
    *("last_today", "near_mass", "area_mass", "usual_mass", "burst_mass", "peers_mass"),
    *("companions_mass", "onward_mass"),
)
# What the signals from companions were for a user who had none. They told what one person did.
_NO_COMPANIONS = {"companions": np.log(0.5), "companions_now": np.log(0.02)}
_GONE_MASSES, _NO_MASS = ("companions_mass", "burst_mass"), 0.3 * np.log(0.1)
_OLD_ROWS, _ROWS = 512, 640


def name_weights(model: dict[str, Any]) -> None:
    """Every user is then ranked as one with no companions was, in a quiet hour."""
    model["context"], gone = list(_CONTEXT), list(map(_CONTEXT.index, _GONE_MASSES))
    for task in ("discovery", "returning"):
        gate, mixer, hidden = (model[f"{task}.{name}"] for name in ("gate", "mixer", "hidden"))
        model[f"{task}.signals"] = list(_SIGNALS[: len(hidden)])
        for weights in (gate, mixer):
            weights[0] += _NO_MASS * weights[gone].sum(axis=0)
        biases = mixer[0, len(hidden) : len(hidden) + hidden.shape[1]]
        for name, value in _NO_COMPANIONS.items():
            biases += value * hidden[_SIGNALS.index(name)]


def name_tables(snapshot: dict[str, Any]) -> None:
    """Every visit has full credit. Nothing says who made a transition between places, so until the
    next retrain those count as one person's, and are left out."""
    for name in ("born", "seen", "burst", "today", "trend", "habit", "draw", "wait"):
        snapshot[f"popularity.{name}"] = snapshot.pop(f"place.{name}")
    snapshot["popularity.today"] = snapshot["popularity.today"].clip(0)
    for name in ("visitors", "checkins"):
        snapshot[f"popularity.{name}"] = snapshot[f"place.{name}"]
    for old, new in (("latest", "just_tried"), ("city_clock", "clocks.newest")):
        by_city = snapshot.pop(old)
        snapshot[new] = np.insert(by_city, 0, 0, axis=0)
    established = np.full(len(snapshot["clocks.newest"]), 1000.0)
    snapshot["city_trust.first_visits"] = snapshot["city_trust.trust"] = established
    snapshot["recent_visitors"] = snapshot.pop("callers")
    snapshot["transitions"] = snapshot.pop("links")
    snapshot["user_tags.rows"] = snapshot["user_places.rows"] = snapshot.pop("trails")
    snapshot["user_tags"], snapshot["user_places"] = snapshot.pop("tags"), snapshot.pop("stops")
    del snapshot["companions"]

    index, counts = snapshot.pop("moves")
    kind, origin, target = np.unravel_index(index, (2, _OLD_ROWS, _OLD_ROWS))
    transitions = snapshot["category_transitions"] = np.zeros((_ROWS, 2, _ROWS + 1))
    transitions[origin, kind, target] = counts
    hours = snapshot["first_visit_hours"] = np.zeros((24 + 1, _ROWS + 1))
    hours[:, :_OLD_ROWS] = snapshot.pop("tries")[: 24 + 1]
    for table in (transitions, hours):
        table[..., _ROWS] = table.sum(axis=-1)
