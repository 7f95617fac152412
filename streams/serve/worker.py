"""The query worker: answers from Kafka and HTTP, from an engine that follows the journal."""

import asyncio
import gc
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from flaneur.models.messages.queries import BaseQuery
from flaneur.models.messages.replies import Failure
from flaneur.store.errors import UnavailableError
from flaneur.store.head import Partition
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.streams import http
from flaneur.streams.client.records import Record, Topic
from flaneur.streams.client.sender import Position
from flaneur.streams.kafka.driver import Fetch
from flaneur.streams.serve.held import PendingQuery, Reply
from flaneur.streams.serve.parsing import footprint, parse_query
from flaneur.streams.serve.posted import PostedQueries
from flaneur.streams.serve.query_queue import QueryQueue
from flaneur.streams.serve.replies import Replies
from flaneur.streams.serve.writes import Writes
from flaneur.streams.status import StatusReader
from flaneur.streams.worker.base import FOLLOW_SECONDS, Result, Worker

log = logging.getLogger(__name__)


class Serve(Worker):
    """An answer only reads Redis, so it still comes while Redis is full or ingest is behind."""

    role = "serve"
    first_port = 6066
    most_records = 256

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, http.application(settings, self))
        self.inputs = (self.topics.queries,)
        self._queue = QueryQueue(settings.query_timeout)
        self._replies = Replies(self.outbox, self.topics.recommendations, self.figures)
        self._status = StatusReader(settings)
        self._topic_ids: dict[Partition, str] = {}
        self._posted = PostedQueries()
        self._writes = Writes(settings)
        self._releasing = self._reloading = self._asked = False
        # A reload in the background would otherwise keep the GIL from queries for 5 ms at a time.
        sys.setswitchinterval(0.0005)

    def prepare(self, replica: Replica) -> None:
        replica.engine.prepare_to_serve()

    async def handle(self, fetch: Fetch) -> None:
        await self._serve(
            lambda: [pending for part in fetch.parts for pending in self._replies.read(part)]
        )

    async def answer(self, model: type[BaseQuery], encoded: bytes) -> Reply:
        """A query from HTTP."""
        query, received = parse_query(model, encoded), time.time()
        if isinstance(query, Failure):
            return query
        answered = self._posted.add(query, footprint(encoded))
        if len(self._posted.waiting) == 1:
            self.spawn(self._serve_posted())
        reply = await answered
        self.figures.count_reply(reply, received)
        return reply

    async def _serve_posted(self) -> None:
        """Queries that arrive over HTTP during one batch make up the next."""
        while batch := self._posted.waiting[: self.most_records]:
            await self._serve(batch.copy)
            self._posted.remove(len(batch))

    async def _serve(self, queries: Callable[[], list[PendingQuery]]) -> None:
        self._asked = True
        await self._then_send(lambda: self._queue.serve(self.replica, queries()))
        if self._queue.held.count and not self._releasing:
            self._releasing = True
            self.spawn(self._release())

    async def _then_send(self, step: Callable[[], None]) -> None:
        def both() -> None:
            step()
            self.outbox.poll()

        await self.on_engine(both)
        self._posted.deliver()

    async def _release(self) -> None:
        """Look at held queries often while one is new, since most wait a few milliseconds."""
        held = self._queue.held
        while held.count:
            waited = time.time() - held.last_added
            await asyncio.sleep(min(max(waited / 4, 0.001), FOLLOW_SECONDS))
            await self._then_send(lambda: self._queue.release(self.replica))
        self._releasing = False

    async def follow(self) -> None:
        await self.on_engine(self._catch_up)
        self.checks.passed("redis")
        if self.replica.superseded and not self._reloading:
            self._reloading = True
            self.spawn(self._reload())

    def _catch_up(self) -> None:
        self.outbox.poll()
        self.replica.read()

    async def _reload(self) -> None:
        """Load a new model beside the old one, which answers until the new one is ready."""

        def load() -> Replica:
            replica = Replica(self.store, load=False)
            replica.reload(self.prepare)
            return replica

        replica = await self.patiently(partial(asyncio.to_thread, load))
        await self.on_engine(setattr, self, "replica", replica)
        gc.freeze()
        self._reloading = False
        self.figures.reloads.labels("model").inc()
        log.info(
            "serving a new model or new settings",
            extra={"version": replica.engine.trained_model.version},
        )

    async def review(self) -> None:
        if self._asked:
            self._asked = False
            with suppress(UnavailableError):
                await asyncio.to_thread(self.store.note_queries)
        extents = await self.extents()
        self.judge(await self.consumer.positions(), extents)
        before, self._topic_ids = self._topic_ids, {at: e.topic_id for at, e in extents.items()}
        if any(before.get(at, now) != now for at, now in self._topic_ids.items()):
            log.error(
                "the topic was recreated; reading the new one", extra={"topic": self.inputs[0]}
            )
            await self.consumer.move_to({at: extent.start for at, extent in extents.items()})

    async def record_offsets(self) -> None:
        await self.record(await self.on_engine(self._replies.finished))

    async def write(self, topic: Topic, records: Callable[[], list[Record]]) -> list[Position]:
        return await self._writes.store(topic, records)

    async def with_replica(self, function: Callable[[Replica], Result]) -> Result:
        return await self.on_engine(lambda: function(self.replica))

    async def status(self) -> dict[str, Any]:
        return await asyncio.to_thread(self._status.read)

    async def cities(self) -> list[dict[str, Any]]:
        return await self.with_replica(lambda replica: replica.engine.cities())

    async def sample_users(self, count: int) -> list[str]:
        return await asyncio.to_thread(self.store.sample_users, count)
