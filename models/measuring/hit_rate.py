"""The live hit rate: first visits are ranked after they are planned and before they are learnt.

It asks what the new-places task of `flaneur evaluate` asks. The results join the tallies of the
change, so they are committed with the visits or not at all.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.engine import Engine
from flaneur.models.events.changes import Change, CheckIns, Events, Visited, Work
from flaneur.models.events.draft import Records
from flaneur.models.geo import timezones
from flaneur.models.measuring.popularity import is_popular
from flaneur.models.measuring.tallies import HIT_RATE_K, RANKERS, tally_name
from flaneur.models.messages.queries import Query
from flaneur.models.places.arrays import PLACE
from flaneur.models.questions.question import place_numbers
from flaneur.models.questions.samples import ask_everything
from flaneur.models.shared_state import SharedState
from flaneur.models.units import DAY
from flaneur.models.users.merges import owner_of
from flaneur.models.users.summary import CLOCK_SLACK
from flaneur.models.users.visits import latest_visit, person_of, places_of

TIME_SHARE = 0.02
GROUPS = 32
"""Users fall into groups by their hash, which gives intervals with nothing kept for any user."""

_MOST_SAVED = 0.04  # seconds, and so about the longest that sampling holds a commit back


class Visit(NamedTuple):
    person: int
    time: int
    place: int


class HitSampler:
    """Samples as many visits as fit in a share of the time that passes. None samples them all."""

    def __init__(
        self, share: float | None = TIME_SHARE, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self._share, self._clock = share, clock
        self._saved, self._then = _MOST_SAVED / 2 if share else 0.0, clock()
        self._random = np.random.default_rng()

    def sample(
        self,
        engine: Engine,
        work: Work,
        records: Records,
        archives: Mapping[str, bytes],
        change: Change,
    ) -> None:
        """Add to the tallies of a change that has been planned, and not yet applied."""
        entry, checkins = change.entry, work.checkins if isinstance(work, Events) else work
        if not isinstance(entry, Visited) or not isinstance(checkins, CheckIns):
            return
        size = len(entry.visits)
        if not (drawn := self._random.binomial(size, self._chance())):
            return
        shared, start = engine.shared, self._clock()
        visits = _predictable(shared, entry, self._random.choice(size, drawn, replace=False))
        self._saved -= self._clock() - start
        if not len(visits):
            return
        load_kernels()
        start, found = self._clock(), Counter[str]()
        # Keeping the index up to date would cost more than the samples, so it waits for the next.
        is_unindexed = shared.index is None or shared.unindexed is not None
        try:
            for visit in (Visit._make(each.item()) for each in visits):
                if self._share is not None and self._clock() - start > self._saved:
                    break
                if user := _user_before(engine, visit, checkins, records, archives):
                    found.update(_tallies(visit, _hits(engine, visit, *user)))
        finally:
            if is_unindexed:
                shared.postpone_indexing()
            self._saved -= self._clock() - start
        change.tallies.update(found)

    def _chance(self) -> float:
        """It moves smoothly with the time saved. Taking the first visit after each wait instead
        would pass over those that follow another closely, which are the easiest to predict."""
        if self._share is None:
            return 1.0
        then, self._then = self._then, self._clock()
        self._saved = min(self._saved + self._share * (self._then - then), _MOST_SAVED)
        return min(max(2 * self._saved / _MOST_SAVED, 0.0), 1.0) ** 3


@cache
def load_kernels() -> None:
    timezones.warm()
    ask_everything()
    is_popular(np.zeros(1, PLACE), 0, HIT_RATE_K, np.zeros(0, np.int32), (0, 0, 0, 0))


def _predictable(shared: SharedState, entry: Visited, rows: Array) -> Array:
    """Of these rows, the first visits to known places by known users, less those that come late."""
    visits = entry.visits.take(rows[entry.first[rows] & (entry.history["places"][rows] > 0)])
    places = shared.places.rows.take(visits["place"])
    is_known = (places["checkins"] > 0) | shared.places.fields.listed[visits["place"]]
    # A device with a fast clock must not make everyone else's visits late.
    learnt_until = shared.features.state.clocks["newest"][places["city"]].clip(0, int(time.time()))
    is_late = visits["time"].astype(np.int64) + CLOCK_SLACK < learnt_until
    return visits[is_known & ~is_late][list(Visit._fields)]


def _user_before(
    engine: Engine, visit: Visit, work: CheckIns, records: Records, archives: Mapping[str, bytes]
) -> tuple[str, bytes] | None:
    """Who made a visit, and their record with the work's earlier check-ins in it.

    None if they had no visit before it, or have one stored that is as late, or if no check-in of
    the work made it: a merge moves old visits.
    """
    for row in np.flatnonzero(work.time == visit.time).tolist():
        sender = work.user_ids[work.user[row]]
        user_id = owner_of(records[sender]) or sender
        if int.from_bytes(person_of(user_id), "little") == visit.person:
            break
    else:
        return None
    record = records[user_id]
    if record and latest_visit(record) >= visit.time:
        return None
    if len(rows := np.flatnonzero((work.user == work.user[row]) & (work.time < visit.time))):
        earlier = replace(work.take(rows), user_ids=[sender], user=np.zeros_like(rows))
        theirs = {each: records[each] for each in (sender, user_id)}
        record = engine.plan(earlier, theirs, archives, 0).records.get(user_id, record)
    if not record or latest_visit(record) < 0 or visit.place in places_of(record):
        return None
    return user_id, record


def _hits(engine: Engine, visit: Visit, user_id: str, record: bytes) -> tuple[bool, bool]:
    """Whether each of `RANKERS` lists the place."""
    query = Query(user_id=user_id, intent="checkin", include_visited=False, k=HIT_RATE_K)
    items = engine.answer(query, {user_id: record}, visit.time).items
    places, asked = engine.shared.places, engine.answerer.pipeline.request
    box = asked.south, asked.north, asked.west, asked.width
    return (
        visit.place in place_numbers(places, [item.poi_id for item in items]),
        is_popular(places.rows[: len(places)], visit.place, HIT_RATE_K, places_of(record), box),
    )


def _tallies(visit: Visit, hits: tuple[bool, bool]) -> list[str]:
    sums = ["visits", *(ranker for ranker, is_hit in zip(RANKERS, hits, strict=True) if is_hit)]
    days = visit.time // DAY, None
    return [tally_name("hits", [visit.person % GROUPS], day, each) for day in days for each in sums]
