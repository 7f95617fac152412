"""Time-sliced counts, from which Chen's coverage and TF-IDF weights are read.

Counts are kept per place. Category and city totals are sums of them, so a place can change
category or city by leaving one set of totals and joining another. What a place adds to a slot is
capped by how many people go there, so that one account's check-ins cannot bend the totals. Errands
are counted, but take no part in the weights.
"""

from flaneur.models.algorithms.coverage import category_weight, cover
from flaneur.models.compute.fast_math import i64
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.places.arrays import HOURS, PARTS, SLOTS, WEEK, Counts
from flaneur.models.units import DAY, HOUR

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PARTS_OF_DAY = ("night", "morning", "afternoon", "evening")
SLOT_NAMES = (*(f"{day} {part}" for day in DAYS for part in PARTS_OF_DAY), *DAYS, "week")
BASE_CAP, CAP_PER_VISITOR = 60, 12


@inline
def part_of(local: int) -> int:
    """The slot of a local time in epoch seconds. The epoch was a Thursday."""
    return (local // (6 * HOUR) + 3 * 4) % PARTS


@inline
def hour_of(local: int) -> int:
    return local % DAY // HOUR + (24 if part_of(local) >= 5 * 4 else 0)


@inline
def wider(slot: int) -> int:
    """The day of a part, or the week of a day."""
    return PARTS + slot // 4 if slot < PARTS else WEEK


@inline
def checkins_in(counts: Counts, place: int, slot: int) -> int:
    if slot < PARTS:
        return counts.parts[place, slot]
    first, last = (0, PARTS) if slot == WEEK else ((slot - PARTS) * 4, (slot - PARTS + 1) * 4)
    total = 0
    for each in range(first, last):
        total += counts.parts[place, each]
    return total


@inline
def _capped(count: int, visitors: int) -> int:
    return min(count, BASE_CAP + CAP_PER_VISITOR * visitors)


@part
def _post(counts: Counts, category_set: int, slot: int, before: int, after: int) -> None:
    """Carry a change in one place's count into its categories' totals."""
    for i in range(counts.category_sets[category_set, 0]):
        city_category = counts.category_sets[category_set, 1 + i]
        if counts.city_categories[city_category].city == 0:
            return
        was_present = counts.checkins[slot, city_category] > 0
        counts.checkins[slot, city_category] += after - before
        counts.visited[slot, city_category] += int(after > 0) - int(before > 0)
        about = counts.city_categories[city_category]
        if not about.errand:
            counts.city_checkins[about.city, slot] += after - before
            arrived = int(counts.checkins[slot, city_category] > 0) - int(was_present)
            counts.cities[slot, about.category] += arrived
            counts.all_cities[slot] += arrived


@inline
def _post_hour(counts: Counts, category_row: int, hour: int, change: int) -> None:
    counts.category_hours[hour, category_row] += change
    counts.category_hours[HOURS, category_row] += change


@part
def _post_place(places: Array, counts: Counts, place: int, sign: int) -> None:
    """Add or take away all of a place's slots and hours."""
    row, visitors = places[place], counts.visitors[place]
    for slot in range(SLOTS):
        count = _capped(checkins_in(counts, place, slot), visitors)
        if count:
            _post(counts, row.category_set, slot, count * (sign < 0), count * (sign > 0))
    for hour in range(HOURS):
        count = _capped(i64(counts.hours[place, hour]), visitors)
        _post_hour(counts, row.category_row, hour, sign * count)


@lean
def count_times(places: Array, counts: Counts, place: Array, local: Array, sign: int) -> None:
    """Add or take away check-ins at these places and local times."""
    for i in range(len(place)):
        row, visitors = places[place[i]], counts.visitors[place[i]]
        if row.zone < 0:
            continue
        slot, hour = part_of(local[i]), hour_of(local[i])
        for each in (slot, wider(slot), WEEK):
            count = checkins_in(counts, place[i], each)
            before, after = _capped(count, visitors), _capped(count + sign, visitors)
            _post(counts, row.category_set, each, before, after)
        counts.parts[place[i], slot] += sign
        # Hours only feed a signal, so they stop at the top of 16 bits rather than take 32.
        count = i64(counts.hours[place[i], hour])
        if 0 <= count + sign <= 0xFFFF:
            counts.hours[place[i], hour] += sign
            change = _capped(count + sign, visitors) - _capped(count, visitors)
            _post_hour(counts, row.category_row, hour, change)


@lean
def count_visits(places: Array, counts: Counts, place: Array, visitor: Array, sign: int) -> None:
    """Add or take away check-ins from places' totals. `visitor` marks one for each user."""
    for i in range(len(place)):
        row = places[place[i]]
        before = row.checkins
        row.checkins += sign
        if before == 0 or row.checkins == 0:
            counts.cell_places[row.block] += sign
            counts.cell_places[row.district] += sign
        if visitor[i]:
            row.visitors += sign
            total = checkins_in(counts, place[i], WEEK)
            at_cap = _capped(total, min(row.visitors, row.visitors - sign)) < total
            if at_cap:
                _post_place(places, counts, place[i], -1)
            counts.visitors[place[i]] = row.visitors
            if at_cap:
                _post_place(places, counts, place[i], 1)


@lean
def add_to_totals(places: Array, counts: Counts, which: Array, sign: int) -> None:
    """Add or take away everything that these places contribute to the totals."""
    for place in which:
        row = places[place]
        counts.visitors[place] = row.visitors
        if row.checkins:
            counts.cell_places[row.block] += sign
            counts.cell_places[row.district] += sign
            _post_place(places, counts, place, sign)


@inline
def busy_slot(counts: Counts, city: int, local: int, by_part: bool) -> int:
    """The slot of a local time, widened until the city has check-ins in it."""
    slot = part_of(local) if by_part else wider(part_of(local))
    while slot != WEEK and counts.city_checkins[city, slot] == 0:
        slot = wider(slot)
    return slot


@inline
def cover_of(counts: Counts, place: int, city_category: int, slot: int) -> float:
    """Equation 5."""
    count = _capped(checkins_in(counts, place, slot), counts.visitors[place])
    return cover(count, counts.checkins[slot, city_category], counts.visited[slot, city_category])


@inline
def tfidf_weight(counts: Counts, city_category: int, slot: int) -> float:
    """Equation 6, or 0 for an errand."""
    about = counts.city_categories[city_category]
    return category_weight(
        0 if about.errand else counts.checkins[slot, city_category],
        counts.city_checkins[about.city, slot],
        counts.cities[slot, about.category],
        counts.all_cities[slot],
    )
