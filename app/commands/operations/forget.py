"""`flaneur forget`."""

import time
from collections.abc import Callable

import click

from flaneur.commands.options import with_settings
from flaneur.commands.reading import printable
from flaneur.models.limits import MAX_ID_LENGTH
from flaneur.store.settings import Settings

_SEND_SECONDS = 6


@click.command("forget")
@click.argument("user")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait. The erasure goes ahead either way.",
)
@with_settings
def command(settings: Settings, user: str, timeout: float) -> None:
    """Erase USER, and wait until Redis holds nothing about them. This cannot be undone.

    Their check-ins from before now stay out even if they are sent again.
    """
    from flaneur.commands.progress import step
    from flaneur.store.store import Store
    from flaneur.streams.client.blocking import Client

    if not 0 < len(user) <= MAX_ID_LENGTH:
        raise click.BadParameter(f"must be 1 to {MAX_ID_LENGTH} characters", param_hint="USER")
    deadline = time.monotonic() + timeout

    def wait(done: Callable[[], bool], otherwise: str) -> None:
        while not done():
            if time.monotonic() > deadline:
                raise click.ClickException(otherwise)
            time.sleep(0.05)

    with Store(settings) as store:
        known = store.has_user(user)
        with Client(settings, timeout=_SEND_SECONDS) as client:
            receipt = client.forget(user)
        with step("Erasing") as report:
            report("waiting for an ingest worker", None)
            wait(
                lambda: store.has_applied(receipt),
                "the request is stored in Kafka, but no ingest worker has reached it yet in "
                f"namespace {settings.namespace}; it will take effect when one does",
            )
            report("clearing the journal", None)
            erasure = store.head().erasure
            wait(
                lambda: store.head().trimmed >= erasure,
                "the user is erased, but their visits are still in Redis's journal; "
                "an ingest worker will clear it once no retrain is running",
            )
    if known:
        click.echo(f"Erased user {printable(user)}.")
    else:
        click.echo(f"Nothing was stored for user {printable(user)}. Their past check-ins stay out.")
