"""Queries from Kafka and their replies. An offset is committed only once its reply is stored."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from confluent_kafka import KafkaError
from pydantic import BaseModel, Field, ValidationError

from flaneur.models.events.intake import Refusal
from flaneur.models.messages.replies import Failure
from flaneur.store.errors import DeploymentError
from flaneur.store.head import Partition
from flaneur.streams.kafka.driver import Part
from flaneur.streams.kafka.outbox import Outbox
from flaneur.streams.serve.held import PendingQuery, Reply
from flaneur.streams.serve.parsing import failure, footprint, read_query
from flaneur.streams.worker.metrics import Metrics

_BY_KEY = -1


class _Routed(BaseModel):
    reply_partition: int = Field(_BY_KEY, ge=0, lt=2**31)


class Replies:
    """Runs on the engine's thread."""

    def __init__(self, outbox: Outbox, topic: str, metrics: Metrics) -> None:
        self._outbox = outbox
        self._topic = topic
        self._metrics = metrics
        self._ends: dict[Partition, int] = {}
        self._open: dict[Partition, set[int]] = defaultdict(set)

    def read(self, part: Part) -> list[PendingQuery]:
        """The part's valid queries. The others get their error reply, or go to rejects, at once."""
        at, queries = part.partition, []
        self._ends[at] = part.end
        self._metrics.records.labels(at[0]).inc(len(part.records))
        for record in part.records:
            self._open[at].add(record.offset)
            done = partial(self._open[at].discard, record.offset)
            query, received = read_query(record.value), record.timestamp / 1000
            if isinstance(query, Refusal):
                self._metrics.rejects.labels(at[0], query.code).inc()
                self._outbox.reject(at, record, query, done)
            elif isinstance(query, Failure):
                self._reply(received, _route(record.value or b""), done, query)
            else:
                to = _BY_KEY if query.reply_partition is None else query.reply_partition
                reply = partial(self._reply, received, to, done)
                queries.append(PendingQuery(query, received, footprint(record.value or b""), reply))
        return queries

    def finished(self) -> dict[Partition, int]:
        """For each partition, the offset before which every query has been dealt with."""
        self._outbox.poll()
        return {at: min(self._open[at], default=end) for at, end in self._ends.items()}

    def _reply(self, received: float, to: int, done: Callable[[], None], reply: Reply) -> None:
        def report(error: KafkaError | None, _: object) -> None:
            if error is None:
                done()
            elif error.code() == KafkaError._UNKNOWN_PARTITION and to != _BY_KEY:
                problem = f"reply_partition: {self._topic} has no partition {to}"
                self._reply(received, _BY_KEY, done, failure(request_id, "invalid_query", problem))
            elif error.code() == KafkaError.MSG_SIZE_TOO_LARGE and has_items:
                problem = "k: the reply is larger than Kafka accepts"
                self._reply(received, to, done, failure(request_id, "invalid_query", problem))
            else:
                raise DeploymentError(f"Kafka refused a record for {self._topic}: {error.str()}")

        # `report` must not keep the reply alive: a batch of them would not fit the CPU's cache.
        request_id, has_items = reply.request_id or "", reply.status == "ok"
        value = reply.__pydantic_serializer__.to_json(reply)
        self._outbox.send(self._topic, request_id.encode(), value, report, to)
        self._metrics.count_reply(reply, received)


def _route(query: bytes) -> int:
    """Where an invalid query wants its reply, since its sender may read no other partition."""
    try:
        return _Routed.model_validate_json(query).reply_partition
    except ValidationError:
        return _BY_KEY
