"""A stock per-event Faust agent on uvloop that does nothing. Prints seconds from first to last.

python -m benchmarks.stock_agent BROKER TOPIC COUNT
"""

import asyncio
import secrets
import sys
import tempfile
import time

import faust
import uvloop


async def consume(broker: str, topic: str, count: int, datadir: str) -> float:
    app = faust.App(
        f"stock-{secrets.token_hex(4)}",
        broker=f"kafka://{broker}",
        datadir=datadir,
        web_enabled=False,
        topic_disable_leader=True,
    )
    seconds: asyncio.Future[float] = asyncio.Future()

    @app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"))
    async def do_nothing(events):
        seen, first = 0, 0.0
        async for _ in events:
            seen += 1
            if seen == 1:
                first = time.perf_counter()
            elif seen == count:
                seconds.set_result(time.perf_counter() - first)

    await app.start()
    await seconds
    await app.stop()
    return seconds.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(uvloop.run(consume(sys.argv[1], sys.argv[2], int(sys.argv[3]), folder)))
