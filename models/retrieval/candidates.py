"""The start of retrieval: where the search should look, and the candidates that need no search."""

import numpy as np

from flaneur.models.algorithms import mgm
from flaneur.models.compute.fast_math import f32, u64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.features import co_visits, transitions
from flaneur.models.features.base import smoothed
from flaneur.models.features.categories import ALL_ROWS, share_of
from flaneur.models.features.city_clock import city_time
from flaneur.models.features.taste import taste_for
from flaneur.models.features.time_of_day import category_hour
from flaneur.models.geo.distance import E7, east_km, east_scale, north_km
from flaneur.models.places.arrays import HOURS
from flaneur.models.places.categories import OWN_ROWS
from flaneur.models.request import BLEND, DAY_TRIP_KM, POPULAR
from flaneur.models.retrieval.best_first import MOST_APT, MOST_CENTRES
from flaneur.models.retrieval.filters import Filters, offer
from flaneur.models.users import record as h
from flaneur.models.workspace import Workspace

WANTED = 300
"""How many places the search takes, besides three for each that is asked for."""
JUST_TRIED = 24
"""How many of the city's latest first visits are candidates."""
_PROMISING = 0.5


@lean
def start(work: Workspace, filters: Filters, barred: Array, suggest: bool) -> int:
    """Begin a query's candidates, and return how many the search should add.

    With `suggest`, they begin with the places that the user's and other people's visits point to.
    """
    progress, request, seen_by = work.progress, work.request, work.candidates.seen_by
    progress.query, progress.retrieved, progress.scored = progress.query % (2**31 - 1) + 1, 0, 0
    for place in barred:
        seen_by[place] = progress.query
    for row in range(0 if request.include_visited else work.user.distinct):
        seen_by[u64(work.buffers.tally[row, h.PLACE])] = progress.query
    _set_centres(work)
    _set_aptness(work)
    if suggest:
        _suggest(work, filters)
    # Just after a check-in the next is nearly always close by, and fewer candidates will do.
    wanted = int(WANTED * (1 - 0.4 * work.context.within_hours)) + 3 * request.k
    return wanted if request.model == BLEND else 4 * wanted


@part
def _set_centres(work: Workspace) -> None:
    """Look close to the anchor just after a check-in, and later also where the user often goes."""
    request, priorities, fresh = work.request, work.search.priorities, work.context.within_hours
    anchored, blend = work.context.anchored * (request.model != POPULAR), request.model == BLEND
    priorities.nearness, priorities.centres = anchored * (0.2 + 2 * fresh), 0
    priorities.now = city_time(work.state.clocks[request.city], request.time)
    _add_centre(work, 0.0, 0.0, anchored * (0.4 + fresh), 0.4)
    for centre in work.buffers.fine_centres[: min(work.user.fine_centres, 2 if blend else 6)]:
        east = east_km(int(centre[mgm.LON] * float(E7)), request.lon, east_scale(request.lat))
        north = north_km(int(centre[mgm.LAT] * float(E7)), request.lat)
        _add_centre(work, east, north, 0.07 if blend else 0.5, 0.4)
    for recent in work.recent[1 : work.user.recent]:
        pull = recent.at_this_hour + recent.lately + f32(0.2) * np.sqrt(f32(recent.visits))
        if pull > 0.5:
            _add_centre(work, recent.east, recent.north, 0.03 * np.sqrt(pull), 0.1)


@inline
def _add_centre(work: Workspace, east: float, north: float, pull: float, km: float) -> None:
    priorities = work.search.priorities
    if priorities.centres < MOST_CENTRES and east * east + north * north <= DAY_TRIP_KM**2:
        centre = work.search.centres[priorities.centres]
        centre.east, centre.north, centre.pull, centre.softness = east, north, pull, km
        priorities.centres += 1


@part
def _set_aptness(work: Workspace) -> None:
    """How well each category suits the user, the hour and the place before."""
    apt, hours, hour = work.search.apt, work.state.category_hours, work.progress.hour
    following, known = transitions.from_last_category(work)
    # Places' rhythms are against an even day, so take out how busy this hour is for everyone.
    busyness = f32(24 * (hours[hour, ALL_ROWS] + 1) / (hours[HOURS, ALL_ROWS] + 1) + 0.1)
    own_rows = min(len(work.traits), OWN_ROWS)
    for row in range(own_rows):
        apt[row] = work.scratch.category_tastes[row].tried
    rows = own_rows if own_rows < OWN_ROWS else ALL_ROWS
    for row in range(own_rows, rows):
        apt[row] = work.scratch.group_tastes[row - OWN_ROWS].tried
    for row in range(rows):
        share = share_of(f32(hours[HOURS, row]), work.state.overall[0])
        timely = category_hour(work, f32(hours[hour, row]), f32(hours[HOURS, row]))
        seen, expected = known * following[0, row] / share, known * following[0, ALL_ROWS]
        timely = np.sqrt(timely * smoothed(seen, expected, f32(100)))
        fit = np.sqrt(taste_for(work, apt[row], share) * timely / busyness)
        apt[row] = fit if work.request.model == BLEND else f32(100 * MOST_APT)


@part
def _suggest(work: Workspace, filters: Filters) -> None:
    user, tally = work.user, work.buffers.tally
    if work.request.include_visited:
        for recent in work.recent[: user.recent]:
            offer(work, filters, u64(recent.place))
        for row in range(max(user.distinct - 1024, 0), user.distinct):
            if tally[row, h.COUNT] > 1 or row >= user.distinct - 100:
                offer(work, filters, u64(tally[row, h.PLACE]))
    peers, linked = work.scratch.peer_visits, work.scratch.linked
    for row in range(1, peers.used[0] + 1):
        if co_visits.promise(peers.sums[row]) > _PROMISING:
            offer(work, filters, u64(peers.place_of[row]))
    for row in range(1, linked.used[0] + 1):
        if transitions.promise(linked.sums[row]) > _PROMISING:
            offer(work, filters, u64(linked.place_of[row]))
    for place in work.state.just_tried[work.request.city, :JUST_TRIED]:
        if place:
            offer(work, filters, u64(place - 1))
