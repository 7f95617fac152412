"""The counters behind the report. They are committed with the events, and name no user or place.

A tally's name is the JSON of `[kind, labels, day, sum]`. Days are counted in UTC from 1970, and
null stands for all time.

    kind     labels              sums
    lists    scenario, variant   see events/attribution.py
    hits     a group of users    visits, and the hits of each ranker: see hit_rate.py
    rejects  topic, code, field  count
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import orjson

from flaneur.models.messages.report import KEPT_DAYS

Kind = Literal["lists", "hits", "rejects"]
Labels = tuple[Any, ...]
Days = dict[int | None, Counter[str]]
"""The sums of each day."""

OUTCOMES = ("click", "save", "visit")
RANKERS = ("flaneur", "popularity")
HIT_RATE_K = 10
MOST_VARIANTS = 200
"""Pairs of scenario and variant. They are producers' text, so there could be any number."""


def tally_name(kind: Kind, labels: Iterable[Any], day: int | None, summed: str) -> str:
    return orjson.dumps([kind, list(labels), day, summed]).decode()


class Tallies:
    """Stored tallies, sorted out by kind and labels."""

    def __init__(self, stored: Mapping[str, int]) -> None:
        self._kinds: dict[Kind, dict[Labels, Days]] = defaultdict(dict)
        names = orjson.loads(f"[{','.join(stored)}]")
        for (kind, labels, day, summed), amount in zip(names, stored.values(), strict=True):
            days = self._kinds[kind].setdefault(tuple(labels), {})
            if day not in days:
                days[day] = Counter()
            days[day][summed] = amount

    def of(self, kind: Kind) -> dict[Labels, Days]:
        return self._kinds[kind]

    def latest_day(self, kind: Kind) -> int:
        """Days are kept and shown back from this one, so that a replayed history has a report."""
        return max((day or 0 for days in self.of(kind).values() for day in days), default=0)

    def outdated(self) -> list[str]:
        """The names of old days, and of the variants that are too many: idle, then smallest."""
        names = []
        for kind, cells in self._kinds.items():
            oldest = self.latest_day(kind) - KEPT_DAYS + 1
            surplus = _surplus(cells, oldest) if kind == "lists" else set()
            names += [
                tally_name(kind, labels, day, summed)
                for labels, days in cells.items()
                for day, sums in days.items()
                if labels in surplus or (day is not None and day < oldest)
                for summed in sums
            ]
        return names


def _surplus(variants: dict[Labels, Days], oldest: int) -> set[Labels]:
    def standing(labels: Labels) -> tuple[bool, int]:
        days = variants[labels]
        return max(day or 0 for day in days) >= oldest, days.get(None, Counter())["lists"]

    return set(sorted(variants, key=standing, reverse=True)[MOST_VARIANTS:])
