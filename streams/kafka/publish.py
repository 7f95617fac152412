"""Sends records in bulk, in bounded memory, and fails unless Kafka confirms every one."""

from collections.abc import Sequence
from typing import Any, Self

from confluent_kafka import KafkaError, Message, Producer

from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import Admin, Topics, client_config

DELIVERY_TIMEOUT = 30.0
MAX_UNCONFIRMED = 20_000


def producer_config(settings: Settings, timeout: float) -> dict[str, Any]:
    """A producer that keeps order through retries, and partitions as Java clients do."""
    return client_config(settings) | {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "compression.type": "lz4",
        "linger.ms": 0,
        "message.timeout.ms": max(round(timeout * 1000), 10),
        # Callers bound the queue by waiting for confirmations, so that it never refuses a record.
        "queue.buffering.max.messages": 0,
    }


def delivery_failure(settings: Settings, error: KafkaError) -> DeploymentError:
    """One line on why a record was not confirmed."""
    if error.code() == KafkaError._MSG_TIMED_OUT:
        return UnavailableError(f"Kafka at {settings.kafka} is not available: a send timed out")
    return DeploymentError(f"Kafka at {settings.kafka} did not take a record: {error.str()}")


class Publisher:
    """Leaving the `with` block waits until everything sent is confirmed."""

    def __init__(self, settings: Settings, timeout: float = DELIVERY_TIMEOUT) -> None:
        self.topics = Topics.of(settings)
        self._admin = Admin(settings)
        self._admin.existing()  # An unreachable Kafka is reported before any input is read.
        self._ensured: set[str] = set()
        self._settings = settings
        self._failure: KafkaError | None = None
        bulk = {"linger.ms": 50, "delivery.report.only.error": True, "on_delivery": self._failed}
        self._producer = Producer(producer_config(settings, timeout) | bulk)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.flush()
        finally:
            self._producer.purge()
            self._producer.poll(0)

    def send(self, topic: str, keys: Sequence[str | None], values: Sequence[bytes]) -> None:
        """Queues the records, after waiting for room."""
        if topic not in self._ensured:
            self._admin.ensure_topics(topic)
            self._ensured.add(topic)
        self._drain(MAX_UNCONFIRMED)
        produce = self._producer.produce
        for key, value in zip(keys, values, strict=True):
            produce(topic, value, key)

    def flush(self) -> None:
        """Waits until Kafka has confirmed every record sent so far."""
        self._drain(0)

    def _drain(self, limit: int) -> None:
        self._producer.poll(0)
        while len(self._producer) > limit and self._failure is None:
            self._producer.poll(0.05)
        if self._failure is not None:
            raise delivery_failure(self._settings, self._failure)

    def _failed(self, error: KafkaError, _message: Message) -> None:
        self._failure = self._failure or error
