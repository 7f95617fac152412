"""Topic names, their creation and checks, and how librdkafka clients reach the brokers."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.settings import Settings

log = logging.getLogger(__name__)
Result = TypeVar("Result")

TIMEOUT = 5.0
_HOUR_MS = 3_600_000
_SETTLING = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.OFFSET_NOT_AVAILABLE,
)
_REFUSED = (KafkaError._AUTHENTICATION, KafkaError._SSL)
_FORBIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
_BAD_SETTING = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)
_REQUIRED = {"cleanup.policy": "delete", "message.timestamp.type": "LogAppendTime"}

# librdkafka logs every failed connection. Its callers get one error instead.
_QUIET = logging.Logger("librdkafka", logging.CRITICAL + 1)


class Topics(NamedTuple):
    """The five topics of a namespace."""

    checkins: str
    places: str
    queries: str
    recommendations: str
    rejects: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(*(f"{settings.namespace}.{name}" for name in cls._fields))


@dataclass(frozen=True)
class Extent:
    """What one partition holds."""

    topic_id: str
    """Changes when the topic is deleted and created again."""
    start: int
    end: int
    """The offset after the last record that is not behind an open transaction."""


def client_config(settings: Settings) -> dict[str, Any]:
    """The connection settings of any confluent-kafka producer, consumer or admin client."""
    config: dict[str, Any] = {
        "bootstrap.servers": settings.kafka,
        "security.protocol": settings.kafka_protocol,
        "ssl.ca.location": settings.kafka_ca_file,
        "ssl.certificate.location": settings.kafka_cert_file,
        "ssl.key.location": settings.kafka_key_file,
        "client.id": "flaneur",
        "allow.auto.create.topics": "false",
        "socket.nagle.disable": "true",
        # At the defaults, a stopped or frozen broker is waited for, or believed in, for minutes.
        "socket.timeout.ms": 5000,
        "socket.connection.setup.timeout.ms": 5000,
        "topic.metadata.refresh.interval.ms": 1000,
        "metadata.max.age.ms": 900_000,
        "reconnect.backoff.max.ms": 1000,
    }
    if settings.kafka_password:
        config["sasl.mechanism"] = settings.kafka_sasl_mechanism
        name, secret = settings.kafka_username, settings.kafka_password.get_secret_value()
        if settings.kafka_oauth_url:
            oauth = {
                "method": "oidc",
                "token.endpoint.url": settings.kafka_oauth_url,
                "client.id": name,
                "client.secret": secret,
                "scope": settings.kafka_oauth_scope,
                "extensions": settings.kafka_oauth_extensions,
            }
            config |= {f"sasl.oauthbearer.{option}": value for option, value in oauth.items()}
        else:
            config |= {"sasl.username": name, "sasl.password": secret}
    return {name: str(value) for name, value in config.items() if value} | {"logger": _QUIET}


def ensure_topics(settings: Settings, *needed: str) -> Topics:
    """Create the topics that are missing, and refuse any whose settings would lose records."""
    return Admin(settings).ensure_topics(*needed)


class Admin:
    """Kafka's admin calls, with its errors put in one line. Every call blocks."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._faults: dict[int, str] = {}
        self._has_answered = False
        self._client = AdminClient(client_config(settings), error_cb=self._note)

    def ensure_topics(self, *needed: str) -> Topics:
        """Make sure of these topics, or all five. It needs no ACL on any other."""
        topics = Topics.of(self._settings)
        needed = needed or topics
        with self._errors(*needed):
            cluster = self._client.list_topics(timeout=TIMEOUT)
            if absent := [name for name in needed if name not in cluster.topics]:
                copies = self._settings.replication or min(3, len(cluster.brokers))
                missing = [name for name in topics if name not in cluster.topics]
                for name, refusal in self._create(missing, copies).items():
                    if name in needed:
                        raise DeploymentError(f"cannot find or create {name}: {refusal.str()}")
                _once_known(lambda: self._extents(absent))
            for name in {topics.checkins, topics.places, topics.queries}.intersection(needed):
                self._check(name)
        return topics

    def existing(self, *topics: str) -> list[str]:
        with self._errors():
            cluster = self._client.list_topics(timeout=TIMEOUT)
        return [name for name in topics if name in cluster.topics]

    def extents(self, *topics: str) -> dict[tuple[str, int], Extent]:
        """Each partition's extent, by (topic, partition)."""
        with self._errors(*topics):
            return self._extents(list(topics))

    def _extents(self, topics: list[str]) -> dict[tuple[str, int], Extent]:
        described = self._client.describe_topics(TopicCollection(topics), request_timeout=TIMEOUT)
        ids = {
            TopicPartition(name, partition.id): str(future.result().topic_id)
            for name, future in described.items()
            for partition in future.result().partitions
        }
        starts, ends = (
            self._client.list_offsets(
                dict.fromkeys(ids, spec),
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=TIMEOUT,
            )
            for spec in (OffsetSpec.earliest(), OffsetSpec.latest())
        )
        return {
            (at.topic, at.partition): Extent(topic_id, _offset(starts[at]), _offset(ends[at]))
            for at, topic_id in ids.items()
        }

    def _create(self, names: list[str], copies: int, plain: bool = False) -> dict[str, KafkaError]:
        """Why each topic that still does not exist was refused."""
        requests = [_new_topic(self._settings, name, copies, plain) for name in names]
        created = self._client.create_topics(requests, request_timeout=6 * TIMEOUT)
        refusals = {
            name: error.args[0]
            for name, future in created.items()
            if (error := future.exception())
            and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS
        }
        if not plain and any(refusal.code() in _BAD_SETTING for refusal in refusals.values()):
            log.warning("Kafka refused segment.ms or min.insync.replicas, so its own apply")
            return self._create(list(refusals), copies, plain=True)
        return refusals

    def _check(self, name: str) -> None:
        resource = ConfigResource(ResourceType.TOPIC, name)
        describe = partial(self._client.describe_configs, [resource], request_timeout=TIMEOUT)
        try:
            entries = _once_known(lambda: describe()[resource].result())
        except KafkaException as error:
            if error.args[0].code() not in _FORBIDDEN:
                raise
            log.info("could not check a topic's settings: no ACL allows it", extra={"topic": name})
            return
        config = {setting: entry.value for setting, entry in entries.items()}
        for setting, value in _REQUIRED.items():
            if config.get(setting, value) != value:
                raise DeploymentError(
                    f"topic {name} has {setting}={config[setting]}; set it to {value}"
                )
        if config.get("unclean.leader.election.enable") == "true":
            log.warning("unclean leader election can lose records", extra={"topic": name})

    def _note(self, error: KafkaError) -> None:
        self._faults[error.code()] = error.str()

    @contextmanager
    def _errors(self, *topics: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            self._client.poll(0)
            where = f"Kafka at {self._settings.kafka}"
            for code in _REFUSED:
                if code in self._faults:
                    # A login that has worked before may only have met a server restarting.
                    kind = UnavailableError if self._has_answered else DeploymentError
                    raise kind(f"{where} refused us: {self._faults[code]}") from None
            cause, which = error.args[0], " or ".join(topics)
            if cause.code() in _FORBIDDEN:
                raise DeploymentError(f"{where} has no ACL that lets us use {which}") from None
            if cause.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise UnavailableError(
                    f"{where} has no topic {which}; a worker creates it when it starts"
                ) from None
            raise UnavailableError(f"{where} is not available: {cause.str()}") from None
        self._client.poll(0)
        self._faults.clear()
        self._has_answered = True


def _new_topic(settings: Settings, name: str, copies: int, plain: bool) -> NewTopic:
    """A plain one has only the settings that Flaneur cannot do without, for managed services."""
    topics = Topics.of(settings)
    brief = name in (topics.queries, topics.recommendations)
    keep_ms = _HOUR_MS if brief else round(settings.topic_retention_days * 24 * _HOUR_MS)
    config = _REQUIRED | {"retention.ms": str(keep_ms)}
    if not plain:
        config["min.insync.replicas"] = str(copies // 2 + 1 if copies > 2 else 1)
        # Kafka deletes only closed segments, so they must close well within the retention.
        config["segment.ms"] = str(min(max(keep_ms // 4, 60_000), 24 * _HOUR_MS))
    return NewTopic(name, settings.partitions, copies, config=config)


def _offset(listed: Future[Any]) -> int:
    """If the broker dies during the request, librdkafka may give a placeholder and no error."""
    if (offset := listed.result().offset) < 0:
        raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE, "it gave no offset"))
    return offset


def _once_known(call: Callable[[], Result]) -> Result:
    """Brokers hear of a new topic a moment after it is created."""
    deadline = time.monotonic() + 2 * TIMEOUT
    while True:
        try:
            return call()
        except KafkaException as error:
            if error.args[0].code() not in _SETTLING or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
