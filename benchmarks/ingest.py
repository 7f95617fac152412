"""From a file to Redis: `flaneur publish`, one `flaneur ingest`, and the memory that results."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice

import orjson

from benchmarks.figures import Figure
from benchmarks.site import Records, Site
from benchmarks.worlds import LARGEST

STOCK_EVENTS = 227_000
"""The stock agent keeps no state, so its rate does not depend on how much it reads."""
EVENTS = 100_000


def load(site: Site) -> Iterator[Figure]:
    """Fill the site. Publishing is timed with its start-up, and ingest from joining its group."""
    publisher = site.run("flaneur", "publish", site.file)
    publishing, count = publisher.finish(), site.published()
    stock = _stock_rate(site, min(count, STOCK_EVENTS))

    worker = site.worker("ingest")
    cpu, redis_cpu = worker.cpu_seconds, _redis_cpu(site)
    rate = site.drain()
    costs = {
        "worker_cpu_µs": (worker.cpu_seconds - cpu) / count * 1e6,
        "redis_cpu_µs": (_redis_cpu(site) - redis_cpu) / count * 1e6,
        "worker_peak_bytes": worker.peak_bytes,
    }
    target = ("≥", site.world.ingest_ratio) if site.world.ingest_ratio else None
    yield Figure("Ingest", rate, "/s", stock, "stock Faust agent", target, details=costs)
    peak = {"peak_bytes": publisher.peak_bytes, "rows": count}
    yield Figure("Publish", count / publishing, "/s", rate, "ingest", ("≥", 1), details=peak)
    yield _memory(site)


def impressions(site: Site) -> Iterator[Figure]:
    """`shown` events of ten places beside the same users' check-ins, once their lists are full."""
    places = cycle(checkin["poi_id"] for checkin in site.sample)

    def shown() -> Records:
        return [
            (user, orjson.dumps({"type": "shown", "user_id": user, **listed(value)}))
            for user, value in site.new_checkins(EVENTS)
        ]

    def listed(checkin: bytes) -> dict[str, object]:
        return {"timestamp": orjson.loads(checkin)["timestamp"], "poi_ids": [*islice(places, 10)]}

    rates = []
    for records in (site.new_checkins(EVENTS), shown(), shown()):
        site.pile_up(records)
        rates.append(site.drain())
    yield Figure("Ingest of impressions", rates[2], "/s", rates[0], "check-ins", ("≥", 1))


def _stock_rate(site: Site, count: int) -> float:
    with site.run("benchmarks.stock", "idle", site.topics.checkins, count) as agent:
        pattern = re.compile(r"^seconds (\S+)\n", re.MULTILINE)
        agent.wait_until(lambda: pattern.search(agent.output))
        return count / float(pattern.findall(agent.output)[0])


def _redis_cpu(site: Site) -> float:
    with site.store.connection() as redis:
        used = redis.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def _memory(site: Site) -> Figure:
    """Redis's own account of each key. The snapshot and the journal are the places' share."""
    sizes: Counter[str] = Counter()
    with site.store.connection() as redis:
        for key in redis.scan_iter(count=1000):
            sizes[key.decode().split(":")[1]] += redis.memory_usage(key, samples=0) or 0
    head = site.store.head()
    return Figure(
        f"Redis, a million users of {head.checkins / head.users:.0f} check-ins",
        (sizes["users"] + sizes["archive"]) / head.users * 1e6 / 2**30,
        "GiB",
        target=("≤", 0.5) if site.world is LARGEST else None,
        details={"bytes": dict(sizes), "used_bytes": site.store.memory().used}
        | head.model_dump(include={"checkins", "users", "places", "snapshot_bytes"}),
    )
