"""The user's own visits to a place. Only the ranker for `include_visited` sees these."""

from typing import Any

import numpy as np

from flaneur.models.compute.fast_math import exp, f32, i32, i64, log
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.simd import LANES, gather, store
from flaneur.models.features.base import Family, Reason
from flaneur.models.request import LONG_AGO, NO_PLACE
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.summary import fade, hours_apart, likeness_of_hour, visit_back
from flaneur.models.workspace import Workspace

_SUMS = (
    *("visits", "since", "span", "counted", "at_this_hour", "after_last", "after_last_two"),
    *("after_category", "after_such_gap", "decayed", "on_time", "on_weekday", "routine", "today"),
)
_LOGGED = (
    *("own_visits", "own_recency", "own_hour", "own_after_last", "own_after_last_two"),
    *("own_after_category", "own_after_such_gap", "own_decayed", "own_on_time", "own_weekday"),
    *("own_routine", "own_today", "own_overdue"),
)
FAMILY = Family(
    logged=_LOGGED,
    plain=("is_last", "is_known", "is_second_last"),
    scratch={
        # Row 0 stays zero, and each row of the user's tally has the one after its number.
        "own": lambda sizes: np.zeros(sizes.places + 1, [(name, "<f4") for name in _SUMS]),
        "own_row": lambda _: np.zeros(LANES, np.int64),
    },
    reasons=(Reason("you have been before", (*_LOGGED, "is_known"), at_least={"is_known": 1}),),
)


@inline
def _visit_or_none(work: Workspace, record: Array, back: int) -> tuple[int, int]:
    if back >= work.user.visits:
        return i32(NO_PLACE), i64(LONG_AGO)
    return visit_back(work, record, back)


@part
def prepare(work: Workspace, record: Array) -> None:
    """Sum up the visits that the record holds, by place."""
    own, user, local = work.scratch.own, work.user, work.request.local
    for row in range(user.distinct):
        own[row + 1] = own[0]
        own[row + 1].visits = work.buffers.tally[row, h.COUNT]
    latest, gap = _visit_or_none(work, record, 0)
    second_last = _visit_or_none(work, record, 1)[0] if latest == user.last else latest
    category = work.places[user.last].category if user.last >= 0 else 0
    for back in range(user.visits):
        place, ago = visit_back(work, record, back)
        sums, weight = own[work.buffers.row_of[place] + 1], exp(-f32(abs(ago - gap) / (30 * DAY)))
        if not sums.counted:
            sums.since = min(abs(ago), LONG_AGO)
        sums.span, sums.counted = abs(ago), sums.counted + 1
        on_time = weight * exp(-abs(hours_apart(ago % DAY)) * f32(1 / 1.5))
        sums.at_this_hour += likeness_of_hour(local, ago)
        sums.decayed += weight
        sums.on_time += on_time
        sums.on_weekday += on_time * ((ago + DAY // 2) // DAY % 7 == 0)
        sums.today += fade(ago, 12 * HOUR)

        before, before_ago = _visit_or_none(work, record, back + 1)
        if before == NO_PLACE:
            continue
        like_this_gap = exp(-abs(log(f32(before_ago - ago + 600) / f32(abs(gap) + 600))))
        sums.after_such_gap += weight * like_this_gap
        sums.after_category += weight * (category > 0 and work.places[before].category == category)
        if before == user.last:
            sums.after_last += 1
            sums.after_last_two += _visit_or_none(work, record, back + 2)[0] == second_last
            sums.routine += (on_time + f32(0.1) * weight) * (like_this_gap + f32(0.1))


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    own, row, user = work.scratch.own, work.scratch.own_row, work.user
    second_last = work.recent[1].place if user.recent > 1 else NO_PLACE
    for lane in range(LANES):
        place = work.candidates.place[first + lane]
        row[lane] = h.row_in_tally(work.buffers, user.distinct, place) + 1
        sums = own[row[lane]]
        tile.is_known[lane], tile.is_last[lane] = row[lane] > 0, place == user.last
        tile.is_second_last[lane] = place == second_last
        since = sums.since if sums.counted else f32(LONG_AGO)
        tile.own_recency[lane] = f32(LONG_AGO + HOUR) / (since + f32(HOUR))
        # The time since the last visit, against the usual time between visits.
        usual = (sums.span - since) / (sums.counted - 1) if sums.counted > 1 else since
        tile.own_overdue[lane] = (since + f32(HOUR)) / (max(usual, f32(0)) + f32(HOUR))
    store(tile.own_visits, 1.0 + gather(own.visits, row))
    store(tile.own_hour, 1.0 + 4.0 * gather(own.at_this_hour, row))
    store(tile.own_after_last, 1.0 + gather(own.after_last, row))
    store(tile.own_after_last_two, 1.0 + gather(own.after_last_two, row))
    store(tile.own_after_category, 1.0 + 3.0 * gather(own.after_category, row))
    store(tile.own_after_such_gap, 1.0 + 10.0 * gather(own.after_such_gap, row))
    store(tile.own_decayed, 1.0 + 10.0 * gather(own.decayed, row))
    store(tile.own_on_time, 1.0 + 20.0 * gather(own.on_time, row))
    store(tile.own_weekday, 1.0 + 20.0 * gather(own.on_weekday, row))
    store(tile.own_routine, 1.0 + 30.0 * gather(own.routine, row))
    store(tile.own_today, 1.0 + 10.0 * gather(own.today, row))
