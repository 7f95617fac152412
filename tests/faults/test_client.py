"""A client through a frozen and a killed broker of three."""

import signal
import time
from contextlib import contextmanager

import pytest
from confluent_kafka.admin import AdminClient

from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import client_config
from tests.support.brokers import three_brokers, wait_until_whole
from tests.support.deployment import deployed

pytestmark = pytest.mark.long
LONGEST_PAUSE = 30
"""Kafka takes 9 s and an election to replace a leader. librdkafka's defaults stall for 75."""


@contextmanager
def frozen(node):
    node.process.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        node.process.signal(signal.SIGCONT)


@contextmanager
def killed(node):
    node.kill()
    yield
    node.start()


def test_a_client_carries_on_without_the_leader_of_its_replies(tmp_path, redis_url):
    with three_brokers(tmp_path) as nodes:
        kafka = ",".join(node.address for node in nodes.values())
        settings = Settings(kafka=kafka, redis=redis_url, namespace="client", http_port=0)
        with deployed(settings, tmp_path) as deployment:
            client, users = deployment.client, 0
            client.recommend()
            replies = client._calls.link.reply_partition().result()
            for fault in (frozen, killed):
                wait_until_whole(settings)
                topics = AdminClient(client_config(settings)).list_topics(timeout=30).topics
                leader = topics["client.recommendations"].partitions[replies].leader
                with fault(nodes[leader]):
                    pauses = []
                    for user in range(users, users := users + 30):
                        began = time.monotonic()
                        client.check_in(user_id=user, poi_id="p", lat=1, lon=2, timestamp=1.7e9)
                        assert client.recommend(user_id=user).personalized
                        pauses.append(time.monotonic() - began)
                print(f"{fault.__name__}: the longest pause was {max(pauses):.1f} s")
                assert max(pauses) < LONGEST_PAUSE
            assert deployment.settle()["checkins"] == users
