"""A report as one HTML page that runs no script and loads nothing."""

from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from flaneur.batch.report.content import Report, Table
from flaneur.batch.report.markup import add
from flaneur.batch.report.plots import add_plot


def to_html(report: Report) -> str:
    """The whole page. Save it as UTF-8."""
    page = Element("html", lang="en")
    head = add(page, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", report.title)
    add(head, "style", files("flaneur.batch.report").joinpath("page.css").read_text("utf-8"))
    body = add(add(page, "body"), "main")
    add(body, "p", "Flaneur evaluation", class_="brand")
    add(body, "h1", report.title)
    facts = add(body, "dl")
    for name, fact in report.facts.items():
        pair = add(facts, "div")
        add(pair, "dt", name)
        add(pair, "dd", fact)
    for section in report.sections:
        part = add(body, "section")
        add(part, "h2", section.title)
        if section.text:
            add(part, "p", section.text)
        cards = add(part, "div", class_="cards")
        for plot in section.plots:
            add_plot(cards, plot)
        for table in section.tables:
            _add_table(cards, table)
    return "<!doctype html>\n" + tostring(page, encoding="unicode", method="html")


def _add_table(parent: Element, table: Table) -> None:
    figure = add(parent, "figure", class_="wide" if len(table.columns) > 6 else "")
    add(figure, "figcaption", table.title)
    grid = add(figure, "table")
    headings = add(add(grid, "thead"), "tr")
    for heading in (table.corner, *table.columns):
        add(headings, "th", heading, scope="col")
    body = add(grid, "tbody")
    for name in table.rows:
        row = add(body, "tr")
        add(row, "th", name, scope="row")
        for text, best in table.cells(name):
            add(row, "td", text, class_="best" if best else "")
