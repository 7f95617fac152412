"""The clients' link to Kafka. Background threads settle futures, so no caller has to block."""

import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from confluent_kafka import Consumer, TopicPartition

from flaneur.store.settings import Settings
from flaneur.streams.client.sender import POLL_SECONDS, ClosedError, Sender
from flaneur.streams.kafka.topics import Admin, Topics, client_config

Result = TypeVar("Result")


class Link:
    """One sender, and one consumer of a single partition of the replies. Both start on demand."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self.settings = settings
        self.topics = Topics.of(settings)
        self._timeout = timeout
        self._process: int | None = None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._helper = ThreadPoolExecutor(2, "flaneur-client")
        self._sender: Sender | None = None
        self._reader: threading.Thread | None = None
        self._started: dict[str, Future[Any]] = {}
        self._awaited: dict[bytes, Future[bytes]] = {}

    def sender_to(self, topic: str) -> Future[Sender]:
        """Done once Kafka has answered and the topic exists. No other topic is touched."""
        return self._once(topic, partial(self._prepare_to_send, topic))

    def reply_partition(self) -> Future[int]:
        """Done once no later reply on this partition can be missed."""
        return self._once("replies", self._start_consumer)

    def in_background(self, call: Callable[[], Result]) -> Future[Result]:
        self._check_open()
        return self._helper.submit(call)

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
        if self._sender:
            self._sender.close()
        if self._reader and self._reader is not threading.current_thread():
            self._reader.join()
        self._started.clear()
        self._sender = None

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

    def _prepare_to_send(self, topic: str) -> Sender:
        Admin(self.settings).ensure_topics(topic)
        with self._lock:
            self._check_open()
            self._sender = self._sender or Sender(self.settings, self._timeout)
            return self._sender

    def _start_consumer(self) -> int:
        admin = Admin(self.settings)
        admin.ensure_topics(self.topics.recommendations)
        extents = admin.extents(self.topics.recommendations)
        topic, partition = secrets.choice(list(extents))
        consumer = Consumer(
            client_config(self.settings)
            | {
                "group.id": f"{self.settings.namespace}.client",  # Required, but never joined.
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "fetch.error.backoff.ms": 100,
                "fetch.queue.backoff.ms": 10,
            }
        )
        consumer.assign([TopicPartition(topic, partition, extents[topic, partition].end)])
        with self._lock:
            self._check_open()
            self._reader = threading.Thread(
                target=self._read_replies, args=[consumer], name="flaneur-replies", daemon=True
            )
            self._reader.start()
        return partition

    def _read_replies(self, consumer: Consumer) -> None:
        while not self._closed.is_set():
            message = consumer.poll(POLL_SECONDS)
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
