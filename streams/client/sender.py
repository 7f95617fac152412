"""Sends batches of records and says where each was stored, through the faults of brokers."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from flaneur.store.settings import Settings
from flaneur.streams.client.records import Record
from flaneur.streams.kafka.publish import delivery_failure, producer_config

Position = tuple[int, int]
"""A partition and an offset."""

POLL_SECONDS = 0.05
_ATTEMPT_SECONDS = 4.0
"""librdkafka waits for a frozen broker until a record's own time is up, so that is kept short."""
_WORTH_REPEATING = {
    KafkaError._MSG_TIMED_OUT,
    KafkaError._FATAL,
    KafkaError._PURGE_QUEUE,
    KafkaError._PURGE_INFLIGHT,
    KafkaError._INCONSISTENT,
    KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER,
    KafkaError.UNKNOWN_PRODUCER_ID,
    KafkaError.INVALID_PRODUCER_EPOCH,
}


class ClosedError(RuntimeError):
    """The client was closed, or belongs to another process."""


class _Batch:
    def __init__(self, topic: str, records: Sequence[Record], deadline: float) -> None:
        self.topic, self.records, self.deadline = topic, records, deadline
        self.outcomes: list[Any] = [None] * len(records)
        """For each record, its position or its `KafkaError`."""
        self.stored: Future[list[Position]] = Future()
        self.stored.set_running_or_notify_cancel()


class Sender:
    """Thread-safe. It sends again what may not have been stored, since repeats change nothing."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._producer = self._new_producer()
        self._unfinished: SimpleQueue[tuple[_Batch, int]] = SimpleQueue()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="flaneur-sender", daemon=True)
        self._thread.start()

    def send(self, topic: str, records: Sequence[Record]) -> Future[list[Position]]:
        """Each record's position, once all are stored."""
        batch = _Batch(topic, records, time.monotonic() + self._timeout)
        if records:
            self._attempt(batch, 0)
        else:
            batch.stored.set_result([])
        return batch.stored

    def close(self) -> None:
        """Batches that are still waiting fail."""
        self._closed.set()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _new_producer(self) -> Producer:
        return Producer(producer_config(self._settings, min(self._timeout, _ATTEMPT_SECONDS)))

    def _attempt(self, batch: _Batch, start: int) -> None:
        produce, outcomes, reports = self._producer.produce, batch.outcomes, count(start + 1)

        def report(index: int, error: KafkaError | None, message: Any) -> None:
            outcomes[index] = error or (message.partition(), message.offset())
            if next(reports) == len(outcomes):
                self._conclude(batch)

        for index, (key, value, _) in enumerate(batch.records[start:], start):
            try:
                produce(batch.topic, value, key, -1, partial(report, index))
            except KafkaException as error:
                report(index, error.args[0], None)

    def _conclude(self, batch: _Batch) -> None:
        failed = [i for i, outcome in enumerate(batch.outcomes) if type(outcome) is not tuple]
        if not failed:
            batch.stored.set_result(batch.outcomes)
            return
        error = batch.outcomes[failed[0]]
        if self._closed.is_set():
            batch.stored.set_exception(ClosedError("the client was closed"))
        elif error.code() in _WORTH_REPEATING and time.monotonic() < batch.deadline:
            # The records after it go again too, so that edits of one place end in their order.
            self._unfinished.put((batch, failed[0]))
        else:
            batch.stored.set_exception(delivery_failure(self._settings, error))

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._producer.poll(POLL_SECONDS)
            except KafkaException:
                # A fatal error, as when a broker has lost the end of its log, ends a producer.
                ended, self._producer = self._producer, self._new_producer()
                _abandon(ended)
            for _ in range(self._unfinished.qsize()):
                self._attempt(*self._unfinished.get())
        _abandon(self._producer)
        while not self._unfinished.empty():
            self._conclude(self._unfinished.get()[0])


def _abandon(producer: Producer) -> None:
    """Report every record that it still holds as failed."""
    with suppress(KafkaException):
        producer.purge()
        producer.flush(1)
