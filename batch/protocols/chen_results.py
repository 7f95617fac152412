"""What Chen's protocol finds, as JSON and as a report."""

from typing import Literal

from pydantic import BaseModel

from flaneur.batch.protocols.common import Size, settings_section
from flaneur.batch.report import Plot, Report, Reported, Section, Table

KS = (5, 10, 15, 20)
BETAS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
SWEPT_K, TIMED_K = 5, 15
"""The paper's K for its figures of accuracy, and of run time, against β."""

Timings = dict[str, dict[str, float]]
"""Median microseconds, by greedy variant and then by β or K."""

_METRICS = {"diversity": "div", "precision": "pre", "recall": "rec"}


class Lists(BaseModel):
    """One method's means over the queries, by K."""

    precision: dict[int, float]
    recall: dict[int, float]
    diversity: dict[int, float]

    def row(self, k: int, base: "Lists") -> list[float | None]:
        """The three figures, the diversity gained over `base`, and the precision kept."""
        gained = self.diversity[k] / base.diversity[k] - 1 if base.diversity[k] else None
        kept = self.precision[k] / base.precision[k] if base.precision[k] else None
        return [self.diversity[k], self.precision[k], self.recall[k], gained, kept]


class Outcome(BaseModel):
    """Everything measured with one model's relevance."""

    queries: int
    sampled_queries: int
    relevance_only: Lists
    lc_poi: Lists
    lc_poi_with_variety: Lists
    random: Lists
    by_beta: dict[str, Lists]
    microseconds_by_beta: Timings
    microseconds_by_k: Timings

    def sections(self, model: str, beta: float) -> list[Section]:
        return [self._against_k(model, beta), self._against_beta(model), self._speed(model, beta)]

    def _table(self, title: str, corner: str, methods: dict[str, Lists], k: int) -> Table:
        columns = {f"div@{k}": ".3f", f"pre@{k}": ".4f", f"rec@{k}": ".4f"}
        rows = {name: lists.row(k, self.relevance_only) for name, lists in methods.items()}
        return Table(title, corner, columns | {"div gained": "+.1%", "pre kept": ".1%"}, rows)

    def _against_k(self, model: str, beta: float) -> Section:
        methods = {
            model: self.relevance_only,
            "LC-POI": self.lc_poi,
            "LC-POI, variety": self.lc_poi_with_variety,
            "Random": self.random,
        }
        plots = []
        for metric, short in _METRICS.items():
            series = {name: [*getattr(lists, metric).values()] for name, lists in methods.items()}
            plots.append(Plot(f"{short}@K", "lines", [*map(str, KS)], series, "K"))
        return Section(
            f"{model} and LC-POI against K",
            f"{self.queries:,} queries at β = {beta:g}. LC-POI is the paper's objective, and "
            f"variety adds a discount of {beta:g} on repeating a category. "
            f"Random had {self.sampled_queries:,} of the queries.",
            [self._table(f"K = {k}", "Method", methods, k) for k in KS],
            plots,
        )

    def _against_beta(self, model: str) -> Section:
        plots = []
        for metric, short in _METRICS.items():
            by_beta = [getattr(lists, metric) for lists in self.by_beta.values()]
            series = {f"K = {k}": [by_k[k] for by_k in by_beta] for k in KS}
            plots.append(Plot(f"{short}@K", "lines", list(self.by_beta), series, "β"))
        return Section(
            f"LC-POI on {model} against β",
            "At 0 the list is the most relevant places, and at 1 the best cover of the city.",
            [self._table(f"K = {SWEPT_K}", "β", self.by_beta, SWEPT_K)],
            plots,
        )

    def _speed(self, model: str, beta: float) -> Section:
        plots, tables = [], []
        for axis, fixed, timings in (
            ("β", f"K = {TIMED_K}", self.microseconds_by_beta),
            ("K", f"β = {beta:g}", self.microseconds_by_k),
        ):
            title, x = f"Microseconds at {fixed}", list(timings["GA"])
            series = {name: [*times.values()] for name, times in timings.items()}
            rows = {at: [times[at] for times in timings.values()] for at in x}
            rows = {at: [*row, row[0] / row[-1]] for at, row in rows.items()}
            plots.append(Plot(title, "lines", x, series, axis, log=True))
            columns = dict.fromkeys(timings, ",.0f") | {"Speed-up": ".1f"}
            tables.append(Table(title, axis, columns, rows))
        return Section(
            f"Greedy run time on {model}",
            f"The median over {self.sampled_queries:,} queries of choosing among every place new "
            "to the user, once relevance is known. All three variants give the same list.",
            tables,
            plots,
        )


class ChenResult(Reported):
    """The whole experiment."""

    protocol: Literal["chen"] = "chen"
    data: Size
    """What is left after the paper's filter."""
    runs: int
    seed: int
    beta: float
    tuned: bool
    settings: dict[str, dict[str, float]]
    models: dict[str, Outcome]

    def report(self, name: str) -> Report:
        """The tables and plots, for the data set of this name."""
        sections = [s for title, of in self.models.items() for s in of.sections(title, self.beta)]
        return Report(
            f"Chen's protocol on {name}",
            self.data.facts() | {"Runs": str(self.runs), "Seed": str(self.seed)},
            [*sections, settings_section(self.settings, self.tuned)],
        )
