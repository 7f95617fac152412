"""The connection to one namespace in Redis. Importing it loads neither numpy nor numba.

Every key starts with `{namespace}:`, so a namespace lives in one hash slot.

    head               hash    format, journal position, counters, model version (see head.py)
    cursors            hash    "topic:partition" → "topic id:next offset"
    users              hash    user id → record, which starts with an 8-byte version stamp
    archive:<user id>  string  the older visits of a user who has many
    journal            stream  one entry per commit since the snapshot
    snapshot           hash    the shared state, in compressed chunks
    previous           hash    the generation kept for rollback, likewise
    reports            list    the latest retrain reports
    scheduled          string  when the retrain schedule was last satisfied
    asked, lease, folding, turn, upload:<id>    short-lived; each expires by itself
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any, NamedTuple, Self

import hiredis
import orjson
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from flaneur.models.messages.base import Receipt
from flaneur.store.errors import DeploymentError, UnavailableError
from flaneur.store.head import FORMAT, Cursor, Head, Partition
from flaneur.store.settings import Settings

_KEPT_REPORTS = 50
_ASKED_SECONDS = 10
_PASSING_FAULTS = ("BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN")


class Memory(NamedTuple):
    """The whole server's memory in bytes. A limit of 0 is none."""

    used: int
    limit: int


class Store:
    """Thread-safe and blocking. Redis's errors leave it as `DeploymentError`s."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        try:
            self._redis = _connect(settings)
        except (TypeError, ValueError) as error:
            raise DeploymentError(f"Redis's URL has a bad option: {error}") from None
        self._scripts = {
            name: self._redis.register_script(source) for name, source in _sources().items()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._redis.close()

    def key(self, name: str) -> str:
        return f"{{{self.settings.namespace}}}:{name}"

    def run(self, script: str, *arguments: bytes | str | float) -> Any:
        """Run one of the scripts in `lua/`."""
        with self.connection():
            return self._scripts[script]([self.key("head")], arguments)

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """The Redis client, with its errors sorted into those that may pass and the rest."""
        try:
            yield self._redis
        except redis.RedisError as error:
            raise _explain(error, f"Redis at {self.settings.redis_address}") from None

    def check(self) -> None:
        """Refuse a server that is too old, or that would drop data to make room."""
        with self.connection() as client:
            server, memory = client.info("server"), client.info("memory")
        where = f"Redis at {self.settings.redis_address}"
        if int(str(server["redis_version"]).partition(".")[0]) < 7:
            raise DeploymentError(f"{where} is version {server['redis_version']}; use 7 or later")
        if (policy := memory["maxmemory_policy"]) != "noeviction":
            raise DeploymentError(
                f"{where} has maxmemory-policy {policy}, so it would evict check-ins when full; "
                "set it to noeviction"
            )

    def head(self) -> Head:
        with self.connection() as client:
            fields = client.hgetall(self.key("head"))
        if (found := int(fields.get(b"format", FORMAT))) > FORMAT:
            raise DeploymentError(
                f"namespace {self.settings.namespace} is stored in format {found}, "
                f"and this release reads format {FORMAT}"
            )
        return Head.model_validate({name.decode(): value for name, value in fields.items()})

    def open(self) -> Head:
        """The head, after starting the namespace if it is new."""
        while not (head := self.head()).erasure_key:
            self.run("create", FORMAT, secrets.token_hex(16), f"0-{secrets.randbits(63)}")
        return head

    def require(self) -> Head:
        """The head of a namespace that must exist, for a command that must not start one."""
        if not (head := self.head()).erasure_key:
            raise DeploymentError(f"Redis holds no namespace called {self.settings.namespace}")
        return head

    def cursors(self) -> dict[Partition, Cursor]:
        with self.connection() as client:
            fields = client.hgetall(self.key("cursors"))
        cursors = {}
        for name, cursor in fields.items():
            topic, _, partition = name.decode().partition(":")
            cursors[topic, int(partition)] = Cursor.parse(cursor.decode())
        return cursors

    def applied(self) -> dict[int, int]:
        """For each partition of the check-ins topic, the first offset not yet applied."""
        checkins = f"{self.settings.namespace}.checkins"
        return {at[1]: cursor.offset for at, cursor in self.cursors().items() if at[0] == checkins}

    def has_applied(self, receipt: Receipt) -> bool:
        return receipt.offset < self.applied().get(receipt.partition, 0)

    def has_user(self, user_id: str) -> bool:
        with self.connection() as client:
            return bool(client.hexists(self.key("users"), user_id))

    def sample_users(self, count: int) -> list[str]:
        with self.connection() as client:
            return [user_id.decode() for user_id in client.hrandfield(self.key("users"), count)]

    def memory(self) -> Memory:
        with self.connection() as client:
            memory = client.info("memory")
        return Memory(memory["used_memory"], memory["maxmemory"])

    def add_report(self, report: dict[str, Any]) -> None:
        with self.connection() as client:
            client.lpush(self.key("reports"), orjson.dumps(report))
            client.ltrim(self.key("reports"), 0, _KEPT_REPORTS - 1)

    def reports(self) -> list[dict[str, Any]]:
        """The latest retrain reports, newest first."""
        with self.connection() as client:
            return [orjson.loads(report) for report in client.lrange(self.key("reports"), 0, -1)]

    def note_queries(self) -> None:
        with self.connection() as client:
            client.set(self.key("asked"), 1, ex=_ASKED_SECONDS)

    def has_queries(self) -> bool:
        """Whether any worker has answered a query lately."""
        with self.connection() as client:
            return bool(client.exists(self.key("asked")))

    def scheduled(self) -> float | None:
        """When the retrain schedule was last satisfied, in epoch seconds."""
        with self.connection() as client:
            when = client.get(self.key("scheduled"))
        return None if when is None else float(when)

    def set_scheduled(self, when: float) -> None:
        with self.connection() as client:
            client.set(self.key("scheduled"), when)


class _Packer:
    """As redis-py's, less a pass in Python over each of a commit's thousands of arguments."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


def _connect(settings: Settings) -> redis.Redis:
    secure = {
        "password": settings.redis_password and settings.redis_password.get_secret_value(),
        "ssl_ca_certs": settings.redis_ca_file,
        "ssl_certfile": settings.redis_cert_file,
        "ssl_keyfile": settings.redis_key_file,
    }
    client = redis.Redis.from_url(
        settings.redis,
        protocol=2,
        command_packer=_Packer(),
        socket_connect_timeout=3,
        socket_timeout=8,
        # One more try replaces a connection that a restart of Redis has closed.
        retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        **{name: str(value) for name, value in secure.items() if value},
    )
    # An unknown option would otherwise show only at the first command.
    client.connection_pool.connection_class(**client.connection_pool.connection_kwargs)
    return client


def _sources() -> dict[str, str]:
    """Each script by name, with common.lua placed after its first line."""
    folder = files("flaneur.store") / "lua"
    texts = {file.name.removesuffix(".lua"): file.read_text("utf-8") for file in folder.iterdir()}
    common = texts.pop("common")
    return {name: text.replace("\n", f"\n{common}", 1) for name, text in texts.items()}


def _explain(error: redis.RedisError, where: str) -> DeploymentError:
    if isinstance(error, redis.AuthenticationError):
        return DeploymentError(f"{where} refused the password, or needs one")
    if isinstance(error, redis.OutOfMemoryError):
        return UnavailableError(f"{where} is full; raise its maxmemory")
    passing = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)
    if isinstance(error, passing) or str(error).startswith(_PASSING_FAULTS):
        return UnavailableError(f"{where} is not available: {error}")
    return DeploymentError(f"{where} refused a command: {error}")
