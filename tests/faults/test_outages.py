"""The main job on the servers of a real deployment, through their outages, with default timeouts.

No worker may exit, no count may be off, and nothing may pause for over 15 seconds.
OUTAGE_CHECKINS and OUTAGE_WORKERS, of each role, choose the size.
"""

import logging
import os
import signal
import time
from contextlib import contextmanager, suppress
from secrets import token_hex

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.topics import client_config
from tests.faults.pauses import Pauses
from tests.faults.traffic import Traffic
from tests.support.brokers import three_brokers, wait_until_whole
from tests.support.commands import Flaneur, eventually
from tests.support.redises import (
    LocalValkey,
    clustered,
    is_primary,
    under_sentinel,
    wait_until_following,
)
from tests.support.workers import joined, settled

log = logging.getLogger(__name__)
pytestmark = [pytest.mark.server, pytest.mark.long]

SIZE = int(os.environ.get("OUTAGE_CHECKINS", 60_000))
WORKERS = int(os.environ.get("OUTAGE_WORKERS", 2))
LONGEST_PAUSE = 15
FROZEN_SECONDS = 30


class Job:
    """Workers of each role, under traffic."""

    def __init__(self, flaneur, traffic, pauses):
        self.flaneur, self.settings = flaneur, flaneur.settings
        self._traffic, self._pauses = traffic, pauses
        self.longest = {}

    @contextmanager
    def through(self, fault):
        """Start a burst for the fault to strike, and afterwards note how long things paused."""
        self._traffic.burst(SIZE // 40)
        yield
        self.wait_until_moving()
        self.longest[fault] = self._pauses.take()
        log.warning("%s: paused %s", fault, self.longest[fault])

    def wait_until_moving(self):
        for _ in range(3):
            since = time.monotonic()
            eventually(lambda since=since: self._pauses.all_since(since), 90)


@contextmanager
def main_job(kafka, redis, directory):
    settings = Settings(kafka=kafka, redis=redis, http_port=0, namespace="outages-" + token_hex(4))
    traffic = Traffic(settings, SIZE, seed=1)
    with Flaneur(settings, directory) as flaneur:
        workers = [flaneur.start(role) for role in ["ingest", "serve"] * WORKERS]
        for worker in workers:
            joined(worker)
        with traffic, Pauses(settings) as pauses:
            job = Job(flaneur, traffic, pauses)
            job.wait_until_moving()
            pauses.take()
            yield job
        traffic.finish()
        traffic.assert_applied(settings, settled(settings))
        assert [worker.poll() for worker in workers] == [None] * len(workers)
        assert max(max(each.values()) for each in job.longest.values()) <= LONGEST_PAUSE


def test_three_brokers_and_sentinel(tmp_path):
    with three_brokers(tmp_path) as brokers, under_sentinel(tmp_path) as redis:
        addresses = ",".join(broker.address for broker in brokers.values())
        with main_job(addresses, redis.url, tmp_path) as job:
            admin = AdminClient(client_config(job.settings))

            def coordinator(role):
                """Every broker leads some partitions. This one also keeps the role's group."""
                wait_until_whole(job.settings)
                group = f"{job.settings.namespace}.{role}"

                def described():
                    with suppress(KafkaException):  # While the group is changing broker.
                        return admin.describe_consumer_groups([group])[group].result()

                return brokers[eventually(described).coordinator.id]

            broker = coordinator("serve")
            with job.through("a killed broker"):
                broker.kill()
                job.wait_until_moving()
                broker.start()

            broker = coordinator("ingest")
            with job.through("a frozen broker"):
                broker.process.signal(signal.SIGSTOP)
                time.sleep(FROZEN_SECONDS)
                job.wait_until_moving()
                broker.process.signal(signal.SIGCONT)
                wait_until_whole(job.settings)

            with job.through("a rolling restart"):
                for broker in brokers.values():
                    broker.restart()
                    wait_until_whole(job.settings)

            old, new = sorted(redis.servers, key=is_primary, reverse=True)
            redis.wait_until_ready()
            with job.through("a Redis failover"):
                old.kill()
                eventually(lambda: is_primary(new))
                job.wait_until_moving()
                old.config["replicaof"] = f"127.0.0.1 {new.port}"
                wait_until_following(old.start())


def test_a_cluster_through_a_slot_move(kafka_address, tmp_path):
    with clustered(tmp_path) as cluster, main_job(kafka_address, cluster.url, tmp_path) as job:
        head = Store(job.settings).key("head")
        first = cluster.owner(head)
        with job.through("a slot move"):
            for _ in cluster.move_slot(head):
                time.sleep(0.2)
        assert cluster.owner(head) is not first
        with job.through("a retrain"):
            job.flaneur.run("retrain")


def test_valkey(kafka_address, tmp_path):
    with (
        LocalValkey(tmp_path / "valkey") as valkey,
        main_job(kafka_address, valkey.url, tmp_path) as job,
    ):
        with job.through("a killed Valkey"):
            valkey.kill()
            valkey.start()
        with job.through("a retrain"):
            job.flaneur.run("retrain")
        with job.through("an erasure"):
            job.flaneur.run("forget", "stranger")
            eventually(lambda: not Store(job.settings).head().rewrite_pending)
