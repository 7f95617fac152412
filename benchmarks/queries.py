"""One `flaneur serve` over Kafka: start, latency, throughput, a backlog, and freshness."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from benchmarks.figures import Figure, percentile, spread
from benchmarks.load import Asker, trickle
from benchmarks.site import Site
from benchmarks.worlds import CITY
from flaneur import AsyncClient, Client
from flaneur.streams.kafka.topics import ensure_topics

BURST = 20_000
BACKLOG = 400_000
CHECKINS_A_SECOND, PROBES_A_SECOND, FRESH_SECONDS = 5000, 100, 30
_KINDS_OF_QUERY = (
    {"k": 500, "beta": 1, "include_visited": True},
    {"lat": 48.85, "lon": 2.35, "radius_km": 1, "categories": ["Bar"], "exclude_poi_ids": ["p1"]},
    {"lat": 40.73, "lon": -74.0, "timestamp": "2025-06-01T12:00:00"},
    *({"model": model} for model in ("mgm", "popular", "bpr", "bprlr1")),
)


def warmed(site: Site) -> Asker:
    """An asker, once the worker is up and the broker's JIT has seen queries."""
    site.worker("serve")
    asker = Asker(site.settings, site.users(BURST))
    asker.burst(BURST // 10)
    asker.paced(1)
    return asker


def beside_idle(path: str, busy: list[float], idle: list[float]) -> Figure:
    p99s = percentile(busy, 99), "ms", percentile(idle, 99)
    return Figure(path, *p99s, "idle", ("≤", 5), details=spread(busy))


def start(site: Site) -> Iterator[Figure]:
    """From the command to its reply to a query sent at the same moment."""
    [user] = site.users(1)
    with Client(site.settings, timeout=60) as client:
        worker = site.launch("serve")
        client.recommend(user_id=user)
        seconds, kernels = time.perf_counter() - worker.began, worker.kernels
        for query in _KINDS_OF_QUERY:
            client.recommend(user_id=user, **query)
    worker.wait_until(lambda: True)
    target = ("≤", 5) if site.world.name == CITY.name else None
    details = {"worker_bytes": worker.peak_bytes, "kernels": kernels}
    yield Figure("Worker start to first answer", seconds, "s", target=target, details=details)
    yield Figure("Loaded during queries", worker.kernels - kernels, "kernels", target=("≤", 0))


def latency(site: Site) -> Iterator[Figure]:
    """The worker and the echo take turns, so that both meet the same broker and machine."""
    asker, ours, echoed = warmed(site), [], []
    with _echoing(site) as echo:
        for _ in range(3):
            echoed += echo.paced(3)
            ours += asker.paced(3)
    for rank, bound in ((50, 1.5), (99, 2)):
        times = percentile(ours, rank), "ms", percentile(echoed, rank)
        yield Figure(f"Query p{rank} at 200/s", *times, "Faust echo", ("≤", bound))

    worker = site.worker("serve")
    cpu = worker.cpu_seconds
    rate = asker.burst(BURST)
    cost = {"worker_cpu_µs": (worker.cpu_seconds - cpu) / BURST * 1e6}
    yield Figure("Queries by one worker", rate, "/s", target=("≥", 5000), details=cost)

    site.pile_up(site.new_checkins(BACKLOG))
    site.worker("ingest")
    with asker.meanwhile() as busy:
        rate = site.drain()
    yield beside_idle("Query p99 during a backlog", busy, ours)
    yield Figure("Ingest beside those queries", rate, "/s")


def freshness(site: Site) -> Iterator[Figure]:
    site.drain()
    site.worker("serve")
    seconds = asyncio.run(_probe(site))
    path = f"Check-in to answer at {CHECKINS_A_SECOND:,}/s, p99"
    yield Figure(path, percentile(seconds, 99), "ms", target=("≤", 100), details=spread(seconds))


async def _probe(site: Site) -> list[float]:
    """Amid steady traffic, strangers check in and ask. Only a known user's answer is personal."""
    traffic = site.new_checkins(CHECKINS_A_SECOND * (FRESH_SECONDS + 1))
    async with AsyncClient(site.settings, timeout=60) as client:

        async def probe(number: int) -> float:
            user, began = f"probe-{number}", time.perf_counter()
            await client.check_in(site.sample[number] | {"user_id": user})
            if not (await client.recommend(user_id=user)).personalized:
                raise click.ClickException("an answer did not show the check-in before it")
            return time.perf_counter() - began

        await probe(-1)
        sending = asyncio.to_thread(trickle, site.settings, traffic, CHECKINS_A_SECOND)
        async with asyncio.TaskGroup() as group:
            group.create_task(sending)
            await asyncio.sleep(0.5)
            probes = []
            for number in range(PROBES_A_SECOND * FRESH_SECONDS):
                probes.append(group.create_task(probe(number)))
                await asyncio.sleep(1 / PROBES_A_SECOND)
    return [each.result() for each in probes]


@contextmanager
def _echoing(site: Site) -> Iterator[Asker]:
    settings = site.settings.model_copy(update={"namespace": f"{site.world.name}-echo"})
    topics = ensure_topics(settings)
    with site.run("benchmarks.stock", "echo", topics.queries, topics.recommendations):
        asker = Asker(settings, site.users(BURST))
        asker.burst(BURST // 10)
        asker.paced(1)
        yield asker
