"""`flaneur recommend`: one query through Kafka, or every user's list to a file."""

import os
from pathlib import Path
from typing import Any

import click

from flaneur.commands.options import flag, settings_options
from flaneur.commands.usage.asking import query_options, reporting_errors
from flaneur.commands.usage.display import show
from flaneur.models.messages.queries import Query
from flaneur.store.settings import Settings


@click.command("recommend")
@query_options(Query)
@click.option("--all-users", is_flag=True, help="Answer for every user, straight from Redis.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="With --all-users, the file to write: .parquet, .csv or .jsonl.",
)
@click.option(
    "--processes",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="With --all-users, how many answer. Each loads the engine.  [default: one a core]",
)
@settings_options("kafka", "redis", "namespace")
def command(
    settings: Settings,
    fields: dict[str, Any],
    timeout: float,
    as_json: bool,
    all_users: bool,
    out: Path | None,
    processes: int | None,
) -> None:
    """Ask for recommendations, for a user, a group, a position or a city."""
    from flaneur.streams.client.blocking import Client

    if all_users != (out is not None) or (processes and not all_users):
        raise click.UsageError("--all-users needs --out FILE, and --out and --processes need it")
    with reporting_errors(fields, as_json):
        if out:
            return _write_all(settings, fields, out, processes or os.cpu_count() or 1)
        with Client(settings, timeout=timeout) as client:
            reply = client.recommend(**fields)
    if as_json:
        click.echo(reply.model_dump_json(ensure_ascii=True))
    else:
        show(reply, fields.get("model", "blend"), fields.get("user_ids", ()))


def _write_all(settings: Settings, fields: dict[str, Any], out: Path, processes: int) -> None:
    from flaneur.batch.campaign.formats import FORMATS
    from flaneur.batch.campaign.run import write_all
    from flaneur.commands.progress import step
    from flaneur.streams.client.records import checked_query

    if misplaced := fields.keys() & {"user_id", "user_ids", "after"}:
        raise click.UsageError(f"--all-users cannot be used with {flag(min(misplaced))}")
    if out.suffix.lower() not in FORMATS:
        raise click.BadParameter("must end in .parquet, .csv or .jsonl", param_hint="--out")
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}", param_hint="--out")
    query = checked_query(Query, fields)
    with step("Answering") as report:
        users = write_all(settings, query, out, processes, lambda n: report(f"{n:,} users", None))
    click.echo(f"Wrote the lists of {users:,} users to {out}.")
