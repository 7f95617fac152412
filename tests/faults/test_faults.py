"""Check-ins, repeats and bad records stream through every fault, in an order set by the seed.

`make faults` runs it with a million check-ins. FAULT_CHECKINS and FAULT_SEED choose others.
"""

import logging
import os
import random
import time
from contextlib import contextmanager
from functools import partial

import pytest

from flaneur.local.kafka import LocalKafka
from flaneur.store.settings import Settings
from tests.faults.cluster import FAULTS, Cluster
from tests.faults.traffic import Traffic
from tests.support.commands import Flaneur
from tests.support.exact import assert_holds_exactly
from tests.support.workers import joined, settled

log = logging.getLogger(__name__)

SIZE = int(os.environ.get("FAULT_CHECKINS", 40_000))
SEED = int(os.environ.get("FAULT_SEED", 1))
IS_LONG = "FAULT_CHECKINS" in os.environ


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    config = {"group.min.session.timeout.ms": 1000}
    with LocalKafka(tmp_path_factory.mktemp("kafka"), config=config) as kafka:
        yield kafka


@pytest.fixture
def run(kafka, own_redis, tmp_path):
    @contextmanager
    def run(namespace, program, roles, faults):
        fields = {"namespace": namespace, "http_port": 0, "session_timeout": 4, "journal_mb": 1}
        settings = Settings(kafka=kafka.address, redis=own_redis.url, **fields)
        with Flaneur(settings, tmp_path) as flaneur, Traffic(settings, SIZE, SEED) as traffic:
            burst = partial(traffic.burst, SIZE // 22)
            cluster = Cluster(flaneur, kafka, own_redis, burst, program)
            for worker in [cluster.start(role) for role in roles]:
                joined(worker)
            for fault in random.Random(SEED).sample(faults, len(faults)):
                log.warning("%s %s", time.strftime("%X"), fault.__name__.replace("_", " "))
                fault(cluster)
            traffic.finish()
            yield cluster, traffic, settled(settings)

    return run


def test_no_checkin_is_lost_or_doubled_and_every_query_has_a_reply(run):
    with run("faults", "flaneur", ["ingest", "serve"] * 2, FAULTS) as (cluster, traffic, status):
        traffic.assert_applied(cluster.settings, status)
        for workers in cluster.workers.values():
            assert [joined(worker).stop() for worker in workers] == [0] * len(workers)


def test_the_check_fails_without_the_offset_fence(run):
    short = ["ingest"], [Cluster.restore_an_older_redis]
    roles, faults = (["ingest", "serve"] * 2, FAULTS) if IS_LONG else short
    with run("unfenced", "tests.faults.unfenced", roles, faults) as (cluster, traffic, status):
        log.warning("without the fence: %s", status)
        with pytest.raises(AssertionError, match="lost or doubled"):
            assert_holds_exactly(cluster.settings, traffic)
