"""`Client` for asyncio."""

import asyncio
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, Self, overload

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.replies import Plan, Recommendation
from flaneur.streams.client.blocking import BaseClient
from flaneur.streams.client.calls import Result, Steps, Wait
from flaneur.streams.client.keywords import keywords_of
from flaneur.streams.client.records import MessageLike


class AsyncClient(BaseClient):
    """The twin of `Client`, whose docstrings apply. Any number of calls may run at once."""

    @overload
    async def send(self, event: MessageLike | None = None, /, **fields: Any) -> Receipt: ...

    @overload
    async def send(self, event: list[Any], /) -> list[Receipt]: ...

    async def send(self, event: Any = None, /, **fields: Any) -> Receipt | list[Receipt]:
        """Returns once Kafka has stored the event, or the list of them."""
        return await _run(self._calls.send(event, fields))

    @keywords_of(CheckIn)
    async def check_in(self, checkin: MessageLike | None = None, /, **fields: Any) -> Receipt:
        """Returns once Kafka has stored the check-in."""
        return await _run(self._calls.send_event(checkin, fields))

    async def check_in_many(self, checkins: Iterable[MessageLike]) -> int:
        """Returns how many, once all are stored."""
        return await _run(self._calls.send_all("checkins", checkins))

    @keywords_of(Place)
    async def update_place(self, place: MessageLike | None = None, /, **fields: Any) -> Receipt:
        """Adds or edits a catalogue entry."""
        return await _run(self._calls.send_place(place, fields))

    async def update_places(self, places: Iterable[MessageLike]) -> int:
        """Like `check_in_many`, for the catalogue."""
        return await _run(self._calls.send_all("places", places))

    async def forget(self, user_id: str | int) -> Receipt:
        """Asks for a user to be erased."""
        return await _run(self._calls.forget(user_id))

    @keywords_of(Query)
    async def recommend(self, *, timeout: float | None = None, **fields: Any) -> Recommendation:
        """The answer to a query, or a QueryError."""
        return await _run(self._calls.ask(Query, Recommendation, fields, timeout))

    @keywords_of(PlanQuery)
    async def plan(self, *, timeout: float | None = None, **fields: Any) -> Plan:
        """A day out, or a QueryError."""
        return await _run(self._calls.ask(PlanQuery, Plan, {"type": "plan", **fields}, timeout))

    async def wait_until_applied(self, *receipts: Receipt, timeout: float | None = None) -> None:
        """Waits until these records, or else all that this client has sent, show in answers."""
        await _run(self._calls.wait_until_applied(receipts, timeout))

    async def close(self) -> None:
        """Disconnects."""
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def _run(steps: Steps[Result]) -> Result:
    with closing(steps):
        while True:
            try:
                wait = next(steps)
            except StopIteration as finished:
                return finished.value
            await _wait(wait)


async def _wait(wait: Wait) -> None:
    """`asyncio.wrap_future` would let one cancelled call cancel a connection that others share."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_future: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(done.set)

    wait.future.add_done_callback(wake)
    timer = loop.call_later(wait.seconds, done.set)
    try:
        await done.wait()
    finally:
        timer.cancel()
