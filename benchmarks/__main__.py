"""Time every path through the interface that users call, beside its peer in the same run.

It starts a Kafka and a Redis of its own on loopback. Leave the machine otherwise idle.
"""

import gc
import os
import platform
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import orjson
import psutil

from benchmarks import awkward, clients, ingest, queries, recommend, retrain
from benchmarks.figures import Figure, table
from benchmarks.site import Site, deployed
from benchmarks.worlds import CITY, WORLDS
from flaneur.commands.trial.stack import await_kernels
from flaneur.local.kafka import LocalKafka
from flaneur.local.kernels import Compilation
from flaneur.local.process import exit_on_signals

# In this order: later paths use the model that the retrain leaves, and add check-ins.
PATHS = {
    "ingest": [ingest.load],
    "retrain": [retrain.retrain, retrain.growth],
    "recommend": [recommend.recommend],
    "start": [queries.start],
    "queries": [queries.latency],
    "freshness": [queries.freshness],
    "clients": [clients.clients],
    "awkward": [awkward.awkward],
    "impressions": [ingest.impressions],
}


def measure(site: Site, only: Sequence[str]) -> Iterator[Figure]:
    for name, steps in PATHS.items():
        if name in only or name == "ingest":
            for step in steps:
                # A collection in this process would count as the worker's latency.
                gc.collect()
                gc.freeze()
                yield from step(site)
                gc.unfreeze()


@click.command(help=__doc__)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Check-ins to use as the city, which is otherwise generated.",
)
@click.option("--worlds", type=click.Choice(WORLDS), multiple=True, default=list(WORLDS))
@click.option(
    "--only",
    type=click.Choice(PATHS),
    multiple=True,
    default=list(PATHS),
    help="Paths to time. Ingest always runs, since the others need its data.",
)
@click.option("--json", "output", type=Path, default="build/bench.json", show_default=True)
def main(file: Path | None, worlds: Sequence[str], only: Sequence[str], output: Path) -> None:
    exit_on_signals(1)
    with Compilation() as compilation:
        await_kernels(compilation)
    machine = {
        "platform": platform.platform(),
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Figure]] = {}
    began = time.monotonic()
    with TemporaryDirectory() as folder, LocalKafka(Path(folder, "kafka")) as kafka:
        for name in dict.fromkeys(worlds):
            world = replace(CITY, file=file) if name == CITY.name else WORLDS[name]
            figures = results[name] = []
            with deployed(world, kafka.address, Path(folder)) as site:
                for figure in measure(site, only):
                    figures.append(figure)
                    line = "  ".join(filter(None, figure.cells()))
                    click.echo(f"{time.monotonic() - began:4.0f} s  {name}: {line}", err=True)
            click.echo(f"\n## {name}\n\n{table(figures)}\n")
            plain = {each: list(map(Figure.plain, found)) for each, found in results.items()}
            report = {"machine": machine, "file": file and file.name, "worlds": plain}
            output.write_bytes(orjson.dumps(report, default=float, option=orjson.OPT_INDENT_2))


if __name__ == "__main__":
    main()
