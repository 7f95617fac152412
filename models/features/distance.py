"""How far a place is from the anchor, and from the places where the user goes."""

from typing import Any

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.fast_math import f32, log
from flaneur.models.compute.jit import inline, part
from flaneur.models.compute.simd import LANES, larger, load, smaller, spread, store
from flaneur.models.features.base import FAR, Family, Reason
from flaneur.models.geo.distance import east_km, east_scale, north_km
from flaneur.models.request import AREA, DAY_TRIP_KM
from flaneur.models.users.summary import FAR_AWAY
from flaneur.models.workspace import Workspace

_USUAL_AREA = (
    *("from_second_last", "from_third_last", "from_favourite", "from_closest"),
    *("near_usual", "near_at_this_hour", "near_lately", "mgm", "fine_mgm"),
)
FAMILY = Family(
    logged=("from_anchor", "from_anchor_area", "from_ahead", *_USUAL_AREA[:-2]),
    plain=("mgm", "fine_mgm"),
    helpers=("east", "north", "too_far"),
    scratch={"log_mgm": lambda sizes: np.zeros((2, sizes.places + LANES), np.float32)},
    reasons=(
        Reason(
            "{near}",
            ("from_anchor", "from_anchor_area"),
            at_most={"from_anchor_area": 1 + 3**2},
            held_back="farther away",
        ),
        Reason(
            "in an area you visit",
            _USUAL_AREA,
            at_most={"from_closest": 1},
            held_back="outside the user's usual areas",
        ),
    ),
)
_ANYWHERE_KM = 2.0
"""In a map's rectangle, every place counts as this far away."""


@part
def compute_all(work: Workspace, start: int, stop: int) -> None:
    """MGM's log probability at both radii, for a run of candidates."""
    lat, lon, alpha = (
        work.candidates.lat[start:stop],
        work.candidates.lon[start:stop],
        work.settings.alpha,
    )
    coarse = work.buffers.centres[: work.user.centres]
    fine = work.buffers.fine_centres[: work.user.fine_centres]
    mgm.log_probability(coarse, alpha, lat, lon, work.scratch.log_mgm[0][start:stop])
    mgm.log_probability(fine, alpha, lat, lon, work.scratch.log_mgm[1][start:stop])


@inline
def _squared_km(tile: Any, east: float, north: float) -> Any:
    across, up = load(tile.east) - east, load(tile.north) - north
    return smaller(across * across + up * up, FAR)


@inline
def _recent_position(work: Workspace, i: int) -> tuple[float, float]:
    if i >= work.user.recent:
        return work.user.favourite_east, work.user.favourite_north
    return work.recent[i].east, work.recent[i].north


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    """Distances are squared kilometres, plus a floor."""
    request, user, scale = work.request, work.user, east_scale(work.request.lat)
    lat, lon = work.candidates.lat[first:], work.candidates.lon[first:]
    for lane in range(LANES):
        tile.east[lane] = east_km(lon[lane], request.lon, scale)
        tile.north[lane] = north_km(lat[lane], request.lat)
    squared = load(tile.east) * load(tile.east) + load(tile.north) * load(tile.north)
    if request.anchor == AREA:
        squared = spread(_ANYWHERE_KM**2)
    store(tile.from_anchor, smaller(squared, FAR) + 0.001)
    store(tile.from_anchor_area, smaller(squared, DAY_TRIP_KM**2) + 1.0)
    # Left to itself, any model would send a traveller back to the places around their home.
    store(tile.too_far, larger(squared * DAY_TRIP_KM**-2, 1))
    for lane in range(LANES):
        tile.too_far[lane] = f32(5) * log(tile.too_far[lane])
    store(tile.mgm, larger(load(work.scratch.log_mgm[0][first:]), -6))
    store(tile.fine_mgm, larger(load(work.scratch.log_mgm[1][first:]), -6))

    skipped = int(user.recent > 0 and user.last == work.recent[0].place)
    east, north = _recent_position(work, skipped)
    store(tile.from_second_last, _squared_km(tile, east, north) + 0.01)
    # Where the last hop, taken again, would lead.
    store(tile.from_ahead, _squared_km(tile, -east, -north) + 0.01)
    if request.anchor == AREA:
        store(tile.from_ahead, _squared_km(tile, FAR_AWAY, FAR_AWAY) + 0.01)
    east, north = _recent_position(work, skipped + 1)
    store(tile.from_third_last, _squared_km(tile, east, north) + 0.01)
    store(tile.from_favourite, _squared_km(tile, user.favourite_east, user.favourite_north) + 0.01)

    closest = spread(FAR)
    usual = at_this_hour = lately = spread(0.01)
    for recent in work.recent[skipped : user.recent]:
        apart = _squared_km(tile, recent.east, recent.north)
        closest, nearness = smaller(closest, apart), 1.0 / (apart + 0.05)
        usual = usual + nearness * np.sqrt(f32(recent.visits))
        at_this_hour = at_this_hour + nearness * recent.at_this_hour
        lately = lately + nearness * recent.lately
    store(tile.from_closest, closest + 0.0025)
    store(tile.near_usual, usual)
    store(tile.near_at_this_hour, at_this_hour)
    store(tile.near_lately, lately)
