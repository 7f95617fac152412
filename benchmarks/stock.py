"""The peers on Kafka: stock per-event Faust agents on uvloop, which decode nothing.

python -m benchmarks.stock idle TOPIC COUNT    # prints the seconds from first event to last
python -m benchmarks.stock echo TOPIC REPLIES  # runs until it is stopped
"""

import asyncio
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncIterable, Awaitable, Callable

import faust
import uvloop

from flaneur.store.settings import Settings


async def idle(app: faust.App, events: faust.Stream, count: str) -> None:
    seen, first, last = 0, 0.0, int(count)
    async for _ in events:
        seen += 1
        if seen == 1:
            first = time.perf_counter()
        elif seen == last:
            print("seconds", time.perf_counter() - first)


async def echo(app: faust.App, events: faust.Stream, replies: str) -> None:
    topic = app.topic(replies, key_serializer="raw", value_serializer="raw")
    async for key, value in events.items():
        await topic.send(key=key, value=value)


async def run(
    agent: Callable[..., Awaitable[None]], topic: str, argument: str, folder: str
) -> None:
    app = faust.App(
        f"stock-{secrets.token_hex(4)}",
        broker=f"kafka://{Settings().kafka}",
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
    )

    @app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))
    async def stock(events: AsyncIterable[bytes]) -> None:
        await agent(app, events, argument)

    await app.start()
    await asyncio.Future()


if __name__ == "__main__":
    name, topic, argument = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(run({"idle": idle, "echo": echo}[name], topic, argument, folder))
