"""`flaneur publish`, from start-up to Kafka's last confirmation, and its peak memory.

    python -m benchmarks.publish FILE [--rows N]

FILE is a plain CSV of check-ins with a header. Its rows are repeated until there are N.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import click
import psutil

from flaneur.local.kafka import LocalKafka


def time_publish(kafka: str, path: Path) -> tuple[float, int]:
    """Seconds taken, and the most bytes resident."""
    command = [sys.executable, "-m", "flaneur", "publish", os.fspath(path), "--kafka", kafka]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise click.ClickException("publish failed; run it by hand to see why")
    return time.perf_counter() - began, peak


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", default=10_000_000, show_default=True)
def main(file: Path, rows: int) -> None:
    header, *lines = (line + b"\n" for line in file.read_bytes().splitlines())
    with tempfile.TemporaryDirectory() as folder, LocalKafka(Path(folder, "kafka")) as kafka:
        for count in (rows // 10, rows):
            with Path(folder, "checkins.csv").open("wb") as table:
                table.write(header)
                table.writelines(islice(cycle(lines), count))
            seconds, peak = time_publish(kafka.address, Path(table.name))
            click.echo(
                f"{count:>12,} rows {count / seconds:>10,.0f} rows/s {peak / 2**20:>6.0f} MiB"
            )


if __name__ == "__main__":
    main()
