"""Deployment settings. Each is a `FLANEUR_*` variable and a flag."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from flaneur.models.settings import ModelSettings
from flaneur.store.redis_url import RedisUrl

_TOKEN_URL = r"^(https://[^\s@]+|http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?/\S*)$"


class Settings(BaseSettings, ModelSettings):
    """Where the servers are, how to reach them, and the engine's own settings."""

    model_config = SettingsConfigDict(
        env_prefix="FLANEUR_",
        allow_inf_nan=False,
        enable_decoding=False,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    kafka: str = Field("127.0.0.1:9092", pattern=r"^[^\s,/@]+(, ?[^\s,/@]+)*$")
    """Kafka's bootstrap servers, as host:port separated by commas."""
    redis: str = Field("redis://127.0.0.1:6379", repr=False)
    """Redis's URL: redis://, redis+sentinel:// or redis+cluster://, with rediss for TLS."""
    namespace: str = Field("flaneur", pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")
    """Prefixes every topic, consumer group and Redis key."""

    partitions: int = Field(4, ge=1, le=1024)
    """Partitions of each new topic, and so the most workers of one role that can share it."""
    replication: int | None = Field(None, ge=1, le=32)
    """Copies of each new topic. By default 3, or as many as there are brokers if fewer."""
    topic_retention_days: float = Field(30, gt=0, le=36_500)
    """How long new check-in, place and reject topics keep records. Must outlast your backups."""

    kafka_tls: bool = False
    """Reach Kafka over TLS."""
    kafka_ca_file: FilePath | None = None
    """PEM certificates to trust for Kafka, in place of the system's."""
    kafka_cert_file: FilePath | None = None
    """A PEM client certificate for Kafka."""
    kafka_key_file: FilePath | None = None
    """The PEM key of that certificate."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = (
        "PLAIN"
    )
    """How to log in to Kafka when a user name is set."""
    kafka_username: str | None = None
    """The SASL user name, or the OAuth client id."""
    kafka_password: SecretStr | None = None
    """The SASL password, or the OAuth client secret."""
    kafka_oauth_url: str | None = Field(None, pattern=_TOKEN_URL)
    """For OAUTHBEARER, the token endpoint. It must be https:// unless it is on loopback."""
    kafka_oauth_scope: str | None = None
    """The scope to ask that endpoint for."""
    kafka_oauth_extensions: str | None = Field(None, pattern=r"^\w+=[^,]+(,\w+=[^,]+)*$")
    """SASL extensions for the broker, as name=value separated by commas."""

    redis_password: SecretStr | None = None
    """Redis's password, unless the URL holds it."""
    redis_sentinel_password: SecretStr | None = None
    """The Sentinels' own password, if they have one."""
    redis_ca_file: FilePath | None = None
    """PEM certificates to trust for Redis, besides the system's."""
    redis_cert_file: FilePath | None = None
    """A PEM client certificate for Redis."""
    redis_key_file: FilePath | None = None
    """The PEM key of that certificate."""

    http_host: str = "127.0.0.1"
    """Where a worker listens. Anything but loopback requires a token."""
    http_port: int | None = Field(None, ge=0, le=65535)
    """By default the first free port from 6066 for serve, and from 6166 for ingest."""
    http_token: SecretStr | None = None
    """The bearer token that HTTP requests must carry."""
    tile_url: str | None = None
    """A {z}/{x}/{y} tile server for the map. By default the map calls no third party."""
    tile_attribution: str = ""
    """The credit that the tile server asks for, as plain text."""

    session_timeout: float = Field(10, ge=1, le=300)
    """Seconds of silence after which Kafka gives a worker's partitions to another."""
    query_timeout: float = Field(30, gt=0, le=3600)
    """Seconds after which an unanswered query is replied to as expired."""
    stall_timeout: float = Field(120, ge=1)
    """Seconds without progress after which a worker exits."""
    journal_mb: float = Field(16, gt=0)
    """The journal is compacted at this size, or half the snapshot's if larger."""
    compact_apart_mb: float = Field(32, ge=0)
    """From this size of snapshot, ingest compacts in another process instead of pausing."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe log lines to write."""
    log_format: Literal["auto", "text", "json"] = "auto"
    """auto writes text to a terminal and JSON lines elsewhere."""

    @field_validator("redis")
    @classmethod
    def _is_redis_url(cls, url: str) -> str:
        RedisUrl.parse(url)
        return url

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("kafka_username and kafka_password must be given together")
        oauth = self.kafka_sasl_mechanism == "OAUTHBEARER"
        if oauth != bool(self.kafka_oauth_url) or (oauth and not self.kafka_username):
            raise ValueError(
                "OAuth needs kafka_sasl_mechanism=OAUTHBEARER, kafka_oauth_url, and the client's "
                "id and secret as kafka_username and kafka_password"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_tls:
            raise ValueError("Kafka certificates need kafka_tls")
        if (self.redis_ca_file or self.redis_cert_file) and not self.redis.startswith("rediss"):
            raise ValueError("Redis certificates need a rediss:// URL")
        return self

    @property
    def model(self) -> ModelSettings:
        """Just the engine's settings, as given. A namespace has its own: see config.py."""
        return ModelSettings(**self.model_dump(include=set(ModelSettings.model_fields)))

    @property
    def deployment(self) -> Self:
        """These settings without the engine's, for a process that is to use the namespace's."""
        names = self.model_fields_set - ModelSettings.model_fields.keys()
        return self.model_construct(names, **{name: getattr(self, name) for name in names})

    @property
    def redis_url(self) -> RedisUrl:
        return RedisUrl.parse(self.redis)

    @property
    def redis_address(self) -> str:
        """Where Redis is, without credentials, for messages."""
        url = self.redis_url
        return ",".join(f"{host}:{port}" for host, port in url.hosts) or urlsplit(url.first).path

    @property
    def kafka_protocol(self) -> str:
        """Kafka's name for the chosen mix of SASL and TLS."""
        transport = "SSL" if self.kafka_tls else "PLAINTEXT"
        return f"SASL_{transport}" if self.kafka_username else transport
