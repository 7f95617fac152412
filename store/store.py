"""One namespace in Redis. Importing it loads neither numpy nor numba.

Every key starts with `{namespace}:`, so a namespace lives in one hash slot.

    head               hash    format, journal position, counters, model settings (see head.py)
    cursors            hash    "topic:partition" → "topic id:next offset"
    users              hash    user id → record, which starts with an 8-byte version stamp
    archive:<user id>  string  the older visits of a user who has many
    journal            stream  one entry per commit since the snapshot
    snapshot           hash    the shared state, in compressed chunks
    previous           hash    the model kept for rollback, likewise
    tallies            hash    the sums behind `flaneur report` (see models/measuring/tallies.py)
    scenarios          hash    name → JSON
    reports            list    the latest retrain reports
    scheduled          string  when the retrain schedule was last satisfied
    asked, lease, loading, compacting, rewriting, turn, upload:<id>    each expires by itself
"""

import hashlib
import logging
import secrets
from contextlib import AbstractContextManager
from importlib.resources import files
from typing import Any, NamedTuple, Self

import orjson
from redis.exceptions import NoPermissionError, NoScriptError, ResponseError

from flaneur.models.messages.base import Receipt
from flaneur.store.connection import Connection
from flaneur.store.errors import DemotedError, DeploymentError
from flaneur.store.head import FORMAT, Cursor, Head, Partition
from flaneur.store.settings import Settings

log = logging.getLogger(__name__)

_KEPT_REPORTS = 50
_ASKED_SECONDS = 10


class Memory(NamedTuple):
    """The whole server's memory in bytes. Some services show neither. A limit of 0 is none."""

    used: int | None
    limit: int


class Store:
    """Thread-safe and blocking. Redis's errors leave it as `DeploymentError`s."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._connection = Connection(settings)
        self._scripts = {
            name: (hashlib.sha1(source.encode()).hexdigest(), source)
            for name, source in _sources().items()
        }
        # Scripts use keys that they do not declare, so none may run on a Cluster slot that is half
        # moved. With a declared key that never exists, Redis holds them off until the move ends.
        self._declared = (2, self.key("head"), self.key("absent"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def key(self, name: str) -> str:
        return f"{{{self.settings.namespace}}}:{name}"

    def run(self, script: str, *arguments: bytes | str | float) -> Any:
        """Run one of the scripts in `lua/`."""
        try:
            return self._run(script, arguments)
        except DemotedError:  # Nothing was written, and the connection has looked for the primary.
            return self._run(script, arguments)

    def _run(self, script: str, arguments: tuple[Any, ...]) -> Any:
        digest, source = self._scripts[script]
        with self.connection() as client:
            try:
                return client.evalsha(digest, *self._declared, *arguments)
            except NoScriptError:
                return client.eval(source, *self._declared, *arguments)

    def connection(self) -> AbstractContextManager[Any]:
        """A client for commands on one key at a time."""
        return self._connection.client()

    def server(self) -> AbstractContextManager[Any]:
        """A client for commands about the server that holds this namespace."""
        return self._connection.server(self.key("head"))

    def check(self) -> None:
        """Refuse a server that says it is too old, or that it would drop data to make room."""
        facts = self._info("server") | self._info("memory")
        where = f"Redis at {self.settings.redis_address}"
        if int(str(facts.get("redis_version", 7)).partition(".")[0]) < 7:
            raise DeploymentError(f"{where} is version {facts['redis_version']}; use 7 or later")
        if (policy := facts.get("maxmemory_policy")) is None:
            log.warning("%s does not show its maxmemory-policy; it must be noeviction", where)
        elif policy != "noeviction":
            raise DeploymentError(
                f"{where} has maxmemory-policy {policy}, so it would evict check-ins when full; "
                "set it to noeviction"
            )

    def _info(self, section: str) -> dict[str, Any]:
        """Empty where an ACL forbids INFO, or the service has removed it."""
        with self.server() as server:
            try:
                return server.info(section)
            except ResponseError as error:
                if isinstance(error, NoPermissionError) or "unknown command" in str(error):
                    return {}
                raise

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
        memory = self._info("memory")
        return Memory(memory.get("used_memory"), memory.get("maxmemory", 0))

    def note(self, field: str, value: float) -> None:
        """Set a field of the head that no commit depends on."""
        self.run("set", field, value)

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


def _sources() -> dict[str, str]:
    """Each script by name, with common.lua placed after its first line."""
    folder = files("flaneur.store") / "lua"
    texts = {file.name.removesuffix(".lua"): file.read_text("utf-8") for file in folder.iterdir()}
    common = texts.pop("common")
    return {name: text.replace("\n", f"\n{common}", 1) for name, text in texts.items()}
