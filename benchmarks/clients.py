"""HTTP and the Python clients: one call after another, and many at once."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection

import aiohttp
import click
import orjson

from benchmarks.figures import Figure, percentile, spread
from benchmarks.queries import warmed
from benchmarks.recommend import time_each
from benchmarks.site import Site
from benchmarks.worlds import CITY
from flaneur import AsyncClient, Client

CALLS, AT_ONCE = 1000, 100
_JSON = {"Content-Type": "application/json"}


def clients(site: Site) -> Iterator[Figure]:
    if site.world.name != CITY.name:
        return
    warmed(site)
    site.drain()
    [address] = re.findall(r"http://([\d.]+:\d+)", site.worker("serve").output)
    with Client(site.settings) as client, closing(HTTPConnection(address)) as http:

        def post(user: str) -> None:
            http.request("POST", "/recommend", orjson.dumps({"user_id": user}), _JSON)
            with http.getresponse() as response:
                body = response.read()
            if response.status != 200:
                raise click.ClickException(f"a query failed: {body.decode()}")

        place = site.sample[0]["poi_id"]
        calls: dict[str, Callable[[str], object]] = {
            "POST /recommend": post,
            "Client.recommend": lambda user: client.recommend(user_id=user),
            "Client.check_in": lambda user: client.check_in(user_id=user, poi_id=place),
        }
        for name, call in calls.items():
            seconds = time_each(call, site.users(2 * CALLS))[CALLS:]
            yield Figure(f"{name}, p50", percentile(seconds, 50), "ms", details=spread(seconds))
    for name, rate in asyncio.run(_concurrently(site, address)).items():
        yield Figure(f"{name}, {AT_ONCE} at once", rate, "/s")


async def _concurrently(site: Site, address: str) -> dict[str, float]:
    session = aiohttp.ClientSession(f"http://{address}", raise_for_status=True)
    async with AsyncClient(site.settings) as client, session:

        async def post(user: str) -> bytes:
            async with session.post("/recommend", json={"user_id": user}) as response:
                return await response.read()

        users = site.users(10 * CALLS)
        return {
            "POST /recommend": await _rate(post, users),
            "AsyncClient.recommend": await _rate(lambda u: client.recommend(user_id=u), users),
        }


async def _rate(call: Callable[[str], Awaitable[object]], users: list[str]) -> float:
    waiting = iter(users)

    async def ask() -> None:
        for user in waiting:
            await call(user)

    await call(users[0])
    began = time.perf_counter()
    await asyncio.gather(*(ask() for _ in range(AT_ONCE)))
    return len(users) / (time.perf_counter() - began)
