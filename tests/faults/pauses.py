"""The longest that a user of the deployment had to wait, watched from outside."""

import threading
import time
from contextlib import suppress

from flaneur.models.messages.replies import QueryError
from flaneur.store.errors import UnavailableError
from flaneur.store.store import Store
from flaneur.streams.client.blocking import Client
from tests.support.commands import eventually


class Pauses:
    """Times the gaps between a `Client`'s answers, and between commits on each partition."""

    def __init__(self, settings):
        self._store, self._client = Store(settings), Client(settings, timeout=30)
        self._applied, self._last, self._longest = {}, {}, {}
        self._done = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[look], daemon=True)
            for look in (self._ask, self._read_offsets)
        ]

    def __enter__(self):
        self._ask()
        eventually(self._store.applied)
        self._read_offsets()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()
        self._client.close()

    def all_since(self, moment):
        """Whether everything has moved since then."""
        return min(self._last.values()) > moment

    def take(self):
        """The longest gaps in seconds since the last call."""
        longest, self._longest = self._longest, {}
        queries = longest.pop("queries")
        return {"queries": round(queries, 1), "ingest": round(max(longest.values()), 1)}

    def _repeat(self, look):
        while not self._done.wait(0.1):
            with suppress(UnavailableError, QueryError):
                look()

    def _ask(self):
        self._client.recommend(user_id="u1")
        self._moved("queries")

    def _read_offsets(self):
        applied = self._store.applied()
        for partition, _ in applied.items() - self._applied.items():
            self._moved(partition)
        self._applied = applied

    def _moved(self, what):
        now = time.monotonic()
        self._longest[what] = max(self._longest.get(what, 0), now - self._last.get(what, now))
        self._last[what] = now
