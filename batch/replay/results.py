"""The replay's figures, with their confidence intervals, and its report."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from flaneur.batch.protocols.common import Size
from flaneur.batch.replay.timeline import Probe
from flaneur.batch.report import Plot, Report, Section, Table
from flaneur.models.compute.jit import Array

BLEND, DEFAULT = "blend", "blend, default beta"
ACTIVITY = {"1-4": 1, "5-19": 5, "20-99": 20, "100+": 100}
"""Groups of users, by their check-ins before the query."""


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


class Task(BaseModel):
    queries: int
    queries_by_activity: dict[str, int]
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


class ReplayResult(BaseModel):
    data: Size
    new_places: Task
    all_places: Task
    """With `include_visited`."""
    freshness: Task
    retrains: int
    nights: int

    def report(self, name: str) -> Report:
        new = self.new_places
        by_activity = {m: list(s.hit_rate_by_activity.values()) for m, s in new.models.items()}
        groups = {f"{group} ({n:,})": ".4f" for group, n in new.queries_by_activity.items()}
        sections = [
            Section(
                "New places",
                "Each first visit in the last fifth is predicted from the user and the time alone, "
                "over the whole catalogue. The blend is at beta 0 unless it says otherwise. "
                "± is a 95% interval that treats each user as one sample.",
                [new.table("Ten places that are new to the user")],
                [new.bars("Hit rate by model")],
            ),
            Section(
                "By user activity",
                "Users are grouped by their check-ins before the query.",
                [Table("HR@10", "Model", groups, by_activity, list(groups))],
                [Plot("Hit rate by activity", "lines", list(ACTIVITY), by_activity, "Check-ins")],
            ),
            Section(
                "Freshness",
                "The frozen model learns nothing after the first four fifths. The retrained one "
                f"streams, and was retrained on {self.retrains} of {self.nights} nights.",
                [self.freshness.table("The blend", "Updates")],
                [self.freshness.bars("Hit rate by how the model is updated")],
            ),
            Section(
                "With include_visited",
                "Every check-in is predicted, returns included.",
                [self.all_places.table("Ten places of any kind")],
                [self.all_places.bars("Hit rate by model, returns included")],
            ),
        ]
        return Report(f"Replay of {name}", self.data.facts(), sections)


def summarise(probes: Sequence[Probe], lists: Mapping[str, Sequence[Judged]], shown: int) -> Task:
    users = np.unique([probe.moment.user_id for probe in probes], return_inverse=True)[1]
    group = np.searchsorted(list(ACTIVITY.values()), [p.history for p in probes], "right") - 1
    members = {name: group == n for n, name in enumerate(ACTIVITY)}

    def scores(judged: Sequence[Judged]) -> Scores:
        gains = np.array([0 if j.rank is None else 1 / math.log2(j.rank + 2) for j in judged])
        return Scores(
            hit_rate=_estimate(gains > 0, users),
            ndcg=_estimate(gains, users),
            diversity=_estimate(np.array([j.diversity for j in judged]), users),
            coverage=_estimate(np.array([j.coverage for j in judged]), users),
            catalogue_share=len({place for j in judged for place in j.places}) / max(shown, 1),
            hit_rate_by_activity={
                name: (gains[mask] > 0).mean() if mask.any() else None
                for name, mask in members.items()
            },
        )

    return Task(
        queries=len(probes),
        queries_by_activity={name: mask.sum() for name, mask in members.items()},
        models={name: scores(judged) for name, judged in lists.items()},
    )


def _estimate(values: Array, users: Array) -> Estimate:
    """One user's queries are alike, so the error is summed by user before it is squared."""
    residuals = np.bincount(users, values - values.mean())
    return Estimate(mean=values.mean(), margin=1.96 * np.linalg.norm(residuals) / len(values))
