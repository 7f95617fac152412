"""Flaneur from Python, through Kafka."""

import weakref
from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import closing
from typing import Any, Self, overload

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.replies import Plan, Recommendation
from flaneur.store.settings import Settings
from flaneur.streams.client.calls import Calls, Result, Steps
from flaneur.streams.client.keywords import keywords_of
from flaneur.streams.client.records import MessageLike


class BaseClient:
    """How both clients are set up."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        kafka: str | None = None,
        namespace: str | None = None,
        timeout: float = 10.0,
        read_your_writes: bool = True,
    ) -> None:
        """Reads the `FLANEUR_*` variables unless given `settings`, and connects at the first call.

        `timeout` bounds each call, in seconds. With `read_your_writes`, an answer for a user
        waits until the events that this client sent for them have been applied.
        """
        given = settings.model_dump() if settings else {}
        chosen = {"kafka": kafka, "namespace": namespace}
        given.update({name: value for name, value in chosen.items() if value is not None})
        self.settings = Settings(**given)
        self._calls = Calls(self.settings, timeout, read_your_writes)
        self._close = weakref.finalize(self, self._calls.link.close)


class Client(BaseClient):
    """Sends events and asks for recommendations. Share one between threads.

    A bad argument is a ValueError. A server's fault is an UnavailableError that names it.
    """

    @overload
    def send(self, event: MessageLike | None = None, /, **fields: Any) -> Receipt: ...

    @overload
    def send(self, event: list[Any], /) -> list[Receipt]: ...

    def send(self, event: Any = None, /, **fields: Any) -> Receipt | list[Receipt]:
        """Sends an event of any type, or a list of them: all, or none if one is invalid.

        Returns once Kafka has them. As a keyword, `timestamp` defaults to now.
        """
        return _run(self._calls.send(event, fields))

    @keywords_of(CheckIn)
    def check_in(self, checkin: MessageLike | None = None, /, **fields: Any) -> Receipt:
        """Returns once Kafka has stored the check-in. As a keyword, `timestamp` defaults to now."""
        return _run(self._calls.send_event(checkin, fields))

    def check_in_many(self, checkins: Iterable[MessageLike]) -> int:
        """Sends any number of events in bounded memory. Returns how many, once all are stored."""
        return _run(self._calls.send_all("checkins", checkins))

    @keywords_of(Place)
    def update_place(self, place: MessageLike | None = None, /, **fields: Any) -> Receipt:
        """Adds or edits a catalogue entry. Given fields replace stored ones; None clears one."""
        return _run(self._calls.send_place(place, fields))

    def update_places(self, places: Iterable[MessageLike]) -> int:
        """Like `check_in_many`, for the catalogue."""
        return _run(self._calls.send_all("places", places))

    def forget(self, user_id: str | int) -> Receipt:
        """Asks for a user to be erased."""
        return _run(self._calls.forget(user_id))

    @keywords_of(Query)
    def recommend(self, *, timeout: float | None = None, **fields: Any) -> Recommendation:
        """The answer to a query, or a QueryError. `after=None` waits for no event."""
        return _run(self._calls.ask(Query, Recommendation, fields, timeout))

    @keywords_of(PlanQuery)
    def plan(self, *, timeout: float | None = None, **fields: Any) -> Plan:
        """A day out, or a QueryError."""
        return _run(self._calls.ask(PlanQuery, Plan, {"type": "plan", **fields}, timeout))

    def wait_until_applied(self, *receipts: Receipt, timeout: float | None = None) -> None:
        """Waits until these records, or else all that this client has sent, show in answers."""
        _run(self._calls.wait_until_applied(receipts, timeout))

    def close(self) -> None:
        """Disconnects. Nothing is lost, since every send was confirmed before it returned."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run(steps: Steps[Result]) -> Result:
    with closing(steps):
        while True:
            try:
                future, seconds = next(steps)
            except StopIteration as finished:
                return finished.value
            wait([future], seconds)
