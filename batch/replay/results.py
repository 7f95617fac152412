"""The replay's figures, with their confidence intervals, and its report."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from flaneur.batch.protocols.common import Size
from flaneur.batch.replay.timeline import Question
from flaneur.batch.report import Plot, Report, Reported, Section, Table
from flaneur.models.compute.jit import Array
from flaneur.models.units import DAY, HOUR

BLEND, DEFAULT = "blend", "blend, default beta"
ACTIVITY = {"1-4": 1, "5-19": 5, "20-99": 20, "100+": 100}
"""Groups of users, by their check-ins before the query."""
GAPS = {"<1 h": 0, "1-6 h": HOUR, "6-24 h": 6 * HOUR, "1-7 d": DAY, "7 d+": 7 * DAY}
"""Groups of queries, by the time since the user's last check-in."""


class Judged(NamedTuple):
    """One list. `rank` counts from 0, and is None for a miss."""

    rank: int | None
    diversity: float
    coverage: float
    places: list[int]


class Estimate(BaseModel):
    """A mean, and the half width of its 95% interval."""

    mean: float
    margin: float


class Scores(BaseModel):
    hit_rate: Estimate
    ndcg: Estimate
    diversity: Estimate
    coverage: Estimate
    catalogue_share: float
    """Of the places that may be shown, those that were."""
    hit_rate_by_activity: dict[str, float | None]
    hit_rate_by_gap: dict[str, float | None]


class Task(BaseModel):
    queries: int
    queries_by_activity: dict[str, int]
    queries_by_gap: dict[str, int]
    models: dict[str, Scores]

    def table(self, title: str, corner: str = "Model") -> Table:
        columns = {"HR@10": ".4f", "±": ".4f", "NDCG@10": ".4f", "± ": ".4f"}
        columns |= {"div@10": ".3f", "Coverage": ".3f", "Catalogue": ".1%"}
        rows = {
            name: [
                *(s.hit_rate.mean, s.hit_rate.margin, s.ndcg.mean, s.ndcg.margin),
                *(s.diversity.mean, s.coverage.mean, s.catalogue_share),
            ]
            for name, s in self.models.items()
        }
        return Table(f"{title} ({self.queries:,} queries)", corner, columns, rows, ["HR@10"])

    def bars(self, title: str) -> Plot:
        rates = [scores.hit_rate.mean for scores in self.models.values()]
        return Plot(title, "bars", list(self.models), {"HR@10": rates})

    def section(self, title: str, text: str) -> Section:
        """The figures, and then the hit rate by gap and by activity."""
        tables, plots = [self.table("Ten places")], [self.bars("Hit rate by model")]
        for by, axis in (("gap", "time since the last check-in"), ("activity", "activity")):
            counts = getattr(self, f"queries_by_{by}")
            rates = {m: [*getattr(s, f"hit_rate_by_{by}").values()] for m, s in self.models.items()}
            columns = {f"{group} ({n:,})": ".4f" for group, n in counts.items()}
            tables.append(Table(f"HR@10 by {axis}", "Model", columns, rates, list(columns)))
            plots.append(Plot(f"Hit rate by {axis}", "lines", list(counts), rates))
        return Section(title, text, tables, plots)


class ReplayResult(Reported):
    """A task is None if it was not run, or the data had no question for it."""

    protocol: Literal["replay"] = "replay"
    data: Size
    validation: bool
    hour_ahead: Task | None
    new_places: Task | None
    all_places: Task | None
    freshness: Task | None
    retrains: int
    nights: int

    def report(self, name: str) -> Report:
        sections = []
        if self.hour_ahead:
            sections.append(
                self.hour_ahead.section(
                    "An hour ahead",
                    "A feed is asked for an hour before each first visit to a destination in the "
                    "last fifth, given the user, that earlier time and the check-ins known by "
                    "then. No model may show an errand. The blend is at beta 0 unless it says "
                    "otherwise, activity is the user's earlier check-ins, and ± is a 95% interval "
                    "that treats each user as one sample.",
                )
            )
        if self.new_places:
            sections.append(
                self.new_places.section(
                    "The next new place",
                    "Each first visit, errands included, is predicted at its very second, with "
                    "intent=checkin and without the places that the user has been to.",
                )
            )
        if self.all_places:
            sections.append(
                self.all_places.section(
                    "The next check-in", "Every check-in is predicted, returns included."
                )
            )
        if self.freshness:
            sections.append(
                Section(
                    "Freshness",
                    "The next new place again. The frozen model learns nothing after the first "
                    "four fifths. The retrained one streams, and was retrained on "
                    f"{self.retrains} of {self.nights} nights.",
                    [self.freshness.table("The blend", "Updates")],
                    [self.freshness.bars("Hit rate by how the model is updated")],
                )
            )
        title = f"Replay of {'the first 80% of ' * self.validation}{name}"
        return Report(title, self.data.facts(), sections)


def summarise(
    questions: Sequence[Question], lists: Mapping[str, Sequence[Sequence[Judged]]], shown: int
) -> Task:
    """`lists` has, for each model and question, a list from each of the model's variants."""
    users = user_numbers([question.moment.user_id for question in questions])
    by_activity = _groups(ACTIVITY, [question.history for question in questions])
    by_gap = _groups(GAPS, [question.gap for question in questions])

    def scores(judged: Sequence[Judged]) -> Scores:
        gains = np.array([0 if j.rank is None else 1 / math.log2(j.rank + 2) for j in judged])
        return Scores(
            hit_rate=estimate(gains > 0, users),
            ndcg=estimate(gains, users),
            diversity=estimate(np.array([j.diversity for j in judged]), users),
            coverage=estimate(np.array([j.coverage for j in judged]), users),
            catalogue_share=len({place for j in judged for place in j.places}) / max(shown, 1),
            hit_rate_by_activity=_means(gains > 0, by_activity),
            hit_rate_by_gap=_means(gains > 0, by_gap),
        )

    return Task(
        queries=len(questions),
        queries_by_activity={name: mask.sum() for name, mask in by_activity.items()},
        queries_by_gap={name: mask.sum() for name, mask in by_gap.items()},
        models={
            name: max(map(scores, zip(*rows, strict=True)), key=lambda s: s.hit_rate.mean)
            for name, rows in lists.items()
        },
    )


def user_numbers(user_ids: Sequence[str]) -> Array:
    return np.unique(user_ids, return_inverse=True)[1]


def estimate(values: Array, users: Array) -> Estimate:
    """One user's queries are alike, so the error is summed by user before it is squared."""
    residuals = np.bincount(users, values - values.mean())
    return Estimate(mean=values.mean(), margin=1.96 * np.linalg.norm(residuals) / len(values))


def _groups(starts: Mapping[str, int], values: Sequence[int]) -> dict[str, Array]:
    group = np.searchsorted(list(starts.values()), values, "right") - 1
    return {name: group == n for n, name in enumerate(starts)}


def _means(values: Array, groups: Mapping[str, Array]) -> dict[str, float | None]:
    return {name: values[mask].mean() if mask.any() else None for name, mask in groups.items()}
