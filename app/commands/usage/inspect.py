"""`flaneur inspect`."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from flaneur.commands.options import with_settings
from flaneur.commands.reading import printable
from flaneur.store.settings import Settings

if TYPE_CHECKING:
    from flaneur.store.replica import Replica

_json_option = click.option("--json", "as_json", is_flag=True, help="Print it all as JSON.")
_top_option = click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, help="Rows in each table."
)


@click.group("inspect")
def command() -> None:
    """Show what is known about a user or a city."""


@command.command("user")
@click.argument("user_id")
@with_settings
@_top_option
@_json_option
def user(settings: Settings, user_id: str, top: int, as_json: bool) -> None:
    """A user's centres and latest visits."""
    found = _load(settings).describe_user(user_id)
    if found is None:
        raise click.ClickException(f"user {printable(user_id)} has no check-ins")
    if as_json:
        return click.echo(json.dumps({"user_id": user_id, **found}))
    checkins, places = found["checkins"], found["distinct_places"]
    click.echo(f"User {printable(user_id)}: {checkins:,} check-ins at {places:,} places")
    for title, centres in (("Centres", found["centres"]), ("Fine centres", found["fine_centres"])):
        rows = [
            (f"{c['lat']:.4f}", f"{c['lon']:.4f}", c["checkins"], f"{c['checkins'] / checkins:.0%}")
            for c in centres[:top]
        ]
        _show(title, ("Latitude", "Longitude", "Check-ins", "Share"), rows)
    visits = [
        (visit["timestamp"], visit["name"] or visit["poi_id"], ", ".join(visit["categories"]))
        for visit in found["visits"][:top]
    ]
    _show("Latest visits", ("When", "Place", "Category"), visits)


@command.command("city")
@click.argument("name")
@with_settings
@_top_option
@_json_option
def city(settings: Settings, name: str, top: int, as_json: bool) -> None:
    """A city's category counts and weights, in each time slot."""
    found = _load(settings).engine.describe_city(name)
    if as_json:
        return click.echo(json.dumps(found))
    click.echo(f"{printable(found['city'])}: {found['places']:,} places")
    for slot, categories in found["slots"].items():
        rows = [
            (c["category"], f"{c['checkins']:,}", f"{c['places']:,}", f"{c['weight']:.4f}")
            for c in categories[:top]
        ]
        _show(slot, ("Category", "Check-ins", "Places", "Weight"), rows)


def _load(settings: Settings) -> "Replica":
    from flaneur.store.store import Store

    store = Store(settings)
    store.require()

    from flaneur.store.replica import Replica

    return Replica(store)


def _show(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print("", table)
