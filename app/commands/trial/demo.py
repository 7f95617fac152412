"""`flaneur demo`."""

import signal
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import orjson

from flaneur.batch.files.options import ReadOptions
from flaneur.commands.options import settings_options
from flaneur.commands.progress import step
from flaneur.commands.reading import BadRows, printable, with_reading
from flaneur.commands.trial.stack import CONNECTION, Stack, await_kernels
from flaneur.local.kernels import Compilation
from flaneur.local.ports import free_port
from flaneur.local.process import exit_on_signals
from flaneur.store.settings import Settings

_GENERATED_CHECKINS = 50_000


@click.command("demo")
@click.argument("file", required=False, type=click.Path(exists=True, allow_dash=True))
@with_reading
@settings_options(without=CONNECTION)
def command(settings: Settings, reading: ReadOptions, file: str | None) -> None:
    """Stream FILE, or a generated city, through real Kafka and Redis and watch an answer change.

    The demo has its own servers on free ports, and leaves no process and no data behind.
    """
    from flaneur.commands.usage.publish import publish_path

    source = {None: "a generated city", "-": "standard input"}.get(file) or printable(str(file))
    click.secho(f"Flaneur: check-ins from {source}, through Kafka and Redis\n", bold=True)
    bad = BadRows(file or "")
    exit_on_signals(128 + signal.SIGTERM)
    with Stack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flaneur-demo-")))
        compilation = stack.enter_context(Compilation(["learn", "serve"]))
        stack.start_servers(directory, settings)
        if file:
            sent = publish_path(stack.settings, file, reading, bad)
        else:
            sent = _publish_generated(stack.settings)
        await_kernels(compilation)
        stack.start_workers(free_port(), log=directory / "workers.log")
        status = _await_ingest(stack, sent)

        from flaneur.commands.trial.tour import tour

        tour(stack.settings)
    counts = "{checkins:,} check-ins, {duplicates:,} duplicates, {rejected:,} rejected, "
    counts += "{users:,} users and {places:,} places"
    click.echo(f"\nFrom {source}: {click.style(counts.format(**status), bold=True)}.")
    click.echo(
        "Next, `flaneur up` keeps all this running with a map, and `flaneur publish` feeds it."
    )
    bad.finish()


def _publish_generated(settings: Settings) -> int:
    from flaneur.batch.generate import generate
    from flaneur.streams.kafka.publish import Publisher

    with step("Generating a city of made-up people and places"), Publisher(settings) as publisher:
        generated = generate(_GENERATED_CHECKINS, end=int(time.time()) - 7200)
        keys, values = zip(*generated.records(), strict=True)
        listings = generated.listings()
        poi_ids = [place["poi_id"].encode() for place in listings]
        publisher.send(publisher.topics.places, poi_ids, list(map(orjson.dumps, listings)))
        publisher.send(publisher.topics.checkins, keys, values)
    return len(generated) + len(listings)


def _await_ingest(stack: Stack, sent: int) -> dict[str, Any]:
    from flaneur.streams.status import StatusReader

    reader = StatusReader(stack.settings)
    with step(f"Learning from {sent:,} records") as report:
        while (status := reader.read())["lag"]:
            stack.check_workers()
            done = 1 - status["lag"] / max(sent, 1)
            report(f"{status['users']:,} users, {status['places']:,} places", done)
            time.sleep(0.1)
    return status
