"""What both roles share: start-up, the engine's thread, regular checks and a clean stop.

A worker has three threads. Faust's fetches from Kafka. The event loop runs the agent and HTTP.
One more does everything that touches the engine, so the engine needs no lock. A query worker lends
that one a fourth for a large batch, and waits for it before anything else.
"""

import asyncio
import gc
import logging
import os
import signal
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

import uvloop
from aiohttp import web
from prometheus_client import generate_latest

from flaneur.models.messages.report import Report
from flaneur.store.errors import DivergedError, UnavailableError
from flaneur.store.head import Partition
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.store.tallies import read_report
from flaneur.streams.http.connections import serving
from flaneur.streams.kafka import driver
from flaneur.streams.kafka.errors import explained
from flaneur.streams.kafka.outbox import Outbox
from flaneur.streams.kafka.topics import Admin, Extent, Topics
from flaneur.streams.worker import listening
from flaneur.streams.worker.health import Health, Progress
from flaneur.streams.worker.metrics import Metrics

log = logging.getLogger(__name__)
Result = TypeVar("Result")

FOLLOW_SECONDS = 0.05
REVIEW_SECONDS = 1.0
REPORT_SECONDS = 5.0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Worker(ABC):
    """Create one after `check_servers`. `run` loads the engine and joins the group."""

    role: ClassVar[str]
    first_port: ClassVar[int]
    most_records: ClassVar[int]
    """The largest batch."""
    inputs: tuple[str, ...]
    consumer: driver.Consumer

    def __init__(self, settings: Settings, routes: web.Application) -> None:
        for signum in _STOP_SIGNALS:
            # Until the worker has joined its group there is nothing to finish.
            signal.signal(signum, lambda *_: os._exit(0))
        self.settings = settings
        self.store = Store(settings)
        self.admin = Admin(settings)
        self.topics = Topics.of(settings)
        self.outbox = Outbox(settings)
        self.figures = Metrics()
        self.checks = Health(settings.stall_timeout)
        self.figures.healthy.set_function(lambda: not self.checks.problems())
        self._routes = routes
        self._socket = listening.bind(settings, self.first_port)
        self._engine_thread = ThreadPoolExecutor(1, "engine")
        self._handling = asyncio.Lock()
        self._stop = asyncio.Event()
        self._failure: BaseException | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._progress = Progress()
        self._fetches = 0
        self._recorded: dict[Partition, int] = {}
        self.replica = Replica(self.store, load=False)

    @abstractmethod
    def prepare(self, replica: Replica) -> None:
        """Make a newly loaded engine ready for this role."""

    @abstractmethod
    async def handle(self, fetch: driver.Fetch) -> None:
        """Deal with a fetch. An exception ends the worker."""

    @abstractmethod
    async def follow(self) -> None:
        """Keep up with the journal. Runs twenty times a second."""

    @abstractmethod
    async def review(self) -> None:
        """Compare the worker's progress with Kafka's logs. Runs every second."""

    @abstractmethod
    async def record_offsets(self) -> None:
        """Tell Kafka how far the worker has got."""

    def health(self) -> dict[str, Any]:
        problems = self.checks.problems()
        return {"ok": not problems, "problems": problems}

    def metrics(self) -> bytes:
        return generate_latest(self.figures.registry)

    async def report(self, days: int) -> Report:
        return await asyncio.to_thread(read_report, self.store, days)

    def run(self) -> None:
        """Work until SIGTERM or SIGINT. Raises whatever made it stop otherwise."""
        uvloop.run(self._run())
        if self._failure:
            raise self._failure
        log.info("stopped")

    async def on_engine(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function on the engine's thread, reloading the engine first if it must be."""

        def call() -> Result:
            while True:
                try:
                    return function(*arguments)
                except DivergedError:
                    log.warning("reloading: Redis was restored, or the journal has moved on")
                    self.figures.reloads.labels("diverged").inc()
                    self.replica.reload(self.prepare)

        return await asyncio.get_running_loop().run_in_executor(self._engine_thread, call)

    async def patiently(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Try until the servers are back. The watchdog decides when that has taken too long."""
        while True:
            try:
                return await attempt()
            except UnavailableError as error:
                if self._stop.is_set():
                    raise
                log.warning("waiting: %s", error)
                await asyncio.sleep(0.25)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run in the background. An exception ends the worker."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    @property
    def is_idle(self) -> bool:
        return not self._handling.locked()

    async def extents(self) -> dict[Partition, Extent]:
        extents = await asyncio.to_thread(self.admin.extents, *self.inputs)
        self.checks.passed("kafka")
        return extents

    def judge(self, reached: dict[Partition, int], extents: dict[Partition, Extent]) -> None:
        """Show the assigned partitions' lag, and tell the watchdog if there is progress."""
        lag = {at: max(extents[at].end - to, 0) for at, to in reached.items() if at in extents}
        self.figures.show_lag(lag)
        if self._progress.made(reached, lag, None if self.is_idle else self._fetches):
            self.checks.passed("progress")

    async def record(self, offsets: dict[Partition, int]) -> None:
        """Commit to Kafka the offsets that have changed."""
        changed = dict(offsets.items() - self._recorded.items())
        if changed and await self.consumer.record(changed):
            self._recorded |= changed

    async def _run(self) -> None:
        app = driver.create_app(
            self.settings, self.role, self.inputs, self.most_records, self._agent
        )
        self.consumer = app.consumer
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)
        async with serving(self._routes, self._socket):
            log.info("loading the engine; its kernels take a while to compile on the first start")
            await self.on_engine(self.replica.reload, self.prepare)
            # A batch is thousands of short-lived objects, which the collector would walk often.
            gc.freeze()
            gc.set_threshold(100_000)
            self.checks.watch()
            for signum in _STOP_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(signum, self._stop.set)
            self.spawn(self._repeat(self.follow, FOLLOW_SECONDS))
            self.spawn(self._repeat(self._show_report, REPORT_SECONDS))
            self.spawn(app.watch())
            self.spawn(self._consume(app))
            await self._stop.wait()
            self.checks.stopping()
        async with self._handling:
            for task in self._tasks:
                task.cancel()
            with suppress(UnavailableError):
                await self.on_engine(self.outbox.flush)
                if not self._failure and self.consumer.joined:
                    await self.record_offsets()
        await app.stop()

    async def _consume(self, app: driver.App) -> None:
        await app.start()
        await self._repeat(self._review, REVIEW_SECONDS)

    async def _agent(self, fetches: AsyncIterable[driver.Fetch]) -> None:
        try:
            async for fetch in fetches:
                async with self._handling:
                    if self.consumer.is_current(fetch) and not self._stop.is_set():
                        self._fetches += 1
                        await self.handle(fetch)
                self.consumer.handled.set()
        except Exception as error:
            # Faust would restart the agent and go on to the next fetch.
            self._fail(error)

    async def _review(self) -> None:
        if self.consumer.joined:
            self.checks.passed("group")
        try:
            await self.review()
        except UnavailableError:
            await self.extents()  # So that the health check names the right server.
            raise
        if self.consumer.joined:  # A commit during a rebalance would start another.
            await self.record_offsets()
        head, memory = await asyncio.to_thread(lambda: (self.store.head(), self.store.memory()))
        self.figures.show_store(head, memory)

    async def _show_report(self) -> None:
        self.figures.results.report = await self.report(days=0)

    async def _repeat(self, step: Callable[[], Awaitable[None]], seconds: float) -> None:
        while True:
            await self.patiently(step)
            await asyncio.sleep(seconds)

    async def _on_revoked(self, *_: object, **__: object) -> None:
        with suppress(UnavailableError):
            await self.record_offsets()

    async def _on_assigned(self, _app: object, /, *given: Any, **_: object) -> None:
        names = sorted(f"{topic}:{partition}" for topic, partition in given[0])
        log.info("joined the group", extra={"role": self.role, "partitions": names})

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._stop.is_set():
            self._failure = explained(error, self.settings)
            self._stop.set()
