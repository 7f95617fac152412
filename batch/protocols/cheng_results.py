"""What Cheng's protocol finds, as JSON and as a report."""

import math
from typing import Literal

from pydantic import BaseModel

from flaneur.batch.protocols.common import Size, settings_section
from flaneur.batch.report import Plot, Report, Reported, Section, Table

ACTIVITY = {"1–10": 10, "11–20": 20, "21–30": 30, "31–60": 60, "61–150": 150, ">150": math.inf}
"""Groups of users, and the most training places that a member has."""

_METRICS = ("P@5", "R@5", "P@10", "R@10")


class Accuracy(BaseModel):
    """One model's means over the runs."""

    precision_at_5: float
    recall_at_5: float
    precision_at_10: float
    recall_at_10: float
    precision_at_5_deviation: float | None
    """The standard deviation between runs."""
    precision_at_5_by_activity: dict[str, float | None]
    recall_at_5_by_activity: dict[str, float | None]
    seconds: float
    """To fit once and rank every place for every user."""

    def row(self) -> list[float | None]:
        metrics = [self.precision_at_5, self.recall_at_5, self.precision_at_10, self.recall_at_10]
        return [*metrics, self.precision_at_5_deviation, self.seconds]


class Trial(BaseModel):
    """Every model at one size of training set and of factors."""

    train_share: float
    factors: int
    users: dict[str, int]
    """How many were tested in each group."""
    models: dict[str, Accuracy]

    def sections(self) -> list[Section]:
        setting = f"{self.train_share:.0%} for training, {self.factors} factors"
        return [self._accuracy(setting), self._activity(setting)]

    def _accuracy(self, setting: str) -> Section:
        rows = {title: accuracy.row() for title, accuracy in self.models.items()}
        columns = dict.fromkeys((*_METRICS, "± P@5"), ".4f") | {"Seconds": ".1f"}
        precision = {"P@5": [row[0] for row in rows.values()]}
        return Section(
            f"Accuracy: {setting}",
            "Each user's held-out places are looked for among all the places new to them. "
            "± is the standard deviation between runs, and the time is that of one run.",
            [Table("Precision and recall", "Model", columns, rows, highlight=_METRICS)],
            [Plot("P@5 by model", "bars", list(rows), precision)],
        )

    def _activity(self, setting: str) -> Section:
        groups, models = list(self.users), self.models.items()
        precision = {title: [*a.precision_at_5_by_activity.values()] for title, a in models}
        recall = {title: [*a.recall_at_5_by_activity.values()] for title, a in models}
        sizes = ", ".join(f"{count:,} with {group}" for group, count in self.users.items())
        return Section(
            f"By user activity: {setting}",
            f"Users by their number of training places: {sizes}.",
            [Table("P@5", "Model", dict.fromkeys(groups, ".4f"), precision, highlight=groups)],
            [
                Plot("P@5 by activity", "lines", groups, precision, "Training places"),
                Plot("R@5 by activity", "lines", groups, recall, "Training places"),
            ],
        )


class ChengResult(Reported):
    """The whole experiment."""

    protocol: Literal["cheng"] = "cheng"
    data: Size
    runs: int
    seed: int
    tuned: bool
    settings: dict[str, dict[str, float]]
    trials: list[Trial]

    def report(self, name: str) -> Report:
        """The tables and plots, for the data set of this name."""
        sections = [section for trial in self.trials for section in trial.sections()]
        return Report(
            f"Cheng's protocol on {name}",
            self.data.facts() | {"Runs": str(self.runs), "Seed": str(self.seed)},
            [*sections, settings_section(self.settings, self.tuned)],
        )
