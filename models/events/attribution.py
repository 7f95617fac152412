"""What became of the lists that were shown, counted in the same commit as the events.

A list is clicked, saved or visited if its user did that to any of its places soon enough after.
Each user's `outcomes` section holds their own counts, and which of their lists have been counted.
The tallies hold sums over users of those counts and their products, from which a rate follows with
an interval that treats each user as one sample.

Only lists that are still kept can gain an outcome. Erasure and retention leave the tallies alone,
since they name nobody.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from flaneur.models.events.draft import Draft
from flaneur.models.events.types import feedback, shown
from flaneur.models.measuring.tallies import tally_name
from flaneur.models.units import DAY
from flaneur.models.users.activity import line_of, second_of
from flaneur.models.users.user import User
from flaneur.models.users.visits import collect, latest_visit

WINDOWS = {"click": DAY, "save": DAY, "visit": 7 * DAY}
"""Each outcome, and how long after a list it counts."""
SUMS = (
    "users",
    "lists",
    "lists^2",
    *(f"{outcome}{product}" for product in ("", "^2", "*lists") for outcome in WINDOWS),
)
MOST_SAMPLES = 64
"""A user's counts are kept for the scenarios and variants that they were shown most lately."""

_CAUSES = {"click", "save", "undo", "merge"}


class Attribution:
    """Gathers each user's counts before and after, and turns them into tallies at the end."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._moves: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)

    def update(self, user: User, record: bytes, visits_changed: bool) -> None:
        """Call it with the user's visits as they will be, and before their lists are trimmed."""
        activity = user.activity
        new = shown.countable(activity.lines("shown"), self._draft.new_lists.get(user.id, []))
        # By source, scenario and variant: the totals, and each day's counts and lists' outcomes.
        samples = {tuple(row[1:4]): row[4:] for row in activity.rows("outcomes")}
        alike: dict[tuple[Any, ...], int] = {}
        for _, (message, second, _) in new:
            key = message.user_id, message.scenario, message.variant, second // DAY
            alike[key] = alike.get(key, 0) + 1
        for (user_id, scenario, variant, day), lists in alike.items():
            sample = user.source(user_id), scenario, variant
            if sample not in samples:
                samples[sample] = [[0] * (1 + len(WINDOWS)), {}]
            totals, days = samples[sample]
            self._count(sample, totals, days, day, 0, lists)

        latest = max(latest_visit(record), activity.latest("click"), activity.latest("save"))
        is_late = any(event.second <= latest for _, event in new)
        if is_late or visits_changed or not _CAUSES.isdisjoint(activity.changed):
            self._match(user, record, samples)
        elif not new:
            return
        oldest = str(second_of(shown.latest_lists(activity.lines("shown"))[0]) // DAY).zfill(5)
        lines = []
        for sample, (totals, days) in samples.items():
            latest_day = max(days)
            kept = {day: days[day] for day in days if day >= oldest or day == latest_day}
            lines.append(line_of(int(latest_day) * DAY, *sample, totals, kept))
        activity.replace("outcomes", sorted(lines)[-MOST_SAMPLES:])

    def tallies(self) -> Iterator[tuple[str, int]]:
        for (*labels, day), moves in self._moves.items():
            counts = np.array(moves).reshape(-1, 2, 1 + len(WINDOWS))
            lists, outcomes = counts[..., :1], counts[..., 1:]
            terms = lists > 0, lists, lists**2, outcomes, outcomes**2, outcomes * lists
            before, after = np.concatenate(terms, axis=2).sum(axis=0)
            for name, amount in zip(SUMS, (after - before).tolist(), strict=True):
                if amount:
                    yield tally_name("lists", labels, day, name), amount

    def _count(
        self,
        sample: tuple[Any, ...],
        totals: list[int],
        days: dict[str, Any],
        day: int,
        column: int,
        amount: int,
    ) -> None:
        if (key := f"{day:05}") not in days:
            days[key] = [[0] * len(totals), []]
        for cell, counts in ((day, days[key][0]), (None, totals)):
            moves = self._moves[sample[1], sample[2], cell]
            moves += counts
            counts[column] += amount
            moves += counts

    def _match(self, user: User, record: bytes, samples: dict[tuple[Any, ...], Any]) -> None:
        """Bring the outcomes of each list that was counted into line with the user's events."""
        originals = self._draft.shared.places.fields.originals
        done = self._done(user, record)
        for second, source, poi_ids, scenario, variant in user.activity.rows("shown"):
            totals, days = samples.get(sample := (source, scenario, variant), (None, {}))
            if (day := days.get(f"{second // DAY:05}")) is None:
                continue
            reached = {
                column
                for poi_id in done.keys() & map(originals.get, poi_ids, poi_ids)
                for column, first, last in done[poi_id]
                if first <= second <= last
            }
            if reached or day[1]:
                name = zlib.crc32(line_of(second, poi_ids))
                counted = {column for each, column in day[1] if each == name}
                for column in sorted(reached ^ counted):
                    (day[1].append if column in reached else day[1].remove)([name, column])
                    amount = 1 if column in reached else -1
                    self._count(sample, totals, days, second // DAY, column, amount)

    def _done(self, user: User, record: bytes) -> dict[str, list[tuple[int, int, int]]]:
        """For each place, the column of each outcome there, and the span of the lists it is for."""
        fields, since = self._draft.shared.places.fields, user.activity.oldest("shown")
        visits = collect([record], [None])
        visits = visits[visits["time"] >= since][["time", "place"]].tolist()
        done = defaultdict(list)
        for column, (outcome, window) in enumerate(WINDOWS.items(), 1):
            if outcome == "visit":
                events = [(second, fields.poi_ids[place]) for second, place in visits]
            else:
                rows = feedback.in_force(user.activity, outcome, fields.originals, since)
                events = [(second, poi_id) for second, _, poi_id in rows]
            for second, poi_id in events:
                done[poi_id or ""].append((column, second - window, second))
        return done
