"""What the commands that send a query share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from flaneur.commands.options import Callback
from flaneur.commands.reading import printable
from flaneur.commands.usage.flags import field_options
from flaneur.models.messages.queries import BaseQuery
from flaneur.models.messages.replies import Failure, Problem, QueryError


def query_options(model: type[BaseQuery]) -> Callback:
    """Give a command the query's flags, and pass it `fields`, `timeout` and `as_json`."""
    fields = field_options(model, without=["reply_partition", "type"])
    timeout = click.option(
        "--timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        default=6,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the answer.",
    )
    as_json = click.option(
        "--json", "as_json", is_flag=True, help="Print the reply as the topic carries it."
    )
    return lambda callback: fields(timeout(as_json(callback)))


@contextmanager
def reporting_errors(fields: Mapping[str, Any], as_json: bool) -> Iterator[None]:
    """A query that cannot be answered ends the command with status 1."""
    try:
        yield
    except QueryError as error:
        if as_json:
            problem = Problem(code=error.code, message=error.message)
            failure = Failure(request_id=fields.get("request_id"), error=problem)
            click.echo(failure.model_dump_json(ensure_ascii=True))
        raise click.ClickException(printable(f"{error.message} ({error.code})")) from error
