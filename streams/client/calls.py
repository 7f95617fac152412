"""What the clients do, written once.

Each call is a generator that yields whenever it must wait. `Client` blocks there, and
`AsyncClient` awaits.
"""

import time
import uuid
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import TypeAdapter

from flaneur.models.limits import MAX_FILTER_LENGTH
from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import Event
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import BaseQuery, Query
from flaneur.models.messages.replies import Failure, QueryError, Recommendation
from flaneur.models.messages.sizes import MAX_QUERY_BYTES
from flaneur.models.tables import frames
from flaneur.store.errors import UnavailableError
from flaneur.store.settings import Settings
from flaneur.streams.client.connection import Link
from flaneur.streams.client.diagnosis import ClientTimeoutError, Workers
from flaneur.streams.client.keywords import event_with_keywords, with_keywords
from flaneur.streams.client.own_writes import OwnWrites
from flaneur.streams.client.records import (
    ENCODERS,
    MessageLike,
    Record,
    Topic,
    checked_query,
    encode_all,
)
from flaneur.streams.client.sender import Position

BULK_RECORDS = 2000


class Wait(NamedTuple):
    """Resume when the future is done, or after this many seconds."""

    future: Future[Any]
    seconds: float


Result = TypeVar("Result")
Steps = Generator[Wait, None, Result]


class Calls:
    """Safe to use from many threads or tasks at once."""

    def __init__(self, settings: Settings, timeout: float, read_your_writes: bool) -> None:
        if not 0 < timeout <= 86_400:
            raise ValueError("timeout must be a number of seconds above 0, and at most a day")
        self.link = Link(settings, timeout)
        self._workers = Workers(settings)
        self._timeout = timeout
        self._written = OwnWrites(by_user=read_your_writes)

    def send(self, events: Any, fields: Mapping[str, Any]) -> Steps[Receipt | list[Receipt]]:
        if not isinstance(events, list | tuple):
            return (yield from self.send_event(events, fields))
        if fields:
            raise TypeError("keywords go with one event, not with a list")
        positions = yield from self._store("checkins", encode_all("checkins", events))
        return [Receipt(partition=partition, offset=offset) for partition, offset in positions]

    def send_event(self, event: MessageLike | None, fields: Mapping[str, Any]) -> Steps[Receipt]:
        return self._send_one("checkins", event_with_keywords(event, fields))

    def send_place(self, place: MessageLike | None, fields: Mapping[str, Any]) -> Steps[Receipt]:
        return self._send_one("places", with_keywords(Place, place, fields))

    def forget(self, user_id: str | int) -> Steps[Receipt]:
        return self._send_one("checkins", {"type": "forget", "user_id": user_id})

    def send_all(self, topic: Topic, messages: Iterable[Any]) -> Steps[int]:
        models = [Place] if topic == "places" else get_args(Event)
        remaining, sent = iter(frames.messages(messages, models)), 0
        while batch := list(islice(remaining, BULK_RECORDS)):
            records: list[Record] = []
            try:
                records.extend(map(ENCODERS[topic], batch))
            except ValueError as error:
                yield from self._store(topic, records)
                number = sent + len(records)
                raise ValueError(f"item {number}: {error} (those before it were sent)") from None
            yield from self._store(topic, records)
            sent += len(records)
        return sent

    def ask(
        self,
        model: type[BaseQuery],
        answer: type[Result],
        fields: Mapping[str, Any],
        timeout: float | None,
    ) -> Steps[Result]:
        query = checked_query(model, fields)
        own = {} if "after" in fields else self._written.unseen(query.members)
        if own:
            query.after = _after([Receipt(partition=p, offset=o) for p, o in own.items()])
        reply = yield from self._ask(query, answer, self._deadline(timeout))
        if own:
            self._written.seen(query.members, own)
        return reply

    def wait_until_applied(self, receipts: Sequence[Receipt], timeout: float | None) -> Steps[None]:
        deadline = self._deadline(timeout)
        remaining = list(receipts or self._written.everything())
        while some := remaining[:MAX_FILTER_LENGTH]:
            try:
                yield from self._ask(Query(k=1, after=_after(some)), Recommendation, deadline)
                del remaining[: len(some)]
            except QueryError as error:
                if error.code != "expired":  # The worker's patience may be shorter than ours.
                    raise

    def _send_one(self, topic: Topic, message: MessageLike) -> Steps[Receipt]:
        [(partition, offset)] = yield from self._store(topic, [ENCODERS[topic](message)])
        return Receipt(partition=partition, offset=offset, topic=topic)

    def _store(self, topic: Topic, records: list[Record]) -> Steps[list[Position]]:
        if not records:
            return []
        name, before = getattr(self.link.topics, topic), self._written.latest(topic)
        positions = yield from self._produce(name, records, self._deadline(None))
        self._written.add(topic, records, positions, before)
        return positions

    def _produce(self, topic: str, records: list[Record], deadline: float) -> Steps[list[Position]]:
        sender = yield from self._result(self.link.sender_to(topic), deadline)
        return (yield from self._result(sender.send(topic, records), deadline))

    def _ask(self, query: BaseQuery, answer: type[Result], deadline: float) -> Steps[Result]:
        query.reply_partition = yield from self._result(self.link.reply_partition(), deadline)
        request_id = query.request_id = query.request_id or uuid.uuid4().hex
        value = query.model_dump_json(exclude_unset=True).encode()
        if len(value) > MAX_QUERY_BYTES:
            raise QueryError("invalid_query", f"the query is over {MAX_QUERY_BYTES} bytes")

        answered = self.link.expect(request_id)
        try:
            yield from self._produce(
                self.link.topics.queries, [Record(request_id, value)], deadline
            )
            if not answered.done():
                yield Wait(answered, deadline - time.monotonic())
        finally:
            self.link.drop(request_id)
        if not answered.done():
            raise (yield from self._diagnose(serve=True, ingest=bool(query.after)))
        reply = _reader_of(answer | Failure).validate_json(answered.result())
        if isinstance(reply, Failure):
            raise QueryError(reply.error.code, reply.error.message)
        return reply

    def _result(self, future: Future[Result], deadline: float) -> Steps[Result]:
        """The outcome of something that needs only Kafka."""
        if not future.done():
            yield Wait(future, deadline - time.monotonic())
        if not future.done():
            raise UnavailableError(
                f"Kafka at {self.link.settings.kafka} is not available: no answer in time"
            )
        return future.result()

    def _diagnose(self, serve: bool, ingest: bool) -> Steps[Exception]:
        cause = self.link.in_background(partial(self._workers.blame, serve, ingest))
        return ClientTimeoutError((yield from self._result(cause, time.monotonic() + 3)))

    def _deadline(self, timeout: float | None) -> float:
        return time.monotonic() + (self._timeout if timeout is None else timeout)


def _after(receipts: list[Receipt]) -> Receipt | list[Receipt]:
    return receipts[0] if len(receipts) == 1 else receipts


@cache
def _reader_of(reply: Any) -> TypeAdapter[Any]:
    return TypeAdapter(reply)
