"""The benchmarks' own machinery, on a tiny world. Nothing here asserts a time."""

import orjson
import pytest

from benchmarks import ingest
from benchmarks.figures import Figure
from benchmarks.load import RATE, Asker
from benchmarks.site import deployed
from benchmarks.worlds import World


@pytest.mark.parametrize(
    ("figure", "met"),
    [
        (Figure("rate", 70, "/s", 20, target=("≥", 3.5)), True),
        (Figure("rate", 69, "/s", 20, target=("≥", 3.5)), False),
        (Figure("time", 100, "µs", 240, target=("≥", 2), speed_up=True), True),
        (Figure("time", 240, "µs", 100, target=("≥", 2), speed_up=True), False),
        (Figure("start", 6, "s", target=("≤", 5)), False),
        (Figure("start", 6, "s"), None),
    ],
)
def test_a_target_bounds_the_ratio_or_else_the_value(figure, met):
    assert figure.met is met


def test_a_world_is_published_ingested_and_queried(kafka_address, tmp_path):
    with deployed(World("tiny", 2000, 50, 300, 2), kafka_address, tmp_path) as site:
        site.launch("serve")
        *_, memory = ingest.load(site)
        assert [memory.details[name] for name in ("checkins", "users")] == [2000, 50]

        asker = Asker(site.settings, site.users(10))
        assert len(asker.paced(0.1)) == RATE // 10
        assert orjson.loads(asker.latest)["personalized"]
