"""`flaneur recommend`: one query through Kafka."""

from typing import Any

import click

from flaneur.commands.options import settings_options
from flaneur.commands.reading import printable
from flaneur.commands.usage.flags import field_options
from flaneur.models.messages.queries import Model, Query
from flaneur.models.messages.replies import Failure, Problem, QueryError, Recommendation
from flaneur.store.settings import Settings


@click.command("recommend")
@field_options(Query, without=["reply_partition", "type"])
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=6,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the answer.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the reply as the topic carries it.")
@settings_options("kafka", "namespace")
def command(settings: Settings, timeout: float, as_json: bool, fields: dict[str, Any]) -> None:
    """Ask for recommendations, for a user, a position or a city."""
    from flaneur.streams.client.blocking import Client

    try:
        with Client(settings, timeout=timeout) as client:
            reply = client.recommend(**fields)
    except QueryError as error:
        if as_json:
            problem = Problem(code=error.code, message=error.message)
            failure = Failure(request_id=fields.get("request_id"), error=problem)
            click.echo(failure.model_dump_json(ensure_ascii=True))
        raise click.ClickException(printable(f"{error.message} ({error.code})")) from error
    if as_json:
        click.echo(reply.model_dump_json(ensure_ascii=True))
    else:
        show(reply, fields.get("model", "blend"))


def show(reply: Recommendation, model: Model = "blend") -> None:
    """Prints a recommendation as a table."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # A line a place, for grep.
    whom = f"For user {reply.user_id}" if reply.personalized else "For anyone"
    heading = whom + (f" in {reply.city}" if reply.city else "")
    if reply.user_id is not None and not reply.personalized and model != "popular":
        heading += f" (nothing is known about user {reply.user_id})"
    console.print(printable(heading), style="bold")
    if not reply.items:
        console.print("No place fits this query.")
        return

    located = reply.items[0].distance_km is not None
    table = Table(
        Column("#", justify="right", style="dim"),
        Column("Place", overflow="fold", style="bold"),
        Column("Category", overflow="fold", style="cyan"),
        *([Column("km", justify="right")] if located else []),
        Column("Relevance", justify="right"),
        Column("Why", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for rank, item in enumerate(reply.items, 1):
        cells = [
            *(str(rank), item.name or item.poi_id, ", ".join(item.categories)),
            *([f"{item.distance_km:.1f}"] if located else []),
            *(f"{item.relevance:.2f}", "; ".join(item.reasons)),
        ]
        table.add_row(*map(printable, cells))
    console.print(table)
    console.print(
        f"beta {reply.beta:g}, variety {reply.variety:g}, coverage {reply.coverage:.2f}, "
        f"diversity {reply.diversity:.2f}, model version {reply.model_version}",
        style="dim",
    )
