"""The clients' link to Kafka. Background threads settle futures, so no caller has to block."""

import os
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, Message, Producer, TopicPartition

from flaneur.store.settings import Settings
from flaneur.streams.kafka.publish import delivery_failure, producer_config
from flaneur.streams.kafka.topics import Admin, Topics, client_config

Result = TypeVar("Result")
Record = tuple[str, bytes]
Position = tuple[int, int]

_POLL_SECONDS = 0.05


class ClosedError(RuntimeError):
    """The client was closed, or belongs to another process."""


class Link:
    """One producer, and one consumer of a single partition of the replies. Both start on demand."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self.settings = settings
        self.topics = Topics.of(settings)
        self._timeout = timeout
        self._process: int | None = None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._helper = ThreadPoolExecutor(2, "flaneur-client")
        self._threads: list[threading.Thread] = []
        self._started: dict[str, Future[Any]] = {}
        self._awaited: dict[bytes, Future[bytes]] = {}

    def admin(self) -> Future[Admin]:
        """Done once Kafka has answered and the topics exist."""
        return self._once("admin", self._connect)

    def producer(self) -> Future[Producer]:
        return self._once("producer", self._start_producer)

    def reply_partition(self) -> Future[int]:
        """Done once no later reply on this partition can be missed. Call after `admin`."""
        return self._once("replies", self._start_consumer)

    def in_background(self, call: Callable[[], Result]) -> Future[Result]:
        self._check_open()
        return self._helper.submit(call)

    def send(self, topic: str, records: Sequence[Record]) -> Future[list[Position]]:
        """Each record's partition and offset, once all are stored. Call after `producer`."""
        producer = self.producer().result()
        stored: Future[list[Position]] = Future()
        positions: dict[int, Position] = {}

        def report(index: int, error: KafkaError | None, message: Message) -> None:
            if stored.done():
                return
            if error is not None:
                stored.set_exception(delivery_failure(self.settings, error))
                return
            positions[index] = message.partition() or 0, message.offset() or 0
            if len(positions) == len(records):
                stored.set_result([positions[i] for i in range(len(records))])

        for index, (key, value) in enumerate(records):
            producer.produce(topic, value, key, on_delivery=partial(report, index))
        return stored

    def expect(self, request_id: str) -> Future[bytes]:
        """The first reply with this id. Call `drop` afterwards, whatever happens."""
        reply: Future[bytes] = Future()
        if self._awaited.setdefault(request_id.encode(), reply) is not reply:
            raise ValueError("a query with this request_id is still waiting for its reply")
        return reply

    def drop(self, request_id: str) -> None:
        self._awaited.pop(request_id.encode(), None)

    def close(self) -> None:
        """Stops the threads. Calls that are still waiting fail."""
        if self._process not in (None, os.getpid()):
            return
        with self._lock:
            self._closed.set()
        self._helper.shutdown(wait=False)
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()
        self._started.clear()

    def _check_open(self) -> None:
        self._process = self._process or os.getpid()
        if self._process != os.getpid():
            raise ClosedError("a client that has been used cannot cross a fork; make a new one")
        if self._closed.is_set():
            raise ClosedError("the client is closed")

    def _once(self, name: str, start: Callable[[], Result]) -> Future[Result]:
        """Starts something at most once, and again only if that failed."""
        self._check_open()
        with self._lock:
            started = self._started.get(name)
            if started is None or (started.done() and started.exception()):
                started = self._started[name] = self._helper.submit(start)
            return started

    def _connect(self) -> Admin:
        admin = Admin(self.settings)
        admin.ensure_topics()
        return admin

    def _start_producer(self) -> Producer:
        producer = Producer(producer_config(self.settings, self._timeout))
        self._spawn(partial(self._report_deliveries, producer))
        return producer

    def _start_consumer(self) -> int:
        extents = self.admin().result().extents(self.topics.recommendations)
        topic, partition = secrets.choice(list(extents))
        consumer = Consumer(
            client_config(self.settings)
            | {
                "group.id": f"{self.settings.namespace}.client",  # Required, but never joined.
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "fetch.error.backoff.ms": 100,
                "fetch.queue.backoff.ms": 10,
                "reconnect.backoff.max.ms": 1000,
            }
        )
        consumer.assign([TopicPartition(topic, partition, extents[topic, partition].end)])
        self._spawn(partial(self._read_replies, consumer))
        return partition

    def _spawn(self, loop: Callable[[], None]) -> None:
        with self._lock:
            self._check_open()
            self._threads.append(threading.Thread(target=loop, name="flaneur-client", daemon=True))
            self._threads[-1].start()

    def _report_deliveries(self, producer: Producer) -> None:
        while not self._closed.is_set():
            producer.poll(_POLL_SECONDS)
        producer.purge()
        producer.flush(1)

    def _read_replies(self, consumer: Consumer) -> None:
        while not self._closed.is_set():
            message = consumer.poll(_POLL_SECONDS)
            if message is None or message.error():
                continue  # librdkafka recovers by itself, and a lost reply is a timeout.
            # Other clients' replies are skipped by their key, unparsed.
            reply = self._awaited.get(message.key() or b"")
            if reply is not None and not reply.done():
                reply.set_result(message.value() or b"")
        for reply in list(self._awaited.values()):
            if not reply.done():
                reply.set_exception(ClosedError("the client was closed"))
        consumer.close()
