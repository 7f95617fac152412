"""What workers write to Kafka. Through an outage it waits; nothing is dropped."""

import base64
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from flaneur.models.intake import Refusal
from flaneur.models.messages import Reject
from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.head import Partition
from flaneur.store.settings import Settings
from flaneur.streams.driver import Record
from flaneur.streams.topics import Topics, client_config

Report = Callable[[KafkaError | None, Any], None]
"""Told the error, or else None and the stored message. It runs inside `poll` or `flush`."""

MAX_KEPT = 64 * 1024
"""The bytes of a rejected record's key, and of its value, that are kept."""


class Outbox:
    """A librdkafka producer, for use from one thread."""

    def __init__(self, settings: Settings) -> None:
        self._rejects = Topics.of(settings).rejects
        self._producer = Producer(
            client_config(settings)
            | {
                "acks": "all",
                "linger.ms": 0,
                "message.timeout.ms": 0,
                "partitioner": "murmur2_random",
                "reconnect.backoff.max.ms": 1000,
                "topic.metadata.refresh.interval.ms": 5000,
                "metadata.max.age.ms": 900_000,
            }
        )

    def send(
        self, topic: str, key: bytes | None, value: bytes, report: Report, to: int = -1
    ) -> None:
        """Queue a record for partition `to`, or by default for the partition of its key."""
        while True:
            try:
                return self._producer.produce(topic, value, key, to, report)
            except KafkaException as error:
                return report(error.args[0], None)
            except BufferError:
                self._producer.poll(0.1)

    def reject(
        self,
        at: Partition,
        record: Record,
        refusal: Refusal,
        stored: Callable[[], None] | None = None,
    ) -> None:
        value = record.value
        reject = Reject(
            topic=at[0],
            partition=at[1],
            offset=record.offset,
            code=refusal.code,
            reason=refusal.reason,
            value_base64=None if value is None else base64.b64encode(value[:MAX_KEPT]).decode(),
            truncated=len(value or b"") > MAX_KEPT,
        )

        def report(error: KafkaError | None, _: object) -> None:
            if error:
                raise DeploymentError(f"Kafka refused a record for {self._rejects}: {error.str()}")
            if stored:
                stored()

        key = record.key and record.key[:MAX_KEPT]
        self.send(self._rejects, key, reject.model_dump_json().encode(), report)

    def poll(self) -> None:
        """Run the reports of records that Kafka has stored or refused."""
        self._producer.poll(0)

    def flush(self) -> None:
        """Wait a while for everything queued to be stored."""
        if waiting := self._producer.flush(2):
            raise UnavailableError(f"Kafka has not yet stored {waiting} replies or rejects")
