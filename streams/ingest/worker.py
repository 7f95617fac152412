"""The ingest worker: check-ins and places from Kafka into Redis, each exactly once."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from flaneur.models.events import intake
from flaneur.models.measuring import hit_rate
from flaneur.models.measuring.rejects import reject_tallies
from flaneur.store.head import Partition
from flaneur.store.maintenance.compaction import Compactor
from flaneur.store.maintenance.persistence import Rewriter
from flaneur.store.maintenance.retention import Sweeper
from flaneur.store.replica import Replica
from flaneur.store.settings import Settings
from flaneur.store.tallies import prune_tallies
from flaneur.store.writer import FencedError, Move, Writer
from flaneur.streams import http
from flaneur.streams.ingest.batch import Batch, Commit
from flaneur.streams.ingest.repairs import diagnose
from flaneur.streams.kafka.driver import Fetch
from flaneur.streams.kafka.topics import Extent
from flaneur.streams.worker.base import Worker

log = logging.getLogger(__name__)

_NICENESS = 10
_PRUNE_SECONDS = 60


class Ingest(Worker):
    """Redis owns the offsets. Kafka's committed ones are a copy, for lag tools."""

    role = "ingest"
    first_port = 6166
    most_records = 8000
    most_beside_queries = 1000
    """A query waits for Redis to take a commit, and then for its worker to apply it."""

    def __init__(self, settings: Settings, compact_apart: Callable[[], None]) -> None:
        super().__init__(settings, http.monitoring(settings, self))
        self.inputs = (self.topics.places, self.topics.checkins)
        self._writer = Writer(self.replica, self.figures.conflicts.inc, hit_rate.HitSampler())
        self._compactor = Compactor(self.replica, compact_apart)
        self._rewriter = Rewriter(self.store)
        self._sweeper = Sweeper(self._writer)
        self._topic_ids: dict[Partition, str] = {}
        self._seen: object = None
        self._prune_at = 0.0

    def prepare(self, replica: Replica) -> None:
        replica.engine.prepare_to_learn()
        hit_rate.load_kernels()
        # Queries on this machine come first. On Linux this lowers the engine's thread alone.
        os.nice(max(_NICENESS - os.nice(0), 0))

    async def handle(self, fetch: Fetch) -> None:
        """The commit order. A crash at any step repeats the batch, and step 3 makes that safe.

        1. Validate the records.
        2. Send the bad ones to rejects, and wait until Kafka has them.
        3. Commit the good ones, the counters and the offsets in one step: see `Writer.write`.
           If the stored offsets are not where this batch starts, seek to them instead.
        """
        if not fetch.seeks:
            return await self.patiently(self._rewind)
        topic_ids = self._topic_ids
        try:
            for topic in self.inputs:
                if parts := [part for part in fetch.parts if part.partition[0] == topic]:
                    batch = Batch(parts, topic_ids)
                    commits = await self.on_engine(self._validate, topic, batch)
                    if any(commit.refusals for commit in commits):
                        await self.patiently(partial(self.on_engine, self.outbox.flush))
                    for commit in commits:
                        await self.patiently(partial(self.on_engine, self._commit, topic, commit))
                    self._count(topic, batch)
        except FencedError:
            await self.patiently(self._rewind)

    def _validate(self, topic: str, batch: Batch) -> list[Commit]:
        if topic == self.topics.checkins:
            pieces, refusals = intake.read_checkins(batch.values, batch.received_ms)
        else:
            pieces, refusals = intake.read_places(batch.values, [r.key for r in batch.records])
        for refusal in refusals:
            self.outbox.reject(*batch.source(refusal.index), refusal)
        return list(batch.commits(pieces, refusals))

    def _commit(self, topic: str, commit: Commit) -> None:
        tallies = reject_tallies(topic.rpartition(".")[2], commit.refusals, time.time())
        self._writer.write(commit.work, commit.moves, {"rejected": len(commit.refusals)}, tallies)
        for refusal in commit.refusals:
            self.figures.rejects.labels(topic, refusal.code).inc()
        self.replica.note_places()

    def _count(self, topic: str, batch: Batch) -> None:
        if batch.records:
            self.figures.records.labels(topic).inc(len(batch.records))
            self.figures.freshness.observe(time.time() - min(batch.received_ms) / 1000)

    async def follow(self) -> None:
        await self.on_engine(self._catch_up)
        self.checks.passed("redis")

    def _catch_up(self) -> None:
        self.replica.read()
        if self.replica.superseded:
            self.replica.reload()
        self.replica.note_places()

    async def review(self) -> None:
        asked = await asyncio.to_thread(self.store.has_queries)
        self.consumer.app.most_records = self.most_beside_queries if asked else self.most_records
        await self.on_engine(self._maintain)
        positions = await self.consumer.positions()
        extents = await self._repair(positions)
        applied = await self._applied()
        applied = {at: applied.get(at, 0) for at in positions}
        self.judge(applied, extents)
        # At rest the two must agree. They do not after Redis is restored or a topic is recreated.
        if self.is_idle and positions != applied and self._seen == (positions, applied):
            await self._rewind()
        self._seen = positions, applied
        if (self.topics.checkins, 0) in positions:
            await self.on_engine(self._sweeper.step)
            await self.on_engine(self._writer.repair)
            if time.monotonic() >= self._prune_at:
                self._prune_at = time.monotonic() + _PRUNE_SECONDS
                await asyncio.to_thread(prune_tallies, self.store)

    def _maintain(self) -> None:
        head = self.store.head()
        self._compactor.step(head)
        self._rewriter.step(head)

    async def record_offsets(self) -> None:
        applied, owned = await self._applied(), await self.consumer.positions()
        await self.record({at: applied[at] for at in applied.keys() & owned.keys()})

    async def _applied(self) -> dict[Partition, int]:
        cursors = await asyncio.to_thread(self.store.cursors)
        return {at: cursor.offset for at, cursor in cursors.items()}

    async def _rewind(self) -> None:
        """Go on from the offsets in Redis."""
        await self._repair(await self.consumer.positions())
        cursors = await asyncio.to_thread(self.store.cursors)
        await self.consumer.move_to({at: cursor.offset for at, cursor in cursors.items()})
        self._topic_ids = {at: cursor.topic_id for at, cursor in cursors.items()}

    async def _repair(self, partitions: Iterable[Partition]) -> dict[Partition, Extent]:
        """Make these partitions' cursors point into Kafka's logs, reporting what that skips."""
        cursors = await asyncio.to_thread(self.store.cursors)
        extents = await self.extents()
        for at in extents.keys() & partitions:
            if repair := diagnose(cursors.get(at), extents[at]):
                move = Move(at, cursors.get(at), repair.cursor)
                with suppress(FencedError):
                    await self.on_engine(self._writer.write, None, [move], repair.counters)
                    if repair.report:
                        log.error(repair.report, extra={"topic": at[0], "partition": at[1]})
                    if repair.counters.get("lost"):
                        await asyncio.to_thread(self.store.note, "lost_at", time.time())
        return extents
