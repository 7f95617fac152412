"""Queries from HTTP, on their way to the engine's thread and back."""

import asyncio
import time
from collections import deque
from itertools import islice

from flaneur.models.messages.queries import BaseQuery
from flaneur.streams.http.errors import RETRY_SOON, RefusedError
from flaneur.streams.serve.held import PendingQuery, Reply

MAX_POSTED = 1024
MAX_POSTED_BYTES = 64 * 1024 * 1024
_SMALL_QUERY = 64 * 1024
"""A query of up to this footprint is never refused because of others' bytes."""


class PostedQueries:
    """Runs on the event loop, which a batch wakes once however many replies it has."""

    def __init__(self) -> None:
        self.waiting: list[PendingQuery] = []
        self._bytes = 0
        self._answered: deque[tuple[asyncio.Future[Reply], Reply]] = deque()

    def add(self, query: BaseQuery, size: int) -> asyncio.Future[Reply]:
        """Cancelling the future abandons the query."""
        too_many_bytes = size > _SMALL_QUERY and self._bytes + size > MAX_POSTED_BYTES
        if too_many_bytes or len(self.waiting) >= MAX_POSTED:
            raise RefusedError("busy", "too many queries are already waiting", RETRY_SOON)
        answered: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()

        def reply(answer: Reply) -> None:
            self._answered.append((answered, answer))

        self.waiting.append(PendingQuery(query, time.time(), size, reply, answered.cancelled))
        self._bytes += size
        return answered

    def remove(self, count: int) -> None:
        """The first so many have been answered, or are now held."""
        self._bytes -= sum(pending.size for pending in islice(self.waiting, count))
        del self.waiting[:count]

    def deliver(self) -> None:
        """Hand over the replies that the engine's thread has made."""
        while self._answered:
            answered, reply = self._answered.popleft()
            if not answered.cancelled():
                answered.set_result(reply)
