"""A report as tables in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from flaneur.batch.report.content import Report, Table


def print_report(report: Report, console: Console | None = None) -> None:
    """Print everything but the plots. No text is read as markup."""
    console = console or Console()
    console.print(Text(report.title, style="bold"))
    for name, fact in report.facts.items():
        console.print(Text.assemble((f"{name}: ", "dim"), fact))
    for section in report.sections:
        console.print(Text(f"\n{section.title}", style="bold"))
        if section.text:
            console.print(Text(section.text, style="dim"))
        for table in section.tables:
            console.print(Text(f"\n{table.title}", style="italic"))
            console.print(_draw(table))


def _draw(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    drawn.add_column(Text(table.corner), overflow="fold")
    for column in table.columns:
        drawn.add_column(Text(column), justify="right", overflow="fold")
    for row in table.rows:
        cells = (Text(text, style="bold" if best else "") for text, best in table.cells(row))
        drawn.add_row(Text(row), *cells)
    return drawn
