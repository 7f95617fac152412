"""A client of a broker that has ACLs, freezes, and loses the end of its log."""

import os
import signal

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from flaneur import Client, UnavailableError
from flaneur.local.kafka import LocalKafka
from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import client_config, ensure_topics
from tests.support.commands import PATIENCE
from tests.support.topics import Reader

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    login = "org.apache.kafka.common.security.plain.PlainLoginModule"
    config = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": (
            f'{login} required user_admin="secret" user_app="secret";'
        ),
    }
    folder = tmp_path_factory.mktemp("kafka")
    with LocalKafka(folder, config=config, protocol="SASL_PLAINTEXT") as server:
        yield server


def settings_for(kafka, user, namespace):
    login = {"kafka_username": user, "kafka_password": "secret"}
    return Settings(kafka=kafka.address, namespace=namespace, partitions=1, **login)


def test_the_standard_producer_acl_on_the_checkins_topic_is_enough(kafka):
    admin = settings_for(kafka, "admin", "acl")
    topic = ensure_topics(admin).checkins
    # What `kafka-acls.sh --add --producer --topic` grants.
    acls = [
        AclBinding(
            *(ResourceType.TOPIC, topic, ResourcePatternType.LITERAL, "User:app", "*"),
            *(operation, AclPermissionType.ALLOW),
        )
        for operation in (AclOperation.WRITE, AclOperation.DESCRIBE, AclOperation.CREATE)
    ]
    granting = AdminClient(client_config(admin))
    for granted in granting.create_acls(acls).values():
        granted.result()
    with Client(settings_for(kafka, "app", "acl"), timeout=PATIENCE) as client:
        assert client.check_in(user_id="u", poi_id="p").offset == 0
        assert client.send(type="like", user_id="u", poi_id="p").offset == 1
        assert client.forget("u").offset == 2
        with pytest.raises(DeploymentError, match=r"acl\.places"):
            client.update_place(poi_id="p")


def test_a_frozen_broker_fails_a_send_in_time_and_the_client_carries_on(kafka):
    with Client(settings_for(kafka, "admin", "frozen"), timeout=PATIENCE) as client:
        client.check_in(user_id="u", poi_id="before")
        client._calls._timeout = 1
        kafka.process.signal(signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError, match="not available"):
                client.check_in(user_id="u", poi_id="during")
        finally:
            kafka.process.signal(signal.SIGCONT)
        client._calls._timeout = PATIENCE
        assert client.check_in(user_id="u", poi_id="after").offset >= 1


def test_a_client_outlives_a_broker_that_lost_the_end_of_its_log(kafka):
    settings = settings_for(kafka, "admin", "lossy")
    log = kafka.directory / "data" / "lossy.checkins-0" / f"{0:020}.log"
    with Client(settings, timeout=PATIENCE) as client:
        client.check_in(user_id="u", poi_id="kept")
        size = log.stat().st_size
        for n in range(10):
            client.check_in(user_id=f"u{n}", poi_id="lost")
        producer = client._calls.link._sender._producer
        kafka.kill()
        os.truncate(log, size)
        kafka.start()

        assert client.check_in(user_id="u", poi_id="next").offset == 1
        assert client._calls.link._sender._producer is not producer, "the error was not fatal"
        assert client._calls._written.unseen(["u", "u9"]) == {0: 1}
    with Reader(settings, "checkins") as reader:
        reader.find(poi_id="next")
        assert [each["poi_id"] for each in reader.records] == ["kept", "next"]
