"""From tallies to the report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from flaneur.models.measuring.intervals import Sums, difference_of, rate_of
from flaneur.models.measuring.tallies import HIT_RATE_K, OUTCOMES, RANKERS, Days, Tallies
from flaneur.models.messages import report as m
from flaneur.models.messages.scenarios import Scenario
from flaneur.models.units import DAY

_BASELINE = "control"


def make_report(
    tallies: Tallies,
    scenarios: Mapping[str, Scenario],
    retrains: list[dict[str, Any]],
    now: float,
    days: int = m.SHOWN_DAYS,
) -> m.Report:
    """The totals, and a row for each of the latest `days` days that has any data."""
    if not 0 <= days <= m.KEPT_DAYS:
        raise ValueError(f"days must be from 0 to {m.KEPT_DAYS}")
    return m.Report(
        scenarios=_scenarios(tallies, scenarios, _span(tallies.latest_day("lists"), days)),
        live_hit_rate=_live_hit_rate(tallies, days),
        rejects=_rejects(tallies, _span(int(now // DAY), m.REJECT_DAYS)),
        retrains=retrains,
    )


def _span(last: int, days: int) -> range:
    return range(last - days + 1, last + 1)


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def _named_first(names: Iterable[str | None]) -> list[Any]:
    return sorted(names, key=lambda name: (name is None, name))


def _scenarios(
    tallies: Tallies, stored: Mapping[str, Scenario], span: range
) -> list[m.ScenarioResults]:
    """Those that lists were shown in, and the stored ones that have had none yet."""
    found: defaultdict[str | None, dict[str | None, Days]] = defaultdict(dict)
    for name, each in stored.items():
        found[name] = {variant: {} for variant in each.variants}
    for (scenario, variant), days in tallies.of("lists").items():
        found[scenario][variant] = days
    results = []
    for scenario in _named_first(found):
        variants = [_variant(v, found[scenario][v], span) for v in _named_first(found[scenario])]
        results.append(
            m.ScenarioResults(scenario=scenario, variants=variants, differences=_compare(variants))
        )
    return results


def _variant(name: str | None, days: Days, span: range) -> m.VariantResults:
    daily = [m.DailyLists(day=_date(day), **_lists(days[day])) for day in span if day in days]
    return m.VariantResults(variant=name, days=daily, **_lists(days.get(None, Counter())))


def _lists(sums: Counter[str]) -> dict[str, Any]:
    trials = sums["users"], sums["lists"], sums["lists^2"]
    rates = {
        outcome: rate_of(
            Sums(*trials, sums[outcome], sums[f"{outcome}^2"], sums[f"{outcome}*lists"])
        )
        for outcome in OUTCOMES
    }
    return {"users": sums["users"], "lists": sums["lists"], **rates}


def _compare(variants: Sequence[m.VariantResults]) -> list[m.Comparison]:
    named = {each.variant: each for each in variants if each.variant is not None}
    if not named:
        return []
    baseline_name = _BASELINE if _BASELINE in named else min(named)
    baseline = named.pop(baseline_name)
    baseline_days = {each.day: each for each in baseline.days}
    return [
        m.Comparison(
            variant=name,
            baseline=baseline_name,
            days=[
                m.DailyDifferences(day=each.day, **_differences(each, baseline_days[each.day]))
                for each in variant.days
                if each.day in baseline_days
            ],
            **_differences(variant, baseline),
        )
        for name, variant in named.items()
    ]


def _differences(variant: m.Lists, baseline: m.Lists) -> dict[str, Any]:
    return {
        outcome: difference_of(getattr(variant, outcome), getattr(baseline, outcome))
        for outcome in OUTCOMES
    }


def _live_hit_rate(tallies: Tallies, days: int) -> m.LiveHitRate:
    groups, latest = list(tallies.of("hits").values()), tallies.latest_day("hits")
    sampled = [day for day in _span(latest, days) if any(day in group for group in groups)]
    return m.LiveHitRate(
        k=HIT_RATE_K,
        recent=m.Hits(**_hits(groups, _span(latest, m.RECENT_DAYS))),
        before=m.Hits(**_hits(groups, _span(latest - m.RECENT_DAYS, m.DAYS_BEFORE))),
        days=[m.DailyHits(day=_date(day), **_hits(groups, [day])) for day in sampled],
        **_hits(groups, [None]),
    )


def _hits(groups: Sequence[Days], days: Sequence[int | None]) -> dict[str, Any]:
    """Each group of users is one sample."""

    def totals(summed: str) -> list[int]:
        return [sum(group[day][summed] for day in days if day in group) for group in groups]

    def dot(left: list[int], right: list[int]) -> int:
        return sum(a * b for a, b in zip(left, right, strict=True))

    visits = totals("visits")
    trials = sum(map(bool, visits)), sum(visits), dot(visits, visits)
    found: dict[str, Any] = {"visits": sum(visits)}
    for ranker in RANKERS:
        hits = totals(ranker)
        found[ranker] = rate_of(Sums(*trials, sum(hits), dot(hits, hits), dot(hits, visits)))
    return found


def _rejects(tallies: Tallies, span: range) -> list[m.RejectCause]:
    causes = []
    for (topic, code, field), days in tallies.of("rejects").items():
        # A worker's clock may be ahead of this one.
        if recent := [day for day in days if day is not None and day >= span.start]:
            count, last = sum(days[day]["count"] for day in recent), _date(max(recent))
            causes.append(
                m.RejectCause(topic=topic, code=code, field=field, count=count, last_day=last)
            )
    return sorted(causes, key=lambda each: (-each.count, each.topic, each.code, each.field or ""))
