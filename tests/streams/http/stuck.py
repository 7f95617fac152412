"""A worker with no servers behind it, whose answers a test can hold up."""

import asyncio

from flaneur.models.messages.replies import Failure
from flaneur.store.errors import UnavailableError
from flaneur.streams.serve.parsing import failure, parse_query


class StuckWorker:
    def __init__(self):
        self.asked, self.may_answer = asyncio.Event(), asyncio.Event()
        self.given_up = asyncio.Event()
        self.may_answer.set()

    def health(self):
        return {"ok": False, "problems": ["Redis is down"]}

    def metrics(self):
        return b"up 1\n"

    async def status(self):
        raise UnavailableError("Redis is down")

    async def answer(self, model, encoded):
        if isinstance(query := parse_query(model, encoded), Failure):
            return query
        await self._wait()
        return failure(query.request_id, "expired", "late")

    async def write(self, topic, records):
        await self._wait()
        return [(0, offset) for offset, _ in enumerate(records())]

    async def _wait(self):
        self.asked.set()
        try:
            await self.may_answer.wait()
        except asyncio.CancelledError:
            self.given_up.set()
            raise
