"""Answers queries in batches, and holds those that must wait without holding up the rest."""

import logging
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from flaneur.models.answering import Scenarios, respond
from flaneur.models.messages.receipts import awaited
from flaneur.models.messages.replies import QueryError
from flaneur.models.questions.answerer import Answerer
from flaneur.store.errors import DivergedError, UnavailableError
from flaneur.store.replica import Replica
from flaneur.store.scenarios import read_scenarios
from flaneur.streams.serve.held import HeldQueries, PendingQuery, Reply, Source
from flaneur.streams.serve.parsing import failure

log = logging.getLogger(__name__)

_AT_ONCE = 256
_WORTH_SHARING = 16
_SWEEP_SECONDS = 0.1


class QueryQueue:
    """Runs on the engine's thread. A query waits for the records in its `after`, or for Redis."""

    def __init__(self, timeout: float) -> None:
        self.held = HeldQueries()
        self._timeout = timeout
        self._swept = 0.0
        self._helper = ThreadPoolExecutor(1, "answers")

    def serve(self, replica: Replica, queries: Sequence[PendingQuery]) -> None:
        """Reply to each new query, or hold it."""
        self._try(replica, queries, releasing=False)
        if self.held.is_overfull:
            self._sweep()
        if self.held.is_overfull:
            for pending in self.held.take_excess():
                _expire(pending, "too many queries, or too large ones, are already waiting")

    def release(self, replica: Replica) -> None:
        """Reply to the held queries that can now be answered, or have waited too long."""
        if time.monotonic() > self._swept + _SWEEP_SECONDS:
            self._sweep()
        self._try(replica, (), releasing=True)

    def _sweep(self) -> None:
        self._swept, oldest = time.monotonic(), time.time() - self._timeout
        for pending in self.held.take_if(lambda q: q.received < oldest or q.is_abandoned()):
            self._time_out(pending)

    def _live(self, queries: Sequence[PendingQuery]) -> list[PendingQuery]:
        """Those that are still worth answering. The others expire."""
        live, oldest = [], time.time() - self._timeout
        for pending in queries:
            if pending.received < oldest or pending.is_abandoned():
                self._time_out(pending)
            else:
                live.append(pending)
        return live

    def _time_out(self, pending: PendingQuery) -> None:
        cause = "; its check-in may not have been applied" if pending.query.after else ""
        _expire(pending, f"the query waited more than {self._timeout:g} s{cause}")

    def _try(self, replica: Replica, queries: Sequence[PendingQuery], releasing: bool) -> None:
        ready = self._live(queries)
        try:
            if releasing or any(pending.query.after for pending in ready):
                applied = _applied(replica)
                if releasing:
                    ready = self._live(self.held.take_ready(applied))
                ready = [pending for pending in ready if not self._hold_early(pending, applied)]
            while ready:
                self._answer(replica, ready[:_AT_ONCE])
                del ready[:_AT_ONCE]
        except UnavailableError as error:
            log.warning("holding queries: %s", error)
        except DivergedError:
            pass  # The worker reloads the engine on its next look at the journal.
        for pending in ready:
            self.held.add(pending, None)

    def _hold_early(self, pending: PendingQuery, applied: Mapping[Source, int]) -> bool:
        for receipt in reversed(awaited(pending.query.after)):
            if receipt.offset >= applied.get((receipt.topic, receipt.partition), 0):
                self.held.add(pending, receipt)
                return True
        return False

    def _answer(self, replica: Replica, queries: list[PendingQuery]) -> None:
        """One round trip catches up with the journal and reads all the users."""
        user_ids = list({user_id for pending in queries for user_id in pending.query.members})
        records = dict(zip(user_ids, replica.read(user_ids).records, strict=True))
        names = {name for pending in queries if (name := pending.query.scenario)}
        engine, batch = (
            replica.engine,
            (deque(queries), records, read_scenarios(replica.store, [*names])),
        )
        # The ranking kernel frees the GIL, so a second thread adds about half to the throughput.
        shared = len(queries) >= _WORTH_SHARING
        helping = shared and self._helper.submit(_work, engine.second_answerer, *batch)
        try:
            _work(engine.answerer, *batch)
        finally:
            if helping:
                helping.result()


def _work(
    answerer: Answerer,
    queue: deque[PendingQuery],
    records: Mapping[str, bytes | None],
    scenarios: Scenarios,
) -> None:
    now = time.time()
    while True:
        try:
            pending = queue.popleft()
        except IndexError:
            return
        query = pending.query
        answer: Reply
        try:
            answer = respond(answerer, query, records, scenarios, now)
        except QueryError as error:
            answer = failure(query.request_id, error.code, error.message)
        except Exception:
            log.exception("could not answer a query")
            answer = failure(query.request_id, "internal", "the worker's log has the cause")
        pending.reply(answer)


def _applied(replica: Replica) -> dict[Source, int]:
    return {
        (topic.rpartition(".")[2], partition): cursor.offset
        for (topic, partition), cursor in replica.store.cursors().items()
    }


def _expire(pending: PendingQuery, why: str) -> None:
    pending.reply(failure(pending.query.request_id, "expired", why))
