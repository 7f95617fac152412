"""`flaneur status`."""

import json
from datetime import datetime

import click

from flaneur.commands.options import with_settings
from flaneur.store.settings import Settings

_ONLY_IF_ANY = (
    "expired",
    "swept",
    "erased",
    "forgotten",
    "lost",
    "resets",
    "erasure_pending",
    "unparsed_hours",
)


@click.command("status")
@with_settings
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(settings: Settings, as_json: bool) -> None:
    """Show counts, lag and the model's version.

    Lag is the records still to be applied. When it is 0, every other figure is up to date.
    """
    from flaneur.streams.status import read_status

    status = read_status(settings)
    if as_json:
        return click.echo(json.dumps(status))
    trained_at, redis_bytes = status.pop("trained_at"), status.pop("redis_bytes")
    shown = {
        name.replace("_", " "): "yes" if value is True else f"{value:,}"
        for name, value in status.items()
        if value or name not in _ONLY_IF_ANY
    }
    when = trained_at and datetime.fromtimestamp(trained_at).astimezone()
    shown["trained"] = f"{when:%Y-%m-%d %H:%M %Z}" if when else "never"
    shown["Redis memory"] = f"{redis_bytes / 2**20:,.1f} MiB" if redis_bytes else "not shown"
    for name, value in shown.items():
        click.echo(f"{name:16}{value}")
