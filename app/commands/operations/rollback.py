"""`flaneur rollback`."""

import click

from flaneur.commands.options import settings_options
from flaneur.store.settings import Settings


@click.command("rollback")
@click.option("--json", "as_json", is_flag=True, help="Print the run's report as JSON.")
@settings_options("redis", "namespace")
def command(settings: Settings, as_json: bool) -> None:
    """Go back to the model that the last retrain replaced. Check-ins and erasures are kept."""
    from flaneur.commands.operations.runs import show
    from flaneur.store.store import Store

    with Store(settings) as store:
        store.check()

        from flaneur.batch.retrain import rollback

        show(rollback(store), as_json)
