"""`flaneur up`."""

import time
from pathlib import Path
from typing import NoReturn

import click
import platformdirs

from flaneur.commands.children import Worker
from flaneur.commands.options import settings_options
from flaneur.commands.trial.stack import CONNECTION, Stack, await_kernels
from flaneur.local.kernels import Compilation
from flaneur.local.ports import HOST, require_free
from flaneur.local.process import exit_on_signals
from flaneur.store.settings import Settings

_PORT = click.IntRange(1, 65535)


@click.command("up", context_settings={"show_default": True})
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_data_path("flaneur"),
    help="Where the data is kept.",
)
@click.option("--kafka-port", type=_PORT, metavar="PORT", default=9092)
@click.option("--redis-port", type=_PORT, metavar="PORT", default=6379)
@click.option("--http-port", type=_PORT, metavar="PORT", default=6066, envvar="FLANEUR_HTTP_PORT")
@click.option("--servers-only", is_flag=True, help="Run Kafka and Redis, and no worker.")
@click.option("--schedule", metavar="CRON", default="0 3 * * *", help="When to retrain, or 'off'.")
@click.option("--timezone", metavar="ZONE", help="The schedule's zone.  [default: this machine's]")
@settings_options("namespace", without=CONNECTION)
def command(
    settings: Settings,
    directory: Path,
    kafka_port: int,
    redis_port: int,
    http_port: int,
    servers_only: bool,
    schedule: str,
    timezone: str | None,
) -> None:
    """Run Kafka, Redis, both workers and the nightly retrain on loopback, until Ctrl-C.

    Needs no Docker and no root. The data is still there at the next start.
    """
    from flaneur.batch.schedule import Schedule

    ports = {"Kafka": kafka_port, "Redis": redis_port} | (
        {} if servers_only else {"HTTP": http_port}
    )
    if len(set(ports.values())) < len(ports):
        raise click.UsageError(f"{', '.join(ports)} each need a port of their own")
    for purpose, port in ports.items():
        require_free(port, purpose)
    if schedule != "off":
        Schedule.parse(schedule, timezone)

    exit_on_signals(0)
    with Stack() as stack:
        compilation = stack.enter_context(Compilation([] if servers_only else ["learn", "serve"]))
        stack.start_servers(directory, settings, kafka_port, redis_port)
        facts: dict[str, object] = {
            "Kafka": stack.settings.kafka,
            "Redis": stack.settings.redis,
            "Data": directory,
        }
        workers = []
        if not servers_only:
            await_kernels(compilation)
            workers += stack.start_workers(http_port)
            facts["Console"] = f"http://{HOST}:{http_port}"
            facts["Metrics"] = "  ".join(f"http://{HOST}:{w.port}/metrics" for w in workers)
            if schedule != "off":
                nightly = ["retrain", f"--schedule={schedule}", f"--timezone={timezone or ''}"]
                workers.append(stack.enter_context(Worker(nightly, stack.settings)))
        _announce(facts, stack.settings)
        _supervise(stack, workers)


def _announce(facts: dict[str, object], settings: Settings) -> None:
    lines = [f"  {name:8} {value}" for name, value in facts.items()]
    unusual = [
        f"FLANEUR_{name.upper()}={value}"
        for name in ("kafka", "redis", "namespace")
        if (value := getattr(settings, name)) != Settings.model_fields[name].default
    ]
    if unusual:
        lines += ["", "To reach it from another terminal:", f"  export {' '.join(unusual)}"]
    heading = click.style("Flaneur is up.", bold=True)
    click.echo("\n".join(["", f"{heading} Ctrl-C stops it.", *lines, ""]))


def _supervise(stack: Stack, workers: list[Worker]) -> NoReturn:
    while True:
        for server in stack.servers:
            if not server.running:
                click.echo(f"{server.name} exited; restarting it", err=True)
                server.start()
        for worker in workers:
            worker.revive()
        time.sleep(0.2)
