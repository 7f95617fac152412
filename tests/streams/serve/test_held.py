"""The bounds on waiting queries."""

import asyncio
import json
import random
import time
import tracemalloc

import pytest

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.queries import Query
from flaneur.store.errors import UnavailableError
from flaneur.streams.http.errors import RefusedError
from flaneur.streams.serve import held, posted, query_queue
from flaneur.streams.serve.held import HeldQueries, PendingQuery
from flaneur.streams.serve.parsing import footprint, parse_query
from flaneur.streams.serve.query_queue import QueryQueue


def pending(received, size=2000):
    return PendingQuery(Query(), received, size, [].append)


@pytest.mark.parametrize("id_length", [2, 24, 90])
def test_the_footprint_covers_the_memory_of_a_parsed_query(id_length):
    ids = [f"{n:0{id_length}x}" for n in range(10_000)]
    value = json.dumps({"exclude_poi_ids": ids}, separators=",:").encode()
    tracemalloc.start()
    query = parse_query(Query, value)
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert query.exclude_poi_ids == ids
    assert used + len(value) <= footprint(value) < 3 * (used + len(value))


def test_each_query_is_released_once_and_only_when_its_record_is_applied():
    queue, random_, awaited, released = HeldQueries(), random.Random(0), {}, set()
    applied = {(topic, p): 0 for topic in ("checkins", "places") for p in range(3)}
    for step in range(2000):
        topic, partition = source = random_.choice(list(applied))
        offset = applied[source] + random_.randrange(20)
        awaited[step] = source, offset
        queue.add(pending(step), Receipt(topic=topic, partition=partition, offset=offset))
        applied[random_.choice(list(applied))] += random_.randrange(3)
        if step % 50 == 0:
            taken = [each.received for each in queue.take_ready(applied)]
            due = {n for n, (at, offset) in awaited.items() if offset < applied[at]}
            assert sorted(taken) == sorted(due - released)
            released = due
    assert (queue.count, queue.bytes) == (2000 - len(released), 2000 * queue.count)


def test_the_largest_and_then_the_oldest_make_room(monkeypatch):
    monkeypatch.setattr(held, "MAX_HELD", 10)
    monkeypatch.setattr(held, "MAX_HELD_BYTES", 100_000)
    queue = HeldQueries()
    for received, size in enumerate([2000, 50_000, 50_000, 2000]):
        queue.add(pending(received, size), None)
    assert queue.is_overfull
    assert [each.received for each in queue.take_excess()] == [1]
    queue.take_ready({})
    for received in range(11):
        queue.add(pending(received), None)
    assert [each.received for each in queue.take_excess()] == [0, 1]
    assert not queue.is_overfull


def test_large_queries_from_http_leave_room_for_small_ones(monkeypatch):
    async def check():
        queue = posted.PostedQueries()
        queue.add(Query(), posted.MAX_POSTED_BYTES)
        with pytest.raises(RefusedError, match="already waiting"):
            queue.add(Query(), 100_000)
        queue.add(Query(), 3000).cancel()
        assert [each.is_abandoned() for each in queue.waiting] == [False, True]
        with pytest.raises(RefusedError, match="already waiting"):
            queue.add(Query(), 3000)
        queue.remove(1)
        queue.add(Query(), 100_000)

    monkeypatch.setattr(posted, "MAX_POSTED", 2)
    asyncio.run(check())


def test_a_query_whose_caller_has_gone_is_neither_answered_nor_kept(monkeypatch):
    class Unreachable:
        """A replica while Redis is down."""

        store = property(lambda self: self.read())

        def read(self, *_):
            raise UnavailableError("Redis is down")

    monkeypatch.setattr(query_queue, "_SWEEP_SECONDS", 0)
    queue, gone = QueryQueue(timeout=3600), {0}
    queries = [pending(time.time())._replace(is_abandoned=lambda n=n: n in gone) for n in range(3)]
    queue.serve(Unreachable(), queries)
    assert list(queue.held) == queries[1:]
    gone.add(1)
    queue.release(Unreachable())
    assert list(queue.held) == queries[2:]
