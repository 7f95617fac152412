"""A Faust app whose agent gets whole fetches. Only this and patches.py use private parts.

Faust's own path costs some 40 µs a record, acknowledges records that an agent failed on, and
delivers aborted transactions. Here an event is a fetch, and the worker says what is done.
"""

import asyncio
import logging
import ssl
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Mapping,
    Sequence,
)
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar

import aiokafka
import faust
from aiokafka.consumer.fetcher import FetchError
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as stock
from faust.types import TP, Message

from flaneur.store.head import Partition
from flaneur.store.settings import Settings
from flaneur.streams.kafka import patches  # noqa: F401
from flaneur.streams.kafka.oauth import ClientCredentials

# Faust's subclasses log under this module's name, and are as talkative as the rest of it.
logging.getLogger(__name__).setLevel(logging.ERROR)

Result = TypeVar("Result")

_POLL_SECONDS = 0.25
# A frozen broker takes connections and never answers, so this is how soon another is tried.
_REQUEST_MS = 3000


class Record(Protocol):
    """What Kafka holds at one offset."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None


class Part(NamedTuple):
    """All committed records of a partition from `start` up to `end`. Markers leave gaps."""

    partition: Partition
    start: int
    end: int
    records: list[Record]


class Fetch(NamedTuple):
    """What had arrived when the agent asked. A rebalance or a seek makes it stale."""

    parts: list[Part]
    assignment: Any
    seeks: int
    """Seeks since the partitions were assigned."""


def create_app(
    settings: Settings,
    role: str,
    topics: Sequence[str],
    most_records: int,
    agent: Callable[[AsyncIterable[Fetch]], Awaitable[None]],
) -> "App":
    """An app in the group `<namespace>.<role>`. Call it on the loop that will run it."""
    app = App(
        f"{settings.namespace}.{role}",
        broker="kafka://",
        broker_session_timeout=settings.session_timeout,
        store="memory://",
        TableManager=_NoTables,
        stream_wait_empty=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.settings, app.most_records = settings, most_records
    app.agent(app.topic(*topics, schema=_AsItIs(), acks=False), name=role)(agent)
    return app


class App(faust.App):
    """Replies go through librdkafka, which retries for as long as it takes, so none is Faust's."""

    settings: Settings
    most_records: int
    consumer: "Consumer"

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False

    async def on_first_start(self) -> None:
        """Needs no data directory."""

    def FlowControlQueue(self, maxsize: int | None = None, **_: Any) -> Any:  # noqa: N802
        # Faust empties its queues after a rebalance, when they may hold a fetch made since.
        # And a topic ignores its `maxsize`, so a whole backlog would be read into memory.
        return super().FlowControlQueue(1, clear_on_resume=False)

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)

    async def watch(self) -> NoReturn:
        """Wait until the consumer or any of Faust's services fails, and raise its error."""
        while not self._crashed.is_set():
            await self.consumer.check()
            await asyncio.sleep(_POLL_SECONDS)
        raise self.crash_reason or RuntimeError("Faust crashed")


class _AsItIs(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Fetch:
        return message.value


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """As Faust's, without the second that it waits for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


class _Thread(stock.AIOKafkaConsumerThread):
    """Owns the aiokafka consumer, so that heartbeats go out however busy the worker is."""

    app: App
    _sought: tuple[Any, int] = (None, 0)

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> aiokafka.AIOKafkaConsumer:
        settings = self.app.settings
        session_ms = round(settings.session_timeout * 1000)
        password = settings.kafka_password
        return aiokafka.AIOKafkaConsumer(
            bootstrap_servers=settings.kafka.replace(" ", ""),
            client_id="flaneur",
            group_id=self.app.conf.id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            # A fetch for idle partitions holds up the next one for busy partitions this long.
            fetch_max_wait_ms=100,
            metadata_max_age_ms=2000,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 3, 1000),
            request_timeout_ms=_REQUEST_MS,
            security_protocol=settings.kafka_protocol,
            ssl_context=_tls(settings),
            sasl_mechanism=settings.kafka_sasl_mechanism,
            sasl_plain_username=settings.kafka_username,
            sasl_plain_password=password.get_secret_value() if password else None,
            sasl_oauth_token_provider=ClientCredentials(settings),
        )

    @property
    def assigned(self) -> Any:
        """aiokafka's current assignment, or None before the first and during a rebalance."""
        state = self._consumer and self._consumer._subscription
        if not state or state.reassignment_in_progress:
            return None
        return state.subscription.assignment

    @property
    def seeks(self) -> int:
        assignment, seeks = self._sought
        return seeks if assignment is self.assigned else 0

    async def check(self) -> None:
        """Faust never collects these errors, and would stay up with no partitions."""
        consumer = self._ensure_consumer()
        consumer._coordinator.check_errors()
        for task in (consumer._fetcher.error_future, consumer._client._sync_task):
            if task and task.done():
                task.result()

    async def take(self) -> Fetch:
        consumer = self._ensure_consumer()
        fetcher = consumer._fetcher
        with consumer._subscription.fetch_context():
            if not (fetcher._records and self.assigned):
                waiter = fetcher._create_fetch_waiter()
                await asyncio.wait([waiter], timeout=_POLL_SECONDS)
                waiter.cancel()
        return Fetch(self._drain(fetcher) if self.assigned else [], self.assigned, self.seeks)

    def _drain(self, fetcher: Any) -> list[Part]:
        """As aiokafka's getmany, but saying which offsets were covered."""
        parts = []
        share = max(self.app.most_records // max(len(fetcher._records), 1), 1)
        for partition, result in list(fetcher._records.items()):
            if isinstance(result, FetchError):
                result.check_raise()
            source = result._partition_records
            start, records = source.next_fetch_offset, result.getall(share)
            if source.next_fetch_offset > start:
                parts.append(Part(partition, start, source.next_fetch_offset, records))
            if not result.has_more():
                del fetcher._records[partition]
                fetcher._notify(fetcher._wait_consume_future)
        return parts

    async def move_to(self, offsets: Mapping[Partition, int]) -> None:
        if assignment := self.assigned:
            for partition in assignment.tps & offsets.keys():
                self._ensure_consumer().seek(
                    aiokafka.TopicPartition(*partition), offsets[partition]
                )
            self._sought = assignment, self.seeks + 1

    async def positions(self) -> dict[Partition, int]:
        assignment = self.assigned
        states = {at: assignment.state_value(at) for at in assignment.tps} if assignment else {}
        return {
            at: state.position if state.has_valid_position else 0 for at, state in states.items()
        }

    async def record(self, offsets: Mapping[Partition, int]) -> bool:
        consumer = self._ensure_consumer()
        owned = {at: offsets[at] for at in consumer.assignment() if at in offsets}
        try:
            if owned:
                await asyncio.wait_for(consumer.commit(owned), 2)
        except (KafkaError, TimeoutError):
            return False
        return True


class Consumer(stock.Consumer):
    """Turns each fetch into one event, and leaves positions and commits to the worker."""

    app: App
    _thread: _Thread

    @cached_property
    def handled(self) -> asyncio.Event:
        """The agent sets this after each fetch."""
        return asyncio.Event()

    @property
    def joined(self) -> bool:
        """Whether this worker is a settled member of its group, with partitions or not."""
        return bool(self._thread.assigned) and not self.app.rebalancing

    async def check(self) -> None:
        """Raise what has stopped aiokafka, once it has started."""
        if self._thread._consumer and self._thread._consumer._coordinator:
            await self._on_thread(self._thread.check())

    def is_current(self, fetch: Fetch) -> bool:
        return fetch.assignment is self._thread.assigned and fetch.seeks == self._thread.seeks

    async def move_to(self, offsets: Mapping[Partition, int]) -> None:
        """Seek those of these partitions that are assigned, making all earlier fetches stale."""
        await self._on_thread(self._thread.move_to(offsets))

    async def positions(self) -> dict[Partition, int]:
        """The assigned partitions, each with the next offset to be fetched."""
        return await self._on_thread(self._thread.positions())

    async def record(self, offsets: Mapping[Partition, int]) -> bool:
        """Commit offsets to Kafka, if the group's state allows it just now."""
        return await self._on_thread(self._thread.record(offsets))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Any]]:
        fetch = await self._on_thread(self._thread.take())
        while self.app.rebalancing and fetch.parts and self.is_current(fetch):
            await asyncio.sleep(0.01)
        if fetch.parts and self.is_current(fetch):
            at = TP(*fetch.parts[0].partition)
            event = Message(*at, 0, 0.0, 0, None, None, fetch, None, tp=at)  # type: ignore[arg-type]
            event.generation_id = self.app.consumer_generation_id
            self.handled.clear()
            yield at, event
            # Short of a backlog, fetching ahead would only make records queue in small batches.
            if 2 * sum(len(part.records) for part in fetch.parts) < self.app.most_records:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self.handled.wait()

    def _new_consumer_thread(self) -> _Thread:
        # Its loop must be asyncio's own. On uvloop, a write to a connection that the broker has
        # just reset raises RuntimeError, which aiokafka does not expect.
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _on_thread(self, call: Coroutine[Any, Any, Result]) -> Awaitable[Result]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._thread.thread_loop))

    def _leave_alone(self, *_: Any) -> None:
        """Faust's pausing drops fetches and sleeps, and its livelock check needs its own acks."""

    stop_flow = on_buffer_full = verify_event_path = _leave_alone  # type: ignore[assignment]

    async def perform_seek(self) -> None:
        """A new assignment starts at the committed offsets anyway."""


class _Transport(stock.Transport):
    Consumer = Consumer


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if not settings.kafka_tls:
        return None
    return create_ssl_context(
        cafile=settings.kafka_ca_file,
        certfile=settings.kafka_cert_file,
        keyfile=settings.kafka_key_file,
    )
