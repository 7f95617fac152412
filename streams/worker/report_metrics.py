"""The report as Prometheus metrics. They are the same on every worker."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from flaneur.models.measuring.tallies import OUTCOMES, RANKERS
from flaneur.models.messages.report import Difference, Rate, Report

_HELP = {
    "lists_shown": "Lists shown.",
    "list_users": "Users who were shown a list.",
    "list_outcomes": "Lists that led to a click, a save or a visit.",
    "list_outcome_rate": "The share of lists that did, with its 95% interval.",
    "variant_difference": "That share less the baseline's, with its 95% interval.",
    "live_visits": "First visits that were ranked just before they were learnt.",
    "live_hits": "Those whose place was in the top 10.",
    "live_hit_rate": "Their share, with its 95% interval.",
    "recent_rejects": "Records refused in the last seven days.",
}

_Sample = tuple[str, Mapping[str, str], float]


class ReportMetrics(Collector):
    """Shows the report that it was last given."""

    def __init__(self) -> None:
        self.report: Report | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {name: GaugeMetricFamily(f"flaneur_{name}", _HELP[name]) for name in _HELP}
        if report := self.report:
            for name, labels, value in (*_lists(report), *_hits(report), *_rejects(report)):
                families[name].add_sample(families[name].name, dict(labels), value)
        yield from families.values()


def _lists(report: Report) -> Iterator[_Sample]:
    for results in report.scenarios:
        scenario = {"scenario": results.scenario or ""}
        for variant in results.variants:
            labels = scenario | {"variant": variant.variant or ""}
            yield "lists_shown", labels, variant.lists
            yield "list_users", labels, variant.users
            for outcome in OUTCOMES:
                rate, of_outcome = getattr(variant, outcome), labels | {"outcome": outcome}
                yield "list_outcomes", of_outcome, rate.count
                yield from _interval("list_outcome_rate", of_outcome, rate)
        for each in results.differences:
            labels = scenario | {"variant": each.variant, "baseline": each.baseline}
            for outcome in OUTCOMES:
                of_outcome = labels | {"outcome": outcome}
                yield from _interval("variant_difference", of_outcome, getattr(each, outcome))


def _hits(report: Report) -> Iterator[_Sample]:
    live = report.live_hit_rate
    for window, hits in {"all": live, "recent": live.recent, "before": live.before}.items():
        yield "live_visits", {"window": window}, hits.visits
        for ranker in RANKERS:
            rate, labels = getattr(hits, ranker), {"window": window, "ranker": ranker}
            yield "live_hits", labels, rate.count
            yield from _interval("live_hit_rate", labels, rate)


def _rejects(report: Report) -> Iterator[_Sample]:
    for each in report.rejects:
        labels = {"topic": each.topic, "code": each.code, "field": each.field or ""}
        yield "recent_rejects", labels, each.count


def _interval(name: str, labels: dict[str, str], found: Rate | Difference) -> Iterator[_Sample]:
    middle = found.rate if isinstance(found, Rate) else found.difference
    for figure, value in {"estimate": middle, "low": found.low, "high": found.high}.items():
        if value is not None:
            yield name, labels | {"figure": figure}, value
