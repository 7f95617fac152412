"""`flaneur serve`."""

import click

from flaneur.commands.options import settings_options
from flaneur.store.settings import Settings
from flaneur.streams.worker import logs, preflight


@click.command("serve")
@settings_options("kafka", "redis", "namespace", "http_host", "http_port", "log_level")
def command(settings: Settings) -> None:
    """Run a worker that answers queries, over Kafka and HTTP.

    Start more to share the work, up to one for each partition. SIGTERM or Ctrl-C stops it cleanly.
    """
    logs.configure(settings)
    preflight.check_servers(settings, "serve")
    from flaneur.streams.serve.worker import Serve

    Serve(settings).run()
