"""Answers queries in batches, and holds those that must wait without holding up the rest."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import ErrorCode, Failure, Problem, QueryError, Recommendation
from flaneur.models.ranking.query import Answerer
from flaneur.store.errors import DivergedError, UnavailableError
from flaneur.store.replica import Replica

log = logging.getLogger(__name__)

Reply = Recommendation | Failure
MAX_HELD = 10_000
_AT_ONCE = 256
_WORTH_SHARING = 16


class PendingQuery(NamedTuple):
    """A query, when Kafka or HTTP received it, and where its one reply goes, from any thread."""

    query: Query
    received: float
    reply: Callable[[Reply], None]


def failure(request_id: str | None, code: ErrorCode, message: str) -> Failure:
    return Failure(request_id=request_id, error=Problem(code=code, message=message))


class QueryQueue:
    """Runs on the engine's thread. A query waits for its `after` check-in, or for Redis."""

    def __init__(self, timeout: float) -> None:
        self.held: list[PendingQuery] = []
        self._timeout = timeout
        self._helper = ThreadPoolExecutor(1, "answers")

    def serve(self, replica: Replica, queries: Sequence[PendingQuery]) -> None:
        """Reply to each new query, or hold it."""
        waiting = self._try(replica, queries)
        room = MAX_HELD - len(self.held)
        self.held += waiting[:room]
        for pending in waiting[room:]:
            self._expire(pending, f"{MAX_HELD} queries are already waiting")

    def release(self, replica: Replica) -> None:
        """Reply to the held queries that can now be answered, or have waited too long."""
        self.held = self._try(replica, self.held)

    def _try(self, replica: Replica, queries: Sequence[PendingQuery]) -> list[PendingQuery]:
        """The queries that still have no reply."""
        oldest = time.time() - self._timeout
        for pending in queries:
            if pending.received < oldest:
                cause = "; its check-in may not have been applied" if pending.query.after else ""
                self._expire(pending, f"the query waited more than {self._timeout:g} s{cause}")
        ready = [pending for pending in queries if pending.received >= oldest]
        waiting: list[PendingQuery] = []
        try:
            if any(pending.query.after for pending in ready):
                ready, waiting = _by_readiness(ready, replica.store.applied())
            while ready:
                self._answer(replica, ready[:_AT_ONCE])
                del ready[:_AT_ONCE]
        except UnavailableError as error:
            log.warning("holding queries: %s", error)
        except DivergedError:
            pass  # The worker reloads the engine on its next look at the journal.
        return ready + waiting

    def _answer(self, replica: Replica, queries: list[PendingQuery]) -> None:
        """One round trip catches up with the journal and reads all the users."""
        user_ids = list({pending.query.user_id for pending in queries if pending.query.user_id})
        records: dict[str | None, bytes | None] = dict(
            zip(user_ids, replica.read(user_ids).records, strict=True)
        )
        engine, queue = replica.engine, deque(queries)
        # The ranking kernel frees the GIL, so a second thread adds about half to the throughput.
        shared = len(queries) >= _WORTH_SHARING
        helping = shared and self._helper.submit(_work, engine.second_answerer, queue, records)
        try:
            _work(engine.answerer, queue, records)
        finally:
            if helping:
                helping.result()

    def _expire(self, pending: PendingQuery, why: str) -> None:
        pending.reply(failure(pending.query.request_id, "expired", why))


def _work(
    answerer: Answerer, queue: deque[PendingQuery], records: dict[str | None, bytes | None]
) -> None:
    now = time.time()
    while True:
        try:
            query, _, reply = queue.popleft()
        except IndexError:
            return
        answer: Reply
        try:
            answer = answerer.answer(query, records.get(query.user_id), now)
        except QueryError as error:
            answer = failure(query.request_id, error.code, error.message)
        except Exception:
            log.exception("could not answer a query")
            answer = failure(query.request_id, "internal", "the worker's log has the cause")
        reply(answer)


def _by_readiness(
    queries: list[PendingQuery], applied: dict[int, int]
) -> tuple[list[PendingQuery], list[PendingQuery]]:
    ready: list[PendingQuery] = []
    waiting: list[PendingQuery] = []
    for pending in queries:
        after = pending.query.after
        is_early = after is not None and after.offset >= applied.get(after.partition, 0)
        (waiting if is_early else ready).append(pending)
    return ready, waiting
