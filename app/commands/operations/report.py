"""`flaneur report`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import click

from flaneur.commands.options import with_settings
from flaneur.models.measuring.tallies import OUTCOMES, RANKERS
from flaneur.models.messages import report as m
from flaneur.store.settings import Settings

_DAYS_AS_TEXT = 7


@click.command("report")
@with_settings
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--days",
    type=click.IntRange(0, m.KEPT_DAYS),
    help=f"How many days get a row.  [default: {_DAYS_AS_TEXT}, or {m.SHOWN_DAYS} with --json]",
)
def command(settings: Settings, as_json: bool, days: int | None) -> None:
    """Show live results: the hit rate, and what came of the lists of each scenario and variant.

    Brackets hold 95% intervals. Days are in UTC.
    """
    from flaneur.store.store import Store
    from flaneur.store.tallies import read_report

    if days is None:
        days = m.SHOWN_DAYS if as_json else _DAYS_AS_TEXT
    with Store(settings) as store:
        store.require()
        report = read_report(store, days)
    click.echo(report.model_dump_json() if as_json else as_text(report))


def as_text(report: m.Report) -> str:
    sections = [_hit_rate(report.live_hit_rate), *map(_scenario, report.scenarios)]
    if not report.scenarios:
        sections.append(iter(["No lists yet: send a `shown` event for each one on screen."]))
    if report.rejects:
        sections.append(_rejects(report.rejects))
    return "\n\n".join("\n".join(lines) for lines in sections)


def _hit_rate(live: m.LiveHitRate) -> Iterator[str]:
    def row(title: str, hits: m.Hits) -> list[str]:
        return [title, f"{hits.visits:,}", *(_rate(getattr(hits, each)) for each in RANKERS)]

    yield f"Live hit rate at {live.k}"
    if not live.visits:
        yield "  No first visit by a known user to a known place has been sampled yet."
        return
    daily = [row(f"  {each.day}", each) for each in live.days]
    yield from _table(["", "visits", *RANKERS], row("all", live), *daily)


def _scenario(results: m.ScenarioResults) -> Iterator[str]:
    def rates(title: str, lists: m.Lists) -> list[str]:
        found = (_rate(getattr(lists, outcome)) for outcome in OUTCOMES)
        return [title, f"{lists.users:,}", f"{lists.lists:,}", *found]

    rows = [["variant", "users", "lists", *OUTCOMES]]
    for variant in results.variants:
        rows.append(rates(_label(variant.variant), variant))
        rows += [rates(f"  {each.day}", each) for each in variant.days]
    for each in results.differences:
        title = f"{_label(each.variant)} less {_label(each.baseline)}"
        rows.append([title, "", "", *(_difference(getattr(each, name)) for name in OUTCOMES)])
    yield f"Scenario {_label(results.scenario)}"
    yield from _table(*rows)
    if results.differences:
        yield "  Differences are in percentage points. * marks an interval that leaves out zero."


def _rejects(causes: Sequence[m.RejectCause]) -> Iterator[str]:
    yield f"Rejects in the last {m.REJECT_DAYS} days"
    rows = [[c.topic, c.code, c.field or "", f"{c.count:,}", str(c.last_day)] for c in causes]
    yield from _table(["topic", "code", "field", "count", "last"], *rows)


def _label(text: str | None) -> str:
    """A producer's text, with no character that a terminal would act on."""
    return "(none)" if text is None else text if text.isprintable() else json.dumps(text)


def _rate(found: Any) -> str:
    if found.rate is None:
        return "-"
    return f"{found.rate:.1%} [{100 * found.low:.1f}, {100 * found.high:.1f}]"


def _difference(found: Any) -> str:
    if found.difference is None:
        return "-"
    middle, low, high = (f"{100 * x:+.1f}" for x in (found.difference, found.low, found.high))
    return f"{middle} [{low}, {high}]{'*' if found.significant else ''}"


def _table(*rows: Sequence[str]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
