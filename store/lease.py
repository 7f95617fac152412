"""A lock that renews itself while its holder lives, and lapses soon after it is killed."""

import secrets
import threading
from contextlib import suppress
from typing import Self

from flaneur.store.errors import LeaseError, UnavailableError
from flaneur.store.store import Store


class Lease:
    """By default the lease on the model: one retrain or rollback at a time.

    While that one is held the journal is not trimmed, so its holder can catch up after training.
    A holder that was paused past the expiry is stopped when it publishes.
    """

    def __init__(self, store: Store, name: str = "lease", seconds: float = 10) -> None:
        self.holder = secrets.token_hex(8)
        self.rest = 0.0
        """Seconds for which nobody can take it after this holder is done."""
        self._store = store
        self._name = name
        self._seconds = seconds
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name=name, daemon=True)

    def __enter__(self) -> Self:
        if not self._hold(self._seconds, take=True):
            raise LeaseError("another retrain or rollback is running")
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(UnavailableError):
            self._hold(self.rest)

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / 5):
            with suppress(UnavailableError):
                self._hold(self._seconds)

    def _hold(self, seconds: float, take: bool = False) -> bool:
        milliseconds = round(seconds * 1000)
        return bool(self._store.run("hold", self._name, self.holder, milliseconds, int(take)))
