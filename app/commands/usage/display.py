"""Replies as tables for a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Column, Table

from flaneur.commands.reading import printable
from flaneur.models.messages.replies import Answer, Item, Plan, Recommendation


def show(reply: Recommendation, model: str = "blend", group: Sequence[str] = ()) -> None:
    """Prints a recommendation."""
    console = _console()
    console.print(_heading(reply, group, expects_history=model != "popular"), style="bold")
    if reply.items:
        columns = {
            "#": [str(rank) for rank in range(1, len(reply.items) + 1)],
            **_places(reply.items),
            "km": [_number(item.distance_km, 1) for item in reply.items],
            "Open": [_opening(item) for item in reply.items],
            "Relevance": [_number(item.relevance, 2) for item in reply.items],
            "Why": [_reasons(item) for item in reply.items],
        }
        console.print(_table(columns))
        console.print(
            f"beta {reply.beta:g}, variety {reply.variety:g}, coverage {reply.coverage:.2f}, "
            f"diversity {reply.diversity:.2f}, model version {reply.model_version}",
            style="dim",
        )
    else:
        console.print("No place fits this query.")
    for explanation in reply.explanations or ():
        console.print(printable(f"{explanation.poi_id}: {explanation.message}"))
    _warn(reply.warnings)


def show_plan(plan: Plan, group: Sequence[str] = ()) -> None:
    """Prints a day out."""
    console = _console()
    console.print(_heading(plan, group, expects_history=True), style="bold")
    if stops := plan.stops:
        columns = {
            "Arrive": [_clock(stop.arrive) for stop in stops],
            "Leave": [_clock(stop.leave) for stop in stops],
            **_places(stops),
            "Walk km": [_number(stop.walk_km, 1) for stop in stops],
            "Open": [_opening(stop) for stop in stops],
            "Why": [_reasons(stop) for stop in stops],
        }
        console.print(_table(columns))
        day = datetime.fromisoformat(stops[0].arrive)
        console.print(f"{day:%A} {day.day} {day:%B %Y}, {plan.walk_km:.1f} km on foot", style="dim")
    else:
        console.print("No place fits this day.")
    _warn(plan.warnings)


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # A line a place, for grep.
    return console


def _heading(reply: Answer, group: Sequence[str], expects_history: bool) -> str:
    whom = f"users {', '.join(group)}" if group else reply.user_id and f"user {reply.user_id}"
    heading = f"For {whom}" if reply.personalized else "For anyone"
    if reply.city:
        heading += f" in {reply.city}"
    if reply.scenario:
        heading += f", scenario {reply.scenario}"
    if reply.variant:
        heading += f", variant {reply.variant}"
    if whom and expects_history and not reply.personalized:
        heading += f" (nothing is known about {whom})"
    return printable(heading)


def _places(items: Sequence[Item]) -> dict[str, list[str]]:
    return {
        "Place": [item.name or item.poi_id for item in items],
        "Category": [", ".join(item.categories) for item in items],
    }


def _table(columns: dict[str, list[str]]) -> Table:
    """A column with nothing in it is left out."""
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    styles, numeric = {"#": "dim", "Place": "bold", "Category": "cyan"}, ("#", "km", "Relevance")
    table = Table(
        *(
            Column(
                title,
                style=styles.get(title, ""),
                justify="right" if title.endswith(numeric) else "left",
                overflow="fold",
            )
            for title in filled
        ),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in zip(*filled.values(), strict=True):
        table.add_row(*map(printable, row))
    return table


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _clock(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%H:%M}"


def _opening(item: Item) -> str:
    if item.open_until:
        return f"until {_clock(item.open_until)}"
    return {None: "", True: "always", False: "shut"}[item.is_open]


def _reasons(item: Item) -> str:
    return "; ".join([*item.reasons, *["boosted"] * item.boosted])


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _console().print(printable(f"Warning: {warning}"), style="yellow")
