"""What the clients do, written once.

Each call is a generator that yields whenever it must wait. `Client` blocks there, and
`AsyncClient` awaits.
"""

import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import Forget
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Failure, QueryError, Recommendation
from flaneur.store.errors import UnavailableError
from flaneur.store.settings import Settings
from flaneur.streams.client.connection import Link, Position, Record
from flaneur.streams.client.diagnosis import ClientTimeoutError, Workers
from flaneur.streams.client.fields import parse

BULK_RECORDS = 2000
REMEMBERED_USERS = 100_000


class Wait(NamedTuple):
    """Resume when the future is done, or after this many seconds."""

    future: Future[Any]
    seconds: float


Result = TypeVar("Result")
Steps = Generator[Wait, None, Result]

_REPLY = TypeAdapter[Recommendation | Failure](Recommendation | Failure)


class Calls:
    """Safe to use from many threads or tasks at once."""

    def __init__(self, settings: Settings, timeout: float, read_your_writes: bool) -> None:
        if not 0 < timeout <= 86_400:
            raise ValueError("timeout must be a number of seconds above 0, and at most a day")
        self.link = Link(settings, timeout)
        self._workers = Workers(settings)
        self._timeout = timeout
        self._read_your_writes = read_your_writes
        self._lock = threading.Lock()
        self._unseen: OrderedDict[str, Position] = OrderedDict()
        """Each user's latest record, until an answer has shown it to be applied."""
        self._latest: dict[tuple[str, int], int] = {}
        """The last offset written to each topic and partition."""

    def send(self, topic: str, record: Record) -> Steps[Receipt]:
        [(partition, offset)] = yield from self._store(topic, [record])
        return Receipt(partition=partition, offset=offset)

    def send_all(
        self, topic: str, messages: Iterable[Any], encode: Callable[[Any], Record]
    ) -> Steps[int]:
        remaining, sent = iter(messages), 0
        while batch := list(islice(remaining, BULK_RECORDS)):
            records: list[Record] = []
            try:
                records.extend(map(encode, batch))
            except ValueError as error:
                yield from self._store(topic, records)
                number = sent + len(records)
                raise ValueError(f"item {number}: {error} (those before it were sent)") from None
            yield from self._store(topic, records)
            sent += len(records)
        return sent

    def forget(self, user_id: str | int) -> Steps[Receipt]:
        message = parse(Forget, {"type": "forget", "user_id": user_id})
        record = str(message.user_id), message.model_dump_json(exclude_none=True).encode()
        return self.send(self.link.topics.checkins, record)

    def recommend(self, fields: Mapping[str, Any], timeout: float | None) -> Steps[Recommendation]:
        try:
            query = parse(Query, fields)
        except ValueError as error:
            raise QueryError("invalid_query", str(error)) from None
        user = query.user_id or ""
        own = self._unseen.get(user) if "after" not in fields else None
        if own:
            query.after = Receipt(partition=own[0], offset=own[1])
        reply = yield from self._ask(query, self._deadline(timeout))
        if own:
            with self._lock:
                if self._unseen.get(user) == own:
                    del self._unseen[user]
        return reply

    def wait_until_applied(self, receipts: Sequence[Receipt], timeout: float | None) -> Steps[None]:
        deadline = self._deadline(timeout)
        with self._lock:
            latest = {} if receipts else dict(self._latest)
        topics = self.link.topics
        own = [Receipt(partition=p, offset=o) for (t, p), o in latest.items() if t != topics.places]
        for receipt in receipts or own:
            yield from self._wait_for_checkin(receipt, deadline)
        # A query can wait only for a check-in, so edits are watched through ingest's offsets.
        edits = {p: offset for (topic, p), offset in latest.items() if topic == topics.places}
        while edits:
            asked = self.link.in_background(partial(self._workers.edits_pending, edits))
            edits = yield from self._result(asked, max(deadline, time.monotonic() + 1))
            if edits and time.monotonic() > deadline:
                raise (yield from self._diagnose(serve=False, ingest=True))
            yield Wait(Future(), 0.05 if edits else 0)

    def _wait_for_checkin(self, receipt: Receipt, deadline: float) -> Steps[None]:
        while True:
            try:
                yield from self._ask(Query(k=1, after=receipt), deadline)
                return
            except QueryError as error:
                if error.code != "expired":  # The worker's patience may be shorter than ours.
                    raise

    def _store(self, topic: str, records: list[Record]) -> Steps[list[Position]]:
        if not records:
            return []
        deadline = self._deadline(None)
        yield from self._connect(deadline)
        positions = yield from self._result(self.link.send(topic, records), deadline)
        remember = self._read_your_writes and topic == self.link.topics.checkins
        with self._lock:
            for (key, _), (partition, offset) in zip(records, positions, strict=True):
                self._latest[topic, partition] = max(
                    offset, self._latest.get((topic, partition), 0)
                )
                if remember:
                    earlier = self._unseen.pop(key, (partition, offset))
                    self._unseen[key] = max(earlier, (partition, offset))
            while len(self._unseen) > REMEMBERED_USERS:
                self._unseen.popitem(last=False)
        return positions

    def _ask(self, query: Query, deadline: float) -> Steps[Recommendation]:
        yield from self._connect(deadline)
        query.reply_partition = yield from self._result(self.link.reply_partition(), deadline)
        request_id = query.request_id = query.request_id or uuid.uuid4().hex
        value = query.model_dump_json(exclude_unset=True).encode()
        if len(value) > MAX_RECORD_BYTES:
            raise QueryError("invalid_query", f"the query is over {MAX_RECORD_BYTES} bytes")

        answered = self.link.expect(request_id)
        try:
            stored = self.link.send(self.link.topics.queries, [(request_id, value)])
            yield from self._result(stored, deadline)
            if not answered.done():
                yield Wait(answered, deadline - time.monotonic())
        finally:
            self.link.drop(request_id)
        if not answered.done():
            raise (yield from self._diagnose(serve=True, ingest=query.after is not None))
        reply = _REPLY.validate_json(answered.result())
        if isinstance(reply, Failure):
            raise QueryError(reply.error.code, reply.error.message)
        return reply

    def _connect(self, deadline: float) -> Steps[None]:
        producer = self.link.producer()
        yield from self._result(self.link.admin(), deadline)
        yield from self._result(producer, deadline)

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
