"""`Client` for asyncio."""

import asyncio
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Self, Unpack

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.places import Place
from flaneur.models.messages.replies import Recommendation
from flaneur.streams.client import fields as typed
from flaneur.streams.client.blocking import BaseClient
from flaneur.streams.client.calls import Result, Steps, Wait


class AsyncClient(BaseClient):
    """The twin of `Client`, whose docstrings apply. Any number of calls may run at once."""

    async def check_in(
        self, checkin: typed.CheckInLike | None = None, /, **fields: Unpack[typed.CheckInFields]
    ) -> Receipt:
        """Returns once Kafka has stored the check-in."""
        record = typed.checkin_record(typed.merge(CheckIn, checkin, fields))
        return await _run(self._calls.send(self._topics.checkins, record))

    async def check_in_many(self, checkins: Iterable[typed.CheckInLike]) -> int:
        """Returns how many, once all are stored."""
        topic = self._topics.checkins
        return await _run(self._calls.send_all(topic, checkins, typed.checkin_record))

    async def update_place(
        self, place: typed.PlaceLike | None = None, /, **fields: Unpack[typed.PlaceFields]
    ) -> None:
        """Adds or edits a catalogue entry."""
        record = typed.place_record(typed.merge(Place, place, fields))
        await _run(self._calls.send(self._topics.places, record))

    async def update_places(self, places: Iterable[typed.PlaceLike]) -> int:
        """Like `check_in_many`, for the catalogue."""
        return await _run(self._calls.send_all(self._topics.places, places, typed.place_record))

    async def forget(self, user_id: str | int) -> Receipt:
        """Asks for a user to be erased."""
        return await _run(self._calls.forget(user_id))

    async def recommend(
        self, *, timeout: float | None = None, **query: Unpack[typed.QueryFields]
    ) -> Recommendation:
        """The answer to a query, or a QueryError."""
        return await _run(self._calls.recommend(query, timeout))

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
