"""How well a place and its category suit this hour and this part of the week."""

from typing import Any

from flaneur.models.compute.fast_math import f32, i64, log
from flaneur.models.compute.jit import inline, part
from flaneur.models.compute.simd import LANES, gather, larger, load, prefetch, store
from flaneur.models.features.base import Family, Reason, smoothed
from flaneur.models.features.categories import ALL_ROWS
from flaneur.models.places.arrays import HOURS, PARTS
from flaneur.models.places.slot_counts import part_of
from flaneur.models.workspace import Workspace

USUALLY_OPEN = 0.25
"""With no hours given, a kind of place that is open less often than this loses rank."""

FAMILY = Family(
    logged=("place_hour", "place_part", "category_hour", "first_visit_hour"),
    helpers=("visits_around_now", "likely_shut"),
    reasons=(
        Reason(
            "busy on {part_of_week}s",
            ("place_hour", "place_part", "category_hour", "first_visit_hour", "visitors_hour"),
            at_least={"visitors": 6, "place_part": 1.4},
            held_back="quiet at this hour",
        ),
    ),
)


@inline
def category_hour(work: Workspace, in_hour: Any, always: Any) -> Any:
    """A category's share of this hour's check-ins, against its share of all."""
    everyone = work.state.category_hours[:, ALL_ROWS]
    hour_share = (everyone[work.progress.hour] + 1) / (everyone[HOURS] + 1)
    return smoothed(in_hour * f32(1 / hour_share), always, f32(200))


@inline
def fetch(work: Workspace, place: int) -> None:
    for hour in (work.progress.hour, (work.progress.hour + 24) % HOURS):
        prefetch(work.counts.hours[place], 2 * hour)
    prefetch(work.counts.parts[place], 4 * part_of(work.request.local))


@part
def compute(work: Workspace, first: int, tile: Any) -> None:
    place, about = work.candidates.place[first:], work.candidates.about[first:]
    hour, row, by_category = work.progress.hour, about.category_row, work.state.category_hours
    in_hour, always = gather(by_category[hour], row), gather(by_category[HOURS], row)
    store(tile.category_hour, category_hour(work, in_hour, always))

    tries, clock = work.state.first_visit_hours, hour % 24
    before, after = (clock + 23) % 24, (clock + 1) % 24
    around = gather(tries[before], row) + gather(tries[clock], row) + gather(tries[after], row)
    all_around = tries[before, ALL_ROWS] + tries[clock, ALL_ROWS] + tries[after, ALL_ROWS]
    share = (all_around + 1) / (tries[24, ALL_ROWS] + 1)
    store(tile.first_visit_hour, smoothed(around / share, gather(tries[24], row), 30.0))

    midnight, other_days = hour - clock, (hour + 24) % HOURS
    for lane in range(LANES):
        hours = work.counts.hours[place[lane]]
        beside = i64(hours[midnight + before]) + hours[midnight + after] + hours[other_days]
        tile.visits_around_now[lane] = 2 * i64(hours[hour]) + beside
    # A place's own shares are of all its check-ins. The fewer of those have credit, the more the
    # shares are one tireless account's doing, and the less they weigh.
    credited = load(tile.checkins) / larger(gather(work.places.checkins, place), 1)
    checkins, credit = load(tile.checkins) * credited, credited * credited
    hour_share = (by_category[hour, ALL_ROWS] + 1) / (by_category[HOURS, ALL_ROWS] + 1)
    this_hour = credit * load(tile.visits_around_now) / (5 * hour_share)
    store(tile.place_hour, (this_hour + 10.0 * load(tile.category_hour)) / (checkins + 10.0))
    this_part = credit * gather(work.counts.parts[:, part_of(work.request.local)], place)
    store(tile.place_part, smoothed(this_part * f32(PARTS), checkins, 20.0))

    # The guess gives way to the place's own hours, and to visits at about this hour.
    for lane in range(LANES):
        is_guess = not (work.places[place[lane]].hours or work.request.checking_in)
        rhythm = work.rhythms[about[lane].group]
        tile.likely_shut[lane] = max(rhythm[clock], rhythm[after]) if is_guess else 1
    for lane in range(LANES):
        odds = min(max(tile.likely_shut[lane], f32(0.005)) / f32(USUALLY_OPEN), f32(1))
        tile.likely_shut[lane] = -log(odds) / (f32(1) + f32(0.2) * tile.visits_around_now[lane])
