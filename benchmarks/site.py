"""The set-up that all paths share: one world published, ingested and served by real commands."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zlib import crc32

import click
import orjson
import psutil

from benchmarks.load import reader
from benchmarks.worlds import World
from flaneur import CheckIn, Recommender
from flaneur.commands.options import environment
from flaneur.local.process import Process
from flaneur.local.redis import LocalRedis
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.publish import Publisher
from flaneur.streams.kafka.topics import Admin

PATIENCE = 3600.0
SAMPLE = 5000
"""The check-ins taken from the end of each partition, to model queries and new check-ins on."""
Records = list[tuple[str, bytes]]


class Job(Process):
    """A Python module in a process of its own, with its output in a file."""

    def __init__(self, arguments: list[str], settings: Settings, log: Path) -> None:
        self.log, self.peak_bytes, self.began = log, 0, time.perf_counter()
        # numba then prints a line for each kernel that it loads or compiles.
        telling = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
        with log.open("wb") as output:
            super().__init__(
                [sys.executable, "-m", *arguments],
                env=os.environ | environment(settings) | telling,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._usage = psutil.Process(self.pid)

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    @property
    def cpu_seconds(self) -> float:
        return sum(self._usage.cpu_times()[:2])

    @property
    def kernels(self) -> int:
        return len(re.findall(r"\[cache] data (loaded|saved)", self.output))

    def wait_until(self, done: Callable[[], object]) -> float:
        """The time at which `done` held. Raises if the job ends first, or takes too long."""
        while True:
            ended = self.poll() is not None
            with suppress(psutil.NoSuchProcess):
                self.peak_bytes = max(self.peak_bytes, self._usage.memory_info().rss)
            if done():
                return time.perf_counter()
            if ended or time.perf_counter() > self.began + PATIENCE:
                raise click.ClickException(f"{self.log.stem} failed:\n{self.output[-2000:]}")
            time.sleep(0.02)

    def finish(self) -> float:
        """The seconds from its start to a successful end."""
        return self.wait_until(lambda: self.poll() == 0) - self.began


class Site:
    """A namespace with default settings and a Redis of its own."""

    def __init__(self, world: World, kafka: str, redis: str, folder: Path, stack: ExitStack):
        self.world, self.folder, self._stack = world, folder, stack
        self.settings = Settings(kafka=kafka, redis=redis, namespace=world.name, http_port=0)
        self.store = stack.enter_context(Store(self.settings))
        self.admin = Admin(self.settings)
        self.topics = self.admin.ensure_topics()
        self.file = world.write(folder)
        self.workers: dict[str, Job] = {}
        self._serial = count(1)

    def run(self, *arguments: object) -> Job:
        """Start `python -m` with these arguments. It ends with the site at the latest."""
        words = [str(argument) for argument in arguments]
        log = self.folder / f"{words[1]}-{next(self._serial)}.log"
        return self._stack.enter_context(Job(words, self.settings, log))

    def launch(self, role: str) -> Job:
        """Start the role's one worker, in place of any that is running."""
        self.stop(role)
        self.workers[role] = self.run("flaneur", role)
        return self.workers[role]

    def worker(self, role: str) -> Job:
        """The role's worker, once it is in its group."""
        job = self.workers.get(role) or self.launch(role)
        job.wait_until(lambda: "joined the group" in job.output)
        return job

    def stop(self, role: str) -> None:
        if job := self.workers.pop(role, None):
            job.stop()

    def published(self) -> int:
        return sum(extent.end for extent in self.admin.extents(self.topics.checkins).values())

    def applied(self) -> int:
        return sum(self.store.applied().values())

    def drain(self) -> float:
        """Ingest what is waiting, and give the records a second once the worker had joined."""
        end, worker = self.published(), self.worker("ingest")
        began, waiting = time.perf_counter(), end - self.applied()
        return waiting / (worker.wait_until(lambda: self.applied() >= end) - began)

    def pile_up(self, records: Records) -> None:
        """Publish check-ins while no worker is reading them."""
        self.stop("ingest")
        with Publisher(self.settings) as publisher:
            publisher.send(self.topics.checkins, *zip(*records, strict=True))

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The world's last check-ins, so users come up as often as they are active."""
        extents = self.admin.extents(self.topics.checkins)
        starts = {at: max(extent.end - SAMPLE, 0) for at, extent in extents.items()}
        wanted = sum(extent.end - starts[at] for at, extent in extents.items())
        with reader(self.settings, starts) as consumer:
            values = [message.value() for message in consumer.consume(wanted, 60)]
        return [orjson.loads(value) for value in sorted(values, key=crc32)]

    def users(self, number: int) -> list[str]:
        return [str(checkin["user_id"]) for checkin in islice(cycle(self.sample), number)]

    def new_checkins(self, number: int, **fields: object) -> Records:
        """The sample's visits again, later than any so far, with these fields replaced."""
        checkins = [
            checkin | {"timestamp": next(self._clock)} | fields
            for checkin in islice(cycle(self.sample), number)
        ]
        return [(str(checkin["user_id"]), orjson.dumps(checkin)) for checkin in checkins]

    @cached_property
    def _clock(self) -> Iterator[int]:
        latest = max(CheckIn.model_validate(checkin).timestamp for checkin in self.sample)
        return count(int(latest.timestamp()) + 1)

    def recommender(self) -> Recommender:
        """What the workers have learnt, in this process."""
        replica, recommender = Replica(self.store), Recommender()
        for page in replica.scan():
            recommender.records.update(zip(page.user_ids, page.records, strict=True))
        recommender.engine = replica.engine
        return recommender


@contextmanager
def deployed(world: World, kafka: str, parent: Path) -> Iterator[Site]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix=world.name, dir=parent)))
        redis = stack.enter_context(LocalRedis(folder / "redis"))
        yield Site(world, kafka, redis.url, folder, stack)
