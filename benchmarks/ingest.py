"""One ingest worker beside a stock Faust agent that does nothing, on the same broker and records.

    python -m benchmarks.ingest [FILE] [--rounds N]

Both read a backlog. The worker is timed from joining its group until Redis holds the last offset,
and the agent from its first event to its last. Without FILE the check-ins are generated.
"""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from flaneur.batch.files.kinds import CHECKINS
from flaneur.batch.files.options import ReadOptions
from flaneur.batch.files.reader import read_batches
from flaneur.batch.generate import generate
from flaneur.commands.options import environment
from flaneur.local.kafka import LocalKafka
from flaneur.local.redis import LocalRedis
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.publish import Publisher
from flaneur.streams.topics import Topics

Batches = list[tuple[list[str | None], list[bytes]]]


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def load(file: Path | None) -> Batches:
    if file:
        batches = read_batches(file, ReadOptions(), kinds=[CHECKINS])
        return [(batch.keys, batch.values) for batch in batches]
    return [
        ([key.decode() for key, _ in records], [value for _, value in records])
        for records in generate(200_000).record_batches(10_000)
    ]


def publish(settings: Settings, batches: Batches) -> int:
    with Publisher(settings) as publisher:
        for keys, values in batches:
            publisher.send(publisher.topics.checkins, keys, values)
    return sum(len(values) for _, values in batches)


def time_worker(settings: Settings, count: int) -> Timing:
    """Run `flaneur ingest` until it has applied `count` records."""
    command = [sys.executable, "-m", "flaneur", "ingest"]
    env = os.environ | environment(settings)
    with (
        subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as worker,
        Store(settings) as store,
    ):
        try:
            if not any("joined the group" in line for line in worker.stderr):
                raise click.ClickException("the ingest worker did not start")
            cpu_times = psutil.Process(worker.pid).cpu_times
            started, cpu = time.perf_counter(), sum(cpu_times()[:2])
            while sum(store.applied().values()) < count:
                if worker.poll() is not None:
                    raise click.ClickException(worker.stderr.read())
                time.sleep(0.01)
            return Timing(time.perf_counter() - started, sum(cpu_times()[:2]) - cpu)
        finally:
            worker.terminate()


def time_stock_agent(settings: Settings, count: int) -> float:
    topic = Topics.of(settings).checkins
    command = [sys.executable, "-m", "benchmarks.stock_agent", settings.kafka, topic, str(count)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def compare(kafka: str, redis: str, batches: Batches, rounds: int) -> float:
    """Print each round, and return the median of the worker's speed over the agent's."""
    ratios = []
    for _ in range(rounds):
        namespace = f"bench-{secrets.token_hex(4)}"
        settings = Settings(kafka=kafka, redis=redis, namespace=namespace, http_port=0)
        count = publish(settings, batches)
        stock, ours = time_stock_agent(settings, count), time_worker(settings, count)
        ratios.append(stock / ours.seconds)
        click.echo(
            f"{count:,} check-ins: flaneur ingest {count / ours.seconds:,.0f}/s "
            f"({ours.cpu_seconds / count * 1e6:.1f} µs of CPU each), "
            f"stock agent {count / stock:,.0f}/s, ratio {ratios[-1]:.2f}"
        )
    return statistics.median(ratios)


@click.command(help=__doc__)
@click.argument("file", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(file: Path | None, rounds: int) -> None:
    batches = load(file)
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalKafka(Path(folder, "kafka")) as kafka,
        LocalRedis(Path(folder, "redis")) as redis,
    ):
        click.echo(f"median ratio {compare(kafka.address, redis.url, batches, rounds):.2f}")


if __name__ == "__main__":
    main()
