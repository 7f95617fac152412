"""`flaneur recommend`: one query through Kafka."""

from collections.abc import Callable
from typing import Any, get_args

import click

from flaneur.commands.options import settings_options
from flaneur.commands.reading import printable
from flaneur.models.messages.base import Receipt
from flaneur.models.messages.queries import Model, Query
from flaneur.models.messages.replies import Failure, Problem, QueryError, Recommendation
from flaneur.store.settings import Settings


def _field(name: str, *flags: str, **options: Any) -> Callable[[Any], Any]:
    """A query field as a flag. The query's model supplies the help, the default and the checks."""
    field = Query.model_fields[name]
    shown = field.default not in (None, False)
    text = f"{field.description}{' Repeatable.' if options.get('multiple') else ''}"
    flags = tuple(dict.fromkeys([*flags, f"--{name.replace('_', '-')}"]))
    return click.option(
        *flags, name, help=text, default=field.default, show_default=shown, **options
    )


def _receipt(_context: click.Context, _option: click.Parameter, text: str | None) -> Receipt | None:
    if text is None:
        return None
    try:
        partition, offset = map(int, text.split(":"))
        return Receipt(partition=partition, offset=offset)
    except ValueError:
        raise click.BadParameter("write PARTITION:OFFSET, such as 2:1507") from None


@click.command("recommend")
@_field("user_id", "--user", metavar="ID")
@_field("k", "-k", type=int)
@_field("beta", type=float)
@_field("variety", type=float)
@_field("timestamp", metavar="TIME")
@_field("lat", type=float)
@_field("lon", type=float)
@_field("radius_km", type=float)
@_field("city", metavar="NAME")
@_field("categories", "--category", multiple=True, metavar="NAME")
@_field("exclude_categories", "--exclude-category", multiple=True, metavar="NAME")
@_field("exclude_poi_ids", "--exclude-poi-id", multiple=True, metavar="ID")
@_field("include_visited", is_flag=True)
@_field("model", type=click.Choice(get_args(Model)))
@_field("after", metavar="PARTITION:OFFSET", callback=_receipt)
@_field("request_id", metavar="ID")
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
def command(settings: Settings, timeout: float, as_json: bool, **fields: Any) -> None:
    """Ask for recommendations, for a user, a position or a city."""
    from flaneur.streams.client.blocking import Client

    query: dict[str, Any] = {k: v for k, v in fields.items() if v not in (None, ())}
    try:
        with Client(settings, timeout=timeout) as client:
            reply = client.recommend(**query)
    except QueryError as error:
        if as_json:
            problem = Problem(code=error.code, message=error.message)
            failure = Failure(request_id=fields["request_id"], error=problem)
            click.echo(failure.model_dump_json(ensure_ascii=True))
        raise click.ClickException(printable(f"{error.message} ({error.code})")) from error
    if as_json:
        click.echo(reply.model_dump_json(ensure_ascii=True))
    else:
        show(reply, fields["model"])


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
