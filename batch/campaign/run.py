"""Answers one query for every user, in processes that each follow the store as a worker does."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from functools import cache
from itertools import islice
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from flaneur.batch.campaign.formats import FORMATS
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Recommendation
from flaneur.models.messages.scenarios import Scenario
from flaneur.models.storage.saved_file import replacing
from flaneur.store.errors import DeploymentError, DivergedError
from flaneur.store.scenarios import read_scenarios
from flaneur.store.settings import Settings
from flaneur.store.store import Store

if TYPE_CHECKING:
    from flaneur.store.replica import Replica

USERS_PER_TASK = 200
_REMEMBERED_IDS = 100_000
_settings: Settings
"""In a process of the pool."""


class _Job(NamedTuple):
    query: Query
    scenarios: dict[str, Scenario]
    now: float
    encode: Callable[[Sequence[Recommendation]], Any]


def write_all(
    settings: Settings,
    query: Query,
    path: Path,
    processes: int,
    progress: Callable[[int], None] = lambda _users: None,
) -> int:
    """Returns how many users have a list. The file appears only once it is whole."""
    users, file_format = 0, FORMATS[path.suffix.lower()]

    def parts(user_ids: Iterator[str], job: _Job) -> Iterator[Any]:
        nonlocal users
        running: deque[Future[tuple[int, Any]]] = deque()
        while True:
            while len(running) < 2 * processes and (some := list(islice(user_ids, USERS_PER_TASK))):
                running.append(pool.submit(_answer, job, some))
            if not running:
                return
            answered, part = running.popleft().result()
            progress(users := users + answered)
            yield part

    with Store(settings) as store, replacing(path) as file:
        store.require()
        scenarios = read_scenarios(store, [query.scenario] if query.scenario else [])
        job = _Job(query, scenarios, time.time(), file_format.encode)
        pool = ProcessPoolExecutor(processes, get_context("spawn"), _start, (settings,))
        try:
            file_format.write(file, parts(_user_ids(store), job))
        except BrokenExecutor:
            raise DeploymentError(
                "a process was killed, perhaps for want of memory; try fewer with --processes"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)
    return users


def _user_ids(store: Store) -> Iterator[str]:
    """Each once. A scan repeats only ids that it has just given, when Redis shrinks its table."""
    older: set[bytes] = set()
    newer: set[bytes] = set()
    with store.connection() as client:
        for user_id, _ in client.hscan_iter(store.key("users"), count=USERS_PER_TASK):
            if user_id not in newer and user_id not in older:
                newer.add(user_id)
                yield user_id.decode()
            if len(newer) >= _REMEMBERED_IDS:
                older, newer = newer, set()


def _start(settings: Settings) -> None:
    global _settings
    _settings = settings
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent ends the pool.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


@cache
def _replica() -> "Replica":
    from flaneur.store.replica import Replica

    return Replica(Store(_settings))


def _answer(job: _Job, user_ids: list[str]) -> tuple[int, Any]:
    from flaneur.models.answering import respond

    replica = _replica()
    while True:
        try:
            reading = replica.read(user_ids)
            break
        except DivergedError:
            replica.reload()
    # An id that has been merged is read as the other, which gets the only list.
    read = zip(user_ids, reading.user_ids, reading.records, strict=True)
    records = {user_id: record for user_id, owner, record in read if record and user_id == owner}
    answerer = replica.engine.answerer
    queries = (job.query.model_copy(update={"user_id": user_id}) for user_id in records)
    replies = [respond(answerer, query, records, job.scenarios, job.now) for query in queries]
    return len(replies), job.encode(replies)
