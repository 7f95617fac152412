"""Time-sliced counts, from which Chen's coverage and TF-IDF weights are read.

Counts are kept per place. Category and city totals are sums of them, so a place can change
category or city by leaving its shelves and joining others.
"""

from flaneur.models.algorithms.coverage import category_weight, cover
from flaneur.models.compute.jit import Array, inline, lean, part
from flaneur.models.places.arrays import HOURS, PARTS, SLOTS, WEEK, Counts
from flaneur.models.units import DAY, HOUR

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PARTS_OF_DAY = ("night", "morning", "afternoon", "evening")
SLOT_NAMES = (*(f"{day} {part}" for day in DAYS for part in PARTS_OF_DAY), *DAYS, "week")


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
        counts.city_checkins[counts.city_categories[city_category].city, slot] += after - before
        arrived = int(counts.checkins[slot, city_category] > 0) - int(was_present)
        counts.cities[slot, counts.city_categories[city_category].category] += arrived
        counts.all_cities[slot] += arrived


@inline
def _count_hour(counts: Counts, place: int, category_row: int, hour: int, sign: int) -> None:
    # Hours only feed a signal, so they stop at the top of 16 bits rather than take 32.
    if 0 <= counts.hours[place, hour] + sign <= 0xFFFF:
        counts.hours[place, hour] += sign
        counts.category_hours[hour, category_row] += sign
        counts.category_hours[HOURS, category_row] += sign


@lean
def count_times(places: Array, counts: Counts, place: Array, local: Array, sign: int) -> None:
    """Add or take away check-ins at these places and local times."""
    for i in range(len(place)):
        row = places[place[i]]
        if row.zone < 0:
            continue
        slot = part_of(local[i])
        for each in (slot, wider(slot), WEEK):
            before = checkins_in(counts, place[i], each)
            _post(counts, row.category_set, each, before, before + sign)
        counts.parts[place[i], slot] += sign
        _count_hour(counts, place[i], row.category_row, hour_of(local[i]), sign)


@lean
def count_visits(places: Array, counts: Counts, place: Array, visitor: Array, sign: int) -> None:
    """Add or take away check-ins from places' totals. `visitor` marks one for each user."""
    for i in range(len(place)):
        row = places[place[i]]
        before = row.checkins
        row.checkins += sign
        row.visitors += sign if visitor[i] else 0
        if before == 0 or row.checkins == 0:
            counts.cell_places[row.block] += sign
            counts.cell_places[row.district] += sign


@lean
def add_to_totals(places: Array, counts: Counts, which: Array, sign: int) -> None:
    """Add or take away everything that these places contribute to the totals."""
    for place in which:
        row = places[place]
        if row.checkins == 0:
            continue
        counts.cell_places[row.block] += sign
        counts.cell_places[row.district] += sign
        for slot in range(SLOTS):
            count = checkins_in(counts, place, slot)
            if count:
                _post(counts, row.category_set, slot, count * (sign < 0), count * (sign > 0))
        for hour in range(HOURS):
            counts.category_hours[hour, row.category_row] += sign * counts.hours[place, hour]
            counts.category_hours[HOURS, row.category_row] += sign * counts.hours[place, hour]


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
    count = checkins_in(counts, place, slot)
    return cover(count, counts.checkins[slot, city_category], counts.visited[slot, city_category])


@inline
def tfidf_weight(counts: Counts, city_category: int, slot: int) -> float:
    """Equation 6."""
    city, category = (
        counts.city_categories[city_category].city,
        counts.city_categories[city_category].category,
    )
    return category_weight(
        counts.checkins[slot, city_category],
        counts.city_checkins[city, slot],
        counts.cities[slot, category],
        counts.all_cities[slot],
    )
