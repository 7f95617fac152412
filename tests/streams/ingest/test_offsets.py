"""What Kafka can do to offsets. Each is handled, or reported; none is skipped in silence."""

import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from flaneur.store.errors import DeploymentError
from flaneur.streams.kafka.topics import Admin, Topics, client_config, ensure_topics
from tests.support.commands import PATIENCE, eventually
from tests.support.deployment import deployed
from tests.support.tools import program
from tests.support.topics import encoded, send
from tests.support.workers import metric
from tests.support.writing import checkin


@pytest.fixture(scope="module")
def ingest(new_settings, tmp_path_factory):
    settings = new_settings(partitions=1, session_timeout=60)
    with deployed(settings, tmp_path_factory.mktemp("offsets"), ["ingest"]) as deployment:
        yield Scene(deployment)


class Scene:
    def __init__(self, deployment):
        self.settle, self.store = deployment.settle, deployment.store
        self.settings, [self.worker] = deployment.flaneur.settings, deployment.flaneur.started
        self.topic = Topics.of(self.settings).checkins
        self.admin = AdminClient(client_config(self.settings))

    def send(self, user, count, partition=0):
        visits = [checkin(user, at=n) for n in range(count)]
        return send(self.settings, "checkins", visits, partition=partition)["offset"]

    @contextmanager
    def expecting(self, **growth):
        before = self.settle()
        yield
        after = self.settle()
        assert {name: after[name] - before[name] for name in growth} == growth

    @contextmanager
    def paused(self):
        self.worker.signal(signal.SIGSTOP)
        try:
            # A fetch that is already waiting at the broker would return the next records.
            time.sleep(0.5)
            yield
        finally:
            self.worker.signal(signal.SIGCONT)


def test_an_aborted_transaction_is_left_out_and_lag_still_reaches_zero(ingest):
    producer = Producer(client_config(ingest.settings) | {"transactional.id": ingest.topic})
    producer.init_transactions(PATIENCE)
    with ingest.expecting(checkins=1, rejected=0, lost=0):
        for user in ("aborted", "committed", "aborted last"):
            producer.begin_transaction()
            producer.produce(ingest.topic, encoded(checkin(user)), partition=0)
            producer.flush(PATIENCE)
            (producer.commit_transaction if user == "committed" else producer.abort_transaction)()
    assert ingest.store.has_user("committed")


@pytest.mark.parametrize("codec", ["none", "lz4"])
def test_a_header_name_that_is_not_utf8_costs_no_record(ingest, codec):
    with ingest.expecting(checkins=9, duplicates=0, rejected=0), ingest.paused():
        for batch, name in enumerate(["region", "r\udce9gion", "région"]):
            visits = [encoded(checkin(f"{codec} {batch} {n}")) for n in range(3)]
            target = ["-b", ingest.settings.kafka, "-t", ingest.topic, "-p", "0", "-z", codec]
            command = [program("kcat"), "-P", *target, "-H", f"{name}=1"]
            subprocess.run(command, input=b"\n".join(visits), check=True)
    assert ingest.worker.poll() is None


def test_records_deleted_before_they_were_read_are_counted_and_reported(ingest):
    with ingest.expecting(checkins=4, lost=6), ingest.paused():
        first_kept = TopicPartition(ingest.topic, 0, ingest.send("late", 10) - 3)
        ingest.admin.delete_records([first_kept])[first_kept].result()
    ingest.worker.wait_for("6 records were deleted from Kafka before they were read")
    eventually(lambda: metric(ingest.worker, "flaneur_last_loss_timestamp_seconds"))


@pytest.mark.parametrize("count", [3, 100], ids=["shorter", "longer"])
def test_a_recreated_topic_is_read_from_its_start_and_reported(ingest, count):
    ingest.send(f"before {count}", 20)
    with ingest.expecting(checkins=count, resets=1, lost=0), ingest.paused():
        ingest.admin.delete_topics([ingest.topic])[ingest.topic].result()
        eventually(lambda: not Admin(ingest.settings).existing(ingest.topic))
        ensure_topics(ingest.settings)
        ingest.send(f"after {count}", count)
    ingest.worker.wait_for("the topic was recreated")


def test_an_added_partition_is_read_from_its_start_and_offsets_are_copied_to_kafka(ingest):
    with ingest.expecting(checkins=5, lost=0, resets=0):
        ingest.admin.create_partitions([NewPartitions(ingest.topic, 2)])[ingest.topic].result()
        eventually(lambda: len(ingest.admin.list_topics().topics[ingest.topic].partitions) == 2)
        ingest.send("newcomer", 5, partition=1)
    group = {"group.id": f"{ingest.settings.namespace}.ingest"}
    observer = Consumer(client_config(ingest.settings) | group)
    eventually(lambda: observer.committed([TopicPartition(ingest.topic, 1)])[0].offset == 5)
    observer.close()


@pytest.mark.parametrize(
    ("config", "advice"),
    [({"cleanup.policy": "compact"}, "set it to delete"), ({}, "set it to LogAppendTime")],
)
def test_a_topic_that_would_lose_or_misdate_records_is_refused(settings, config, advice):
    admin, name = AdminClient(client_config(settings)), Topics.of(settings).checkins
    admin.create_topics([NewTopic(name, 1, config=config)])[name].result()
    with pytest.raises(DeploymentError, match=advice):
        ensure_topics(settings)


def test_more_copies_than_brokers_is_refused(new_settings):
    with pytest.raises(DeploymentError, match=r"(?i)replication factor"):
        ensure_topics(new_settings(replication=3))
