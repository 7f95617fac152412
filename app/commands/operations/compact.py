"""`flaneur compact`."""

import os
import subprocess
import tempfile

import click

from flaneur.commands.options import settings_options
from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings

_NICENESS = 10


@click.command("compact")
@settings_options("redis", "namespace")
def command(settings: Settings) -> None:
    """Replace the journal with a snapshot now. Workers can keep running.

    Ingest workers do this by themselves, and run this command when the snapshot is large.
    """
    from flaneur.store.head import sequence
    from flaneur.store.store import Store

    with Store(settings) as store:
        head = store.require()
        if sequence(head.base) == sequence(head.position):
            return click.echo("The snapshot already covers the whole journal.")
        os.nice(max(_NICENESS - os.nice(0), 0))

        from flaneur.store import snapshots
        from flaneur.store.replica import Replica

        snapshot = Replica(store).snapshot()
        snapshots.install(store, snapshot)
    click.echo(f"Stored a snapshot of {len(snapshot.data) / 2**20:,.1f} MiB.")


def in_another_process(settings: Settings) -> None:
    """Run the command, which loads its own replica and gives that memory back."""
    from flaneur.commands.children import spawn

    with tempfile.TemporaryFile("w+") as errors:
        with spawn(["compact"], settings, stdout=subprocess.DEVNULL, stderr=errors) as job:
            status = job.wait()
        errors.seek(0)
        if status:
            reason = errors.read().strip().rpartition("\n")[2]
            raise DeploymentError(f"`flaneur compact` ended with status {status}. {reason}")
