"""`flaneur retrain` under query traffic, beside itself on a tenth of the data."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from benchmarks.figures import Figure
from benchmarks.load import Asker
from benchmarks.queries import beside_idle, warmed
from benchmarks.site import Site, deployed
from benchmarks.worlds import LARGEST, TENFOLD


class Retrained(NamedTuple):
    seconds: float
    peak_bytes: int
    latencies: list[float]
    """Of the queries from the command's start until the new model was answering."""


def retrain(site: Site) -> Iterator[Figure]:
    """Leaves the site with a trained model, as the paths after it expect."""
    asker = warmed(site)
    idle = asker.paced(10)
    done, largest = _under_traffic(site, asker), site.world is LARGEST
    report = site.store.reports()[0]
    yield Figure(
        "Retrain", done.seconds, "s", target=("≤", 300) if largest else None, details=report
    )
    gigabytes = done.peak_bytes / 1e9
    yield Figure("Retrain, peak memory", gigabytes, "GB", target=("≤", 4) if largest else None)
    yield beside_idle("Query p99 during a retrain", done.latencies, idle)


def growth(site: Site) -> Iterator[Figure]:
    """Both times are those of the retrains' own reports, which leave out Python's start-up."""
    if site.world not in (TENFOLD, LARGEST):
        return
    with deployed(site.world.tenth(), site.settings.kafka, site.folder) as tenth:
        tenth.run("flaneur", "publish", tenth.file).finish()
        tenth.drain()
        _under_traffic(tenth, warmed(tenth))
        whole, part = (each.store.reports()[0]["seconds"] for each in (site, tenth))
    yield Figure("Retrain, growth", whole, "s", part, "a tenth of the data", ("≤", 12))


def _under_traffic(site: Site, asker: Asker) -> Retrained:
    with asker.meanwhile() as latencies:
        job = site.run("flaneur", "retrain")
        seconds, version = job.finish(), site.store.head().version
        site.worker("serve").wait_until(
            lambda: orjson.loads(asker.latest)["model_version"] == version
        )
    return Retrained(seconds, job.peak_bytes, latencies)
