"""How Redis is reached: at one address, through Sentinel, or as a Cluster."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hiredis
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry

from flaneur.store.errors import DemotedError, DeploymentError, UnavailableError
from flaneur.store.settings import Settings

_DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.TryAgainError,
)
_PASSING_CODES = ("BUSY", "NOREPLICAS", "UNBLOCKED")
_SENTINEL_SECONDS = 1.0


class Connection:
    """Thread-safe and blocking. It connects at the first command."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._url = settings.redis_url
        self._lock = threading.Lock()
        self._client: Any = None
        self._redirected = False
        try:
            self._options = _options(settings)
            # An unknown option would otherwise show only at the first command.
            redis.ConnectionPool(**self._options).make_connection()
        except (TypeError, ValueError) as error:
            raise DeploymentError(f"Redis's URL has a bad option: {error}") from None

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A client for commands on keys. Its errors leave as `DeploymentError`s."""
        try:
            with self._lock:
                if self._client is None:
                    self._client = self._connect()
            yield self._client
        except (redis.RedisError, exceptions.RedisClusterException) as error:
            lost = self._redirected and isinstance(error, _PASSING)
            if not self._url.topology and (lost or isinstance(error, _DEMOTED)):
                self._find_primary()
            raise _explain(error, f"Redis at {self._settings.redis_address}") from None

    @contextmanager
    def server(self, key: str) -> Iterator[Any]:
        """A client for commands about the one server that holds a key."""
        with self.client() as client:
            if self._url.topology == "cluster":
                yield client.get_redis_connection(client.get_node_from_key(key))
            else:
                yield client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _connect(self) -> Any:
        if not self._url.topology:
            return self._direct()
        options = self._options.copy()
        options["ssl"] = bool(options.pop("connection_class", None))
        del options["host"], options["port"]
        if self._url.topology == "cluster":
            nodes = [ClusterNode(*host) for host in self._url.hosts]
            return redis.RedisCluster(startup_nodes=nodes, require_full_coverage=False, **options)
        password = self._settings.redis_sentinel_password
        asking = {name: value for name, value in options.items() if name.startswith("ssl")} | {
            "protocol": 2,
            "password": password and password.get_secret_value(),
            "socket_connect_timeout": _SENTINEL_SECONDS,
            "socket_timeout": _SENTINEL_SECONDS,
        }
        sentinels = redis.Sentinel(self._url.hosts, sentinel_kwargs=asking, **options)
        return sentinels.master_for(self._url.service)

    def _direct(self, **address: Any) -> Any:
        return redis.Redis.from_pool(redis.ConnectionPool(**self._options | address))

    def _find_primary(self) -> None:
        """After a failover the URL's name may lead somewhere new, or to a replica that knows."""
        self._client.connection_pool.disconnect(inuse_connections=False)
        with suppress(redis.RedisError), self._direct() as named:
            role, *primary = named.role()
            self._redirected = role == b"slave" and "host" in self._options
            address = {"host": primary[0].decode(), "port": primary[1]} if self._redirected else {}
            self._client = self._direct(**address)


class _Packer:
    """As redis-py's, less a pass in Python over each of a commit's thousands of arguments."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


def _options(settings: Settings) -> dict[str, Any]:
    secure = {
        "password": settings.redis_password and settings.redis_password.get_secret_value(),
        "ssl_ca_certs": settings.redis_ca_file,
        "ssl_certfile": settings.redis_cert_file,
        "ssl_keyfile": settings.redis_key_file,
    }
    return {
        "protocol": 2,
        "command_packer": _Packer(),
        "socket_connect_timeout": 3,
        "socket_timeout": 8,
        # One more try replaces a connection that a restart of Redis has closed.
        "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        **{name: str(value) for name, value in secure.items() if value},
        **parse_url(settings.redis_url.first),
    }


def _explain(error: BaseException, where: str) -> DeploymentError:
    """Sort errors into those that may pass and the rest."""
    code = getattr(error, "status_code", None)
    if any(isinstance(each, redis.AuthenticationError) for each in (error, error.__cause__)):
        return DeploymentError(f"{where} refused the password, or needs one")
    if isinstance(error, redis.OutOfMemoryError):
        return UnavailableError(f"{where} is full; raise its maxmemory")
    if code == "MISCONF":
        return UnavailableError(f"{where} cannot write to its disk, which may be full: {error}")
    if isinstance(error, _DEMOTED):
        return DemotedError(f"{where} is a replica, and not the primary: {error}")
    if isinstance(error, _PASSING) or code in _PASSING_CODES:
        return UnavailableError(f"{where} is not available: {error}")
    if isinstance(error, exceptions.AskError):
        return DeploymentError(f"{where} is a Cluster; start its URL with redis+cluster://")
    return DeploymentError(f"{where} refused a command: {error}")
