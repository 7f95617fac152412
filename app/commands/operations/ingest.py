"""`flaneur ingest`."""

import click

from flaneur.commands.options import settings_options
from flaneur.store.settings import Settings
from flaneur.streams.worker import logs, preflight


@click.command("ingest")
@settings_options("kafka", "redis", "namespace", "http_host", "http_port", "log_level")
def command(settings: Settings) -> None:
    """Run a worker that learns from check-ins and places.

    Start more to share the work, up to one for each partition. SIGTERM or Ctrl-C stops it cleanly.
    """
    logs.configure(settings)
    preflight.check_servers(settings, "ingest")
    from flaneur.commands.operations.compact import in_another_process
    from flaneur.streams.ingest.worker import Ingest

    Ingest(settings, lambda: in_another_process(settings)).run()
