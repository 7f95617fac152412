"""A copy of the engine: the snapshot, plus the journal's entries in order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from typing import Any, NamedTuple, Self

from flaneur.models import inspection
from flaneur.models.engine import Engine
from flaneur.models.events.changes import Entry
from flaneur.models.storage import codec
from flaneur.models.users.merges import owner_of
from flaneur.store import config, snapshots
from flaneur.store.errors import DeploymentError, DivergedError
from flaneur.store.head import Head
from flaneur.store.lease import Lease
from flaneur.store.store import Store

_PAGE_USERS = 500


class Reading(NamedTuple):
    """Some users, exactly as they were at the replica's position."""

    user_ids: Sequence[str]
    records: list[bytes | None]
    archives: dict[str, bytes]
    turn: str | None
    """The writer that others are waiting for, if there is one."""


class Page(NamedTuple):
    """Some of all users, exactly as they were at the replica's position."""

    user_ids: list[str]
    records: list[bytes]
    archives: list[bytes | None]
    cursor: int
    """Where the next page starts, or 0 after the last."""


class Replica:
    """Use it from one thread at a time. A read raises `DivergedError` when it must be reloaded."""

    engine: Engine
    position: str
    lineage: str
    written: int
    superseded: bool
    """Whether a retrain, a rollback or new settings replaced this engine. It can still answer."""

    def __init__(self, store: Store, load: bool = True) -> None:
        """Without `load`, call `reload` before anything else."""
        self.store = store
        self.on_entry: Callable[[Entry], None] | None = None
        self._chosen: config.Chosen | None = None
        if load:
            self.reload()

    def reload(self, prepare: Callable[[Self], None] = lambda _: None) -> None:
        """Start again from the stored snapshot, prepare the engine, and catch up."""
        with ExitStack() as stack:
            failed_at = None
            while True:
                head = self._open()
                # A newer snapshot, or a restore, can overtake the one being loaded.
                with suppress(DivergedError):
                    self.engine = self._load(head)
                    self.position, self.lineage = head.base, head.lineage
                    self.read()
                    prepare(self)
                    self.read()
                    return
                if failed_at == (head.snapshot, head.base):
                    raise DeploymentError(
                        f"the snapshot or journal of namespace {self.store.settings.namespace} "
                        "is missing from Redis; restore a backup"
                    )
                failed_at = head.snapshot, head.base
                # Stops the trimming, unless another slow reader already has.
                with suppress(DeploymentError):
                    stack.enter_context(Lease(self.store, "loading"))

    def read(self, user_ids: Sequence[str] = (), archives: bool = False) -> Reading:
        """As `read_own`, with the id that each was merged into, if any, read in its place."""
        while True:
            reading = self.read_own(user_ids, user_ids if archives else ())
            if not any(owners := list(map(owner_of, reading.records))):
                return reading
            user_ids = [owner or user_id for owner, user_id in zip(owners, user_ids, strict=True)]

    def read_own(self, user_ids: Sequence[str], archives_of: Sequence[str]) -> Reading:
        """Catch up with the journal and read users, in one round trip unless far behind."""
        records, archives, turn = self._follow("read", len(archives_of), *archives_of, *user_ids)
        found = dict(zip(archives_of, archives, strict=True))
        return Reading(user_ids, records, found, turn and turn.decode())

    def describe_user(self, user_id: str) -> dict[str, Any] | None:
        [record] = self.read([user_id]).records
        return self.engine.describe_user(record) if record else None

    def history(self, user_id: str) -> list[dict[str, Any]] | None:
        """All of a user's events that stand, as messages, or None if there are none."""
        [owner_id], [record], archives, _ = self.read([user_id], archives=True)
        return self.engine.history(owner_id, record, archives[owner_id])

    def page(self, cursor: int) -> Page:
        """Catch up with the journal and read the next users. Redis may repeat a user."""
        cursor, pairs, archives = self._follow("scan", cursor, _PAGE_USERS)
        user_ids = [user_id.decode() for user_id in pairs[::2]]
        return Page(user_ids, pairs[1::2], archives, int(cursor))

    def scan(self, reload: bool = False) -> Iterator[Page]:
        """Every user once. With `reload`, a reader too slow for the journal carries on."""
        seen: set[str] = set()
        cursor = 0
        while True:
            try:
                page = self.page(cursor)
            except DivergedError:
                if not reload:
                    raise
                self.reload()
                continue
            new = [i for i, user_id in enumerate(page.user_ids) if user_id not in seen]
            seen.update(page.user_ids)
            yield Page(
                [page.user_ids[i] for i in new],
                [page.records[i] for i in new],
                [page.archives[i] for i in new],
                page.cursor,
            )
            if not (cursor := page.cursor):
                return

    def snapshot(self) -> snapshots.Snapshot:
        """Catch up with the journal and copy the engine."""
        self.read()
        data = codec.encode(self.engine.save())
        return snapshots.Snapshot(data, self.position, self.lineage, self.written)

    def note_places(self) -> None:
        """Store the figures about places for `flaneur status`, which loads no engine."""
        figures: Any = inspection.place_figures(self.engine.shared).items()
        self.store.run("note", self.position, self.lineage, *chain.from_iterable(figures))

    def _open(self) -> Head:
        """The head. A Redis that has been emptied gets its model settings back."""
        head = self.store.open()
        if head.settings is not None:
            self._chosen = config.chosen(head)
        elif self._chosen is not None:
            config.initialise(self.store, self._chosen)
            head = self.store.open()
        return head

    def _load(self, head: Head) -> Engine:
        key, settings = bytes.fromhex(head.erasure_key), config.model_settings(self.store, head)
        if head.snapshot is None:
            return Engine(settings, key)
        saved = codec.decode(snapshots.download(self.store, "snapshot", head.snapshot))
        return Engine.load(saved, settings, key)

    def _follow(self, script: str, *arguments: str | int) -> Any:
        while True:
            reply = self.store.run(script, self.position, *arguments)
            if reply is None:
                raise DivergedError
            bodies, position, lineage, written, found = reply
            for body in filter(None, bodies):
                entry = codec.decode_entry(body)
                self.engine.apply(entry)
                if self.on_entry:
                    self.on_entry(entry)
            self.position = position.decode()
            self.written = int(written)
            self.superseded = lineage.decode() != self.lineage
            if found:
                return found
