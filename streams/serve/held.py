"""Queries that wait for a record to be applied, or for Redis, in bounded memory."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.queries import BaseQuery
from flaneur.models.messages.replies import Answer, Failure

Reply = Answer | Failure
Source = tuple[str, int]
"""A receipt's topic and partition."""

MAX_HELD = 10_000
MAX_HELD_BYTES = 64 * 1024 * 1024
_NOTHING: Source = ("", 0)


class PendingQuery(NamedTuple):
    query: BaseQuery
    received: float
    """By Kafka or HTTP."""
    size: int
    reply: Callable[[Reply], None]
    """Called once, from any thread."""
    is_abandoned: Callable[[], bool] = bool
    """Whether its caller has gone."""


class HeldQueries:
    """Finding those that are ready costs nothing for those that are not."""

    def __init__(self) -> None:
        self.count = self.bytes = 0
        self.last_added = 0.0
        self._heaps: dict[Source, list[tuple[int, int, PendingQuery]]] = defaultdict(list)
        self._arrivals = count()

    def add(self, pending: PendingQuery, awaited: Receipt | None) -> None:
        """Hold a query until that record is applied, or else until the next `take_ready`."""
        source, offset = (
            ((awaited.topic, awaited.partition), awaited.offset) if awaited else (_NOTHING, -1)
        )
        heapq.heappush(self._heaps[source], (offset, next(self._arrivals), pending))
        self.count += 1
        self.bytes += pending.size
        self.last_added = max(self.last_added, pending.received)

    def take_ready(self, applied: Mapping[Source, int]) -> list[PendingQuery]:
        """`applied` has the first offset of each source that is not yet applied."""
        ready = []
        for source in self._heaps.keys() & {_NOTHING, *applied}:
            heap = self._heaps[source]
            while heap and heap[0][0] < applied.get(source, 0):
                ready.append(heapq.heappop(heap)[2])
        return self._taken(ready)

    def take_if(self, condition: Callable[[PendingQuery], bool]) -> list[PendingQuery]:
        taken: list[PendingQuery] = []
        for source, heap in list(self._heaps.items()):
            kept = []
            for entry in heap:
                if condition(entry[2]):
                    taken.append(entry[2])
                else:
                    kept.append(entry)
            heapq.heapify(kept)
            self._heaps[source] = kept
            if not kept:
                del self._heaps[source]
        return self._taken(taken)

    @property
    def is_overfull(self) -> bool:
        return self.count > MAX_HELD or self.bytes > MAX_HELD_BYTES

    def take_excess(self) -> list[PendingQuery]:
        """Free a tenth of the room: the largest go first, and of a size the oldest.

        So a query that waits a moment for its own check-in always finds a place.
        """
        spare_count, spare_bytes, kept = MAX_HELD * 0.9, MAX_HELD_BYTES * 0.9, set()
        for pending in sorted(self, key=lambda each: (each.size.bit_length(), -each.received)):
            spare_count, spare_bytes = spare_count - 1, spare_bytes - pending.size
            if spare_count < 0 or spare_bytes < 0:
                break
            kept.add(id(pending))
        return self.take_if(lambda pending: id(pending) not in kept)

    def __iter__(self) -> Iterator[PendingQuery]:
        return (pending for heap in self._heaps.values() for _, _, pending in heap)

    def _taken(self, queries: list[PendingQuery]) -> list[PendingQuery]:
        self.count -= len(queries)
        self.bytes -= sum(pending.size for pending in queries)
        return queries
