import asyncio

from flaneur.streams.kafka.driver import create_app
from flaneur.streams.kafka.topics import ensure_topics
from tests.support.commands import PATIENCE
from tests.support.topics import send


def test_a_busy_agent_holds_back_the_fetching_and_then_gets_every_record(settings):
    topic = ensure_topics(settings).checkins
    send(settings, "checkins", [b"record"] * 500, partition=0)

    async def scenario():
        busy, free, done, offsets = asyncio.Event(), asyncio.Event(), asyncio.Event(), []

        async def agent(fetches):
            async for fetch in fetches:
                busy.set()
                await free.wait()
                offsets.extend(record.offset for part in fetch.parts for record in part.records)
                if offsets[-1] == 499:
                    done.set()

        app = create_app(settings, "test", [topic], 10, agent)
        await app.start()
        try:
            await busy.wait()
            await asyncio.sleep(1)
            assert (await app.consumer.positions())[topic, 0] <= 40
            free.set()
            await done.wait()
            assert offsets == list(range(500))
        finally:
            await app.stop()

    asyncio.run(asyncio.wait_for(scenario(), PATIENCE))
