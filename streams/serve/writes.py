"""Events and places from HTTP, on their way to Kafka."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from flaneur.store.settings import Settings
from flaneur.streams.client.records import Record, Topic
from flaneur.streams.client.sender import Position, Sender
from flaneur.streams.kafka.topics import Topics

WRITE_SECONDS = 10.0


class Writes:
    """Checks and sends batches on a thread of its own, so that a large one delays no query."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, "writes")

    async def store(self, topic: Topic, records: Callable[[], list[Record]]) -> list[Position]:
        """A write whose caller has gone still ends, and counts as in flight until it has."""
        stored = asyncio.ensure_future(self._store(topic, records))
        try:
            return await asyncio.shield(stored)
        except asyncio.CancelledError:
            await asyncio.gather(stored, return_exceptions=True)
            raise

    async def _store(self, topic: Topic, records: Callable[[], list[Record]]) -> list[Position]:
        def send() -> Future[list[Position]]:
            return self._sender.send(getattr(Topics.of(self._settings), topic), records())

        return await asyncio.wrap_future(await asyncio.wrap_future(self._thread.submit(send)))

    @cached_property
    def _sender(self) -> Sender:
        return Sender(self._settings, WRITE_SECONDS)
