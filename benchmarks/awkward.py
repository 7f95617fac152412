"""The cases that an index or a per-user record likes least, each beside the ordinary one."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchmarks.figures import Figure, percentile, spread
from benchmarks.recommend import time_each
from benchmarks.site import Site
from benchmarks.worlds import DENSE

CHECKINS = 100_000
CALLS = 500


def awkward(site: Site) -> Iterator[Figure]:
    if site.world is not DENSE:
        return
    famous = {name: value for name, value in site.sample[0].items() if name in _PLACE_FIELDS}
    rates = []
    for fields in ({}, {"user_id": "restless"}, famous):
        site.pile_up(site.new_checkins(CHECKINS, **fields))
        rates.append(site.drain())
    for case, rate in zip(("by one user", "at one place"), rates[1:], strict=True):
        yield Figure(f"Ingest of {CHECKINS:,} check-ins {case}", rate, "/s", rates[0], "ordinary")

    recommender, users = site.recommender(), site.users(CALLS)
    rarest, _ = Counter(each["category"] for each in site.sample).most_common()[-1]
    there = {"lat": famous["lat"], "lon": famous["lon"]}
    cases: dict[str, dict[str, Any]] = {
        "the rarest category only": {"categories": [rarest]},
        "that category within 500 m": {"categories": [rarest], "radius_km": 0.5} | there,
        "K = 500": {"k": 500},
        "β = 1": {"beta": 1},
        f"the user with {CHECKINS:,} check-ins": {"user_id": "restless"},
        "at the popular place": there,
    }

    def timed(fields: dict[str, Any]) -> list[float]:
        queries = [{"user_id": user} | fields for user in users]
        return time_each(lambda query: recommender.recommend(**query), queries)

    ordinary = percentile(timed({}), 50) * 1000
    for case, fields in cases.items():
        seconds = timed(fields)
        times = percentile(seconds, 50) * 1000, "µs", ordinary
        yield Figure(f"In process, {case}", *times, "ordinary", details=spread(seconds))


_PLACE_FIELDS = ("poi_id", "name", "lat", "lon", "category")
