"""Someone else's Kafka: OAuth logins, the ACLs of docs/operating.md, and auto-creation on."""

import json

import pytest
from confluent_kafka import admin as kafka
from pydantic import SecretStr

from flaneur.local.kafka import LocalKafka
from flaneur.store.settings import Settings
from flaneur.streams.client.blocking import Client
from flaneur.streams.kafka.topics import Admin, client_config, ensure_topics
from tests.support.commands import PATIENCE, Flaneur
from tests.support.oauth import SCOPE, token_endpoint
from tests.support.security import PASSWORD
from tests.support.workers import joined, settled
from tests.support.writing import checkin

# Read and Write both imply Describe.
ACLS = {
    "producer": {"checkins": "WRITE"},
    "asker": {"queries": "WRITE", "recommendations": "READ"},
    "watcher": {"checkins": "DESCRIBE", "places": "DESCRIBE"},
    "ingest": {"checkins": "READ", "places": "READ", "rejects": "WRITE"},
    "serve": {"queries": "READ"}
    | dict.fromkeys(["recommendations", "rejects", "checkins", "places"], "WRITE"),
    "groupless": {"checkins": "READ", "places": "READ", "rejects": "WRITE"},
}
_MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
BROKER = {
    "auto.create.topics.enable": "true",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:admin;User:ANONYMOUS",
    "sasl.enabled.mechanisms": "OAUTHBEARER",
    "listener.name.client.oauthbearer.sasl.jaas.config": f"{_MODULE} required;",
}


def allow(user, kind, name, operation):
    return kafka.AclBinding(kind, name, "LITERAL", f"User:{user}", "*", operation, "ALLOW")


@pytest.fixture(scope="module")
def owner(tmp_path_factory, redis_url):
    broker = LocalKafka(tmp_path_factory.mktemp("kafka"), config=BROKER, protocol="SASL_PLAINTEXT")
    with broker, token_endpoint() as url:
        settings = Settings(
            redis=redis_url,
            namespace="acls",
            http_port=0,
            kafka=broker.address,
            kafka_sasl_mechanism="OAUTHBEARER",
            kafka_oauth_url=url,
            kafka_oauth_scope=SCOPE,
            kafka_oauth_extensions="cluster=one,pool=two",
            kafka_username="admin",
            kafka_password=PASSWORD,
        )
        topics = ensure_topics(settings)._asdict()
        acls = [
            allow(user, "TOPIC", topics[topic], operation)
            for user, rights in ACLS.items()
            for topic, operation in rights.items()
        ]
        acls += [allow(role, "GROUP", f"acls.{role}", "READ") for role in ("ingest", "serve")]
        client = kafka.AdminClient(client_config(settings))
        for created in client.create_acls(acls).values():
            created.result()
        yield settings


@pytest.fixture(scope="module")
def flaneur(owner, tmp_path_factory):
    with Flaneur(owner, tmp_path_factory.mktemp("workers")) as flaneur:
        for worker in [flaneur.start(role, kafka_username=role) for role in ("ingest", "serve")]:
            joined(worker)
        yield flaneur


def acting(settings, user):
    return settings.model_copy(update={"kafka_username": user})


def test_each_role_works_with_only_its_own_acls(flaneur, owner):
    visits = "".join(json.dumps(checkin(f"u{n}")) + "\n" for n in range(5))
    flaneur.run("publish", "-", input=visits, kafka_username="producer")
    with Client(acting(owner, "producer"), timeout=PATIENCE) as client:
        client.check_in(**checkin("one more"))
    assert settled(acting(owner, "watcher"))["checkins"] == 6
    with Client(acting(owner, "asker"), timeout=PATIENCE) as client:
        assert client.recommend(lat=48.85, lon=2.35).items
    assert PASSWORD not in "".join(worker.output for worker in flaneur.started)


def test_a_missing_acl_or_a_wrong_secret_is_named(flaneur):
    def refusal(*arguments, **overrides):
        done = flaneur.run(*arguments, input=json.dumps(checkin()), check=False, **overrides)
        assert done.returncode == 1
        return done.stderr.splitlines()[-1]

    assert "acls.checkins" in refusal("publish", "-", kafka_username="asker")
    assert "acls.ingest" in refusal("ingest", kafka_username="groupless")
    assert "token" in refusal("status", kafka_password=SecretStr("battery-staple"))


def test_a_deleted_topic_does_not_come_back_with_the_brokers_defaults(flaneur, owner):
    client = kafka.AdminClient(client_config(owner))
    [created] = client.create_acls([allow("ingest", "TOPIC", "acls.places", "CREATE")]).values()
    created.result()
    ingest = flaneur.started[0]
    joins = ingest.output.count("joined the group")
    client.delete_topics(["acls.places"])["acls.places"].result()
    # The group forms again once the consumer has asked the broker about the topic.
    ingest.wait_for("joined the group", joins + 1)
    ingest.wait_for("has no topic")
    assert not Admin(owner).existing("acls.places")
