"""The start-up that `up` and `demo` share: servers first, then kernels, then workers."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from flaneur.commands.children import Worker
from flaneur.commands.progress import step
from flaneur.local.kafka import LocalKafka
from flaneur.local.kernels import Compilation
from flaneur.local.ports import free_port
from flaneur.local.redis import LocalRedis
from flaneur.store.settings import Settings

CONNECTION = (
    *(name for name in Settings.model_fields if name.startswith(("kafka", "redis"))),
    "replication",
    "http_host",
    "http_port",
)
"""The settings that the local servers decide."""


class Stack(ExitStack):
    """Local servers and workers. Leaving the `with` block stops them, the latest first."""

    settings: Settings
    """What reaches the servers, once they have started."""

    def start_servers(
        self,
        directory: Path,
        settings: Settings,
        kafka_port: int | None = None,
        redis_port: int | None = None,
    ) -> None:
        """Start Redis and Kafka with their data in `directory`, and create the topics."""
        from flaneur.streams.kafka.topics import ensure_topics

        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with step("Starting Redis and Kafka") as report:
            report("the first run downloads them", None)
            redis = self.enter_context(LocalRedis(directory / "redis", redis_port))
            kafka = self.enter_context(LocalKafka(directory / "kafka", kafka_port))
            self.servers = redis, kafka
            local = {name: Settings.model_fields[name].default for name in CONNECTION}
            self.settings = settings.model_copy(
                update=local | {"kafka": kafka.address, "redis": redis.url}
            )
            ensure_topics(self.settings)

    def start_workers(self, http_port: int, log: Path | None = None) -> list[Worker]:
        """Start one worker of each role, and wait until both are healthy."""
        from flaneur.store import config
        from flaneur.store.store import Store

        with Store(self.settings) as store:
            config.agree(store)
        self._log = log
        output: dict[str, Any] = {}
        if log:
            output = dict.fromkeys(("stdout", "stderr"), self.enter_context(log.open("ab")))
        with step("Starting the workers"):
            self.workers = [
                self.enter_context(
                    Worker([role], self.settings.model_copy(update={"http_port": port}), **output)
                )
                for role, port in {"ingest": free_port(), "serve": http_port}.items()
            ]
            while not all(worker.is_healthy() for worker in self.workers):
                self.check_workers()
                time.sleep(0.1)
        return self.workers

    def check_workers(self) -> None:
        """Fail if a worker has exited, with its last words unless they are on the screen."""
        for worker in self.workers:
            if (status := worker.process.poll()) is not None:
                said = self._log.read_text().strip().rpartition("\n")[2] if self._log else ""
                raise click.ClickException(f"{worker.name} exited with status {status}. {said}")


def await_kernels(compilation: Compilation) -> None:
    """Show the compilation until it is over."""
    with step("Preparing the kernels") as report:
        while compilation.remaining():
            report("compiling takes a minute or two, the first time only", None)
            time.sleep(0.1)
