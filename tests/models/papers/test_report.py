import re

import pytest
from rich.console import Console

from flaneur.batch.report import Plot, Report, Section, Table, print_report, to_html

HOSTILE = '"><script>alert(1)</script>[/bold]'


def page_of(plot):
    return to_html(Report("", sections=[Section("", plots=[plot])]))


def report(text):
    table = Table(text, text, {text: ".1f"}, {text: [0.5], "best": [2], "none": [None]}, [text])
    plots = [Plot(text, kind, [text], {text: [1], "b": [2]}, text) for kind in ("bars", "lines")]
    return Report(text, {text: text}, [Section(text, text, [table], plots)])


def test_text_stays_text_and_the_page_loads_nothing():
    page = to_html(report(HOSTILE))
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)
    console = Console(record=True, width=200)
    print_report(report(HOSTILE), console)
    assert console.export_text().count(HOSTILE) == 9


def test_tables_stress_the_best_and_mark_what_is_missing():
    cells = re.findall(r'<td class="(\w*)">(.*?)</td>', to_html(report("P")))
    assert cells == [("", "0.5"), ("best", "2.0"), ("", "–")]


def test_bars_are_in_proportion():
    page = page_of(Plot("", "bars", "abc", {"": [1, None, 4]}))
    short, long = map(float, re.findall(r'<rect [^>]*width="([\d.]+)"', page))
    assert long == pytest.approx(4 * short)


@pytest.mark.parametrize(("log", "values"), [(False, [1, 2, 3]), (True, [2, 20, 200])])
def test_lines_follow_their_scale(log, values):
    page = page_of(Plot("", "lines", "abc", {"": values}, log=log))
    low, middle, high = map(float, re.findall(r'cy="([\d.]+)"', page))
    assert low - middle == pytest.approx(middle - high, abs=0.1)
    assert low > high


@pytest.mark.parametrize("values", [[], [None], [0], [0, 1e-9], [5e9]])
@pytest.mark.parametrize(("kind", "log"), [("bars", False), ("lines", False), ("lines", True)])
def test_plots_of_awkward_values(values, kind, log):
    page = page_of(Plot("", kind, "ab"[: len(values)], {"": values}, log=log))
    assert not re.search(r'"-?(nan|inf)"', page)
