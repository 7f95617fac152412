"""What workers write to Kafka. Through an outage it waits; nothing is dropped."""

import base64
from collections import deque
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from flaneur.models.events.intake import Refusal
from flaneur.models.messages.events import Reject
from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.head import Partition
from flaneur.store.settings import Settings
from flaneur.streams.kafka.driver import Record
from flaneur.streams.kafka.topics import Topics, client_config

Report = Callable[[KafkaError | None, Any], None]
"""Told the error, or else None and the stored message. It runs inside `poll` or `flush`."""

MAX_KEPT = 64 * 1024
"""The bytes of a rejected record's key, and of its value, that are kept."""
_MOST_UNCONFIRMED = 10_000


class Outbox:
    """A librdkafka producer, for use from one thread."""

    def __init__(self, settings: Settings) -> None:
        self._rejects = Topics.of(settings).rejects
        self._queued: deque[tuple[str, bytes, bytes | None, int, Report]] = deque()
        self._producer = Producer(
            client_config(settings)
            | {
                "acks": "all",
                "linger.ms": 0,
                # `poll` bounds the queue, by waiting where librdkafka would refuse a record.
                "queue.buffering.max.messages": 0,
                "queue.buffering.max.kbytes": 2**31 - 1,
                "message.timeout.ms": 0,
                "partitioner": "murmur2_random",
            }
        )

    def send(
        self, topic: str, key: bytes | None, value: bytes, report: Report, to: int = -1
    ) -> None:
        """Queue a record until the next `poll`, for partition `to` or else that of its key."""
        self._queued.append((topic, value, key, to, report))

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
        """Send what is queued, and run the reports of what Kafka has stored or refused.

        Handed over one by one as they are made, records would each cost the broker a request.
        """
        while self._queued:
            topic, value, key, to, report = self._queued.popleft()
            try:
                self._producer.produce(topic, value, key, to, report)
            except KafkaException as error:
                report(error.args[0], None)
        self._producer.poll(0)
        while len(self._producer) > _MOST_UNCONFIRMED:
            self._producer.poll(0.01)

    def flush(self) -> None:
        """Wait a while for everything queued to be stored."""
        self.poll()
        if waiting := self._producer.flush(2) + len(self._queued):
            raise UnavailableError(f"Kafka has not yet stored {waiting} replies or rejects")
