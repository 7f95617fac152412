"""Turns work into commits, planning again whenever another writer got there first."""

import secrets
import time
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from flaneur.models.events.changes import Change, Declared, Removed, Repair, Repaired, Work, parts
from flaneur.models.events.draft import UnreadError
from flaneur.models.events.planning import may_ask_for_repair
from flaneur.models.events.upkeep import needing_repair
from flaneur.models.measuring.hit_rate import HitSampler
from flaneur.models.shared_state import SharedState
from flaneur.models.storage import codec
from flaneur.store.head import FORMAT, Cursor, Partition
from flaneur.store.replica import Reading, Replica

_TURN_MS = 5000
_REPAIR_SECONDS = 1.0
_NO_USER = bytes(8)
# Replaying an entry has a fixed cost, so a small one counts for more than its size in the journal.
_LEAST_WEIGHT = 2048
# Trimming only flags entries that share a node of the stream with later ones, and their bytes stay
# in memory and in backups. An erasure is padded to fill its node, so all before it really goes.
_STREAM_NODE_BYTES = 4096


class Move(NamedTuple):
    """A partition's cursor as it must still be, and as the commit leaves it."""

    partition: Partition
    old: Cursor | None
    new: Cursor


_Moves = Sequence[tuple[Partition, Cursor | None, Cursor | None]]


class _Pass(NamedTuple):
    """A repair under way. A reload may follow a restore, so the pass then starts again."""

    loaded: weakref.ref[SharedState]
    asked: int
    cursor: int


class FencedError(Exception):
    """A cursor was not where the commit expected, so its records are not the next ones."""


class Writer:
    """The only code that changes users, the journal and the cursors."""

    def __init__(
        self,
        replica: Replica,
        on_conflict: Callable[[], None] = lambda: None,
        sampler: HitSampler | None = None,
    ) -> None:
        self.replica = replica
        self._on_conflict = on_conflict
        self._sampler = sampler
        self._name = secrets.token_hex(8)
        self._pass: _Pass | None = None

    def write(
        self,
        work: Work | None,
        moves: Sequence[Move] = (),
        counters: Mapping[str, int] | None = None,
        tallies: Mapping[str, int] | None = None,
    ) -> None:
        """Make the work, the moves and the counts take effect together, or not at all.

        1. Catch up with the journal and read the work's users.
        2. Plan the change. This alters nothing. It may need more users, or their archives.
        3. Give any new places their numbers, through the journal, so that all workers agree.
        4. Commit it with `commit.lua`. If what was read has changed, go back to 1.
        5. Apply its entry to this engine, in journal order like everyone else's.

        Raises `FencedError` if a cursor has moved, which is what makes redelivery harmless.
        """
        if work and may_ask_for_repair(self.replica.engine.shared, work):
            # The cursors wait, so that whoever waits on them sees the repair unless it is long.
            self._write(work, [(at, old, old) for at, old, _ in moves], {})
            self.repair()
            work = None
        self._write(work, moves, counters or {}, tallies)

    def repair(self) -> None:
        """Spend a little time on the pass over all users that a `same_as` or a marker asks for."""
        replica, deadline = self.replica, time.monotonic() + _REPAIR_SECONDS
        while time.monotonic() < deadline:
            shared = replica.engine.shared
            if shared.repairs_done >= shared.repairs_asked:
                self._pass = None
                return
            if not self._pass or self._pass.loaded() is not shared:
                self._pass = _Pass(weakref.ref(shared), shared.repairs_asked, 0)
            page = replica.page(self._pass.cursor)
            if behind := needing_repair(shared, page.user_ids, page.records):
                self._write(Repair(behind), (), {})
            if not page.cursor and replica.engine.shared is shared:
                self._write(Repaired(self._pass.asked), (), {})
            self._pass = self._pass._replace(cursor=page.cursor) if page.cursor else None

    def _write(
        self,
        work: Work | None,
        moves: _Moves,
        counters: Mapping[str, int],
        tallies: Mapping[str, int] | None = None,
    ) -> None:
        claim = False
        user_ids, archives_of = list(work.user_ids if work else ()), set[str]()
        while True:
            reading = self._read(user_ids, list(archives_of))
            try:
                change = self._plan(work, reading, claim) if work else Change()
            except UnreadError as unread:
                user_ids += unread.user_ids
                archives_of |= unread.archives
                continue
            if change:
                change.tallies.update(tallies or {})
                if self._commit(change, reading, moves, counters, claim):
                    return
            self._on_conflict()
            claim = True

    def _read(self, user_ids: list[str], archives_of: list[str]) -> Reading:
        replica = self.replica
        while True:
            reading = replica.read_own(user_ids, archives_of)
            if replica.superseded:
                replica.reload()
            elif reading.turn not in (None, self._name):
                while replica.read().turn not in (None, self._name):
                    time.sleep(0.002)
            else:
                return reading

    def _plan(self, work: Work, reading: Reading, claim: bool) -> Change | None:
        """The change, or None if another commit came while its new places were being numbered."""
        replica, stamp = self.replica, secrets.randbits(64) | 1
        records = dict(zip(reading.user_ids, reading.records, strict=True))
        while True:
            change = replica.engine.plan(work, records, reading.archives, stamp)
            if not isinstance(change.entry, Declared):
                if self._sampler:
                    self._sampler.sample(replica.engine, work, records, reading.archives, change)
                return change
            before = replica.position
            self._commit(change, reading._replace(user_ids=(), records=[]), (), {}, claim)
            if replica.position == before:
                return None

    def _commit(
        self,
        change: Change,
        reading: Reading,
        moves: _Moves,
        counters: Mapping[str, int],
        claim: bool,
    ) -> bool:
        replica, entry = self.replica, change.entry
        # A commit with no entry still takes a position, so that a restore cannot undo it unseen.
        body = codec.encode_entry(entry) if entry else b""
        totals = Counter(counters)
        totals.update(change.counters, written=max(len(body), _LEAST_WEIGHT))
        marks = ["barrier"] if change.barrier else []
        if any(isinstance(part, Removed) and part.markers for part in parts(entry)):
            marks.append("erasure")
            body = body.ljust(_STREAM_NODE_BYTES)
        runs: list[Sequence[str | bytes]] = [
            reading.user_ids,
            [part for pair in change.records.items() if pair[1] for part in pair],
            [user_id for user_id, record in change.records.items() if not record],
            list(chain.from_iterable(change.appended.items())),
            list(chain.from_iterable(change.rewritten.items())),
        ]
        terms = {
            "format": FORMAT,
            "position": replica.position,
            "lineage": replica.lineage,
            "token": str(secrets.randbits(63)),
            "writer": self._name,
            "claim_ms": _TURN_MS if claim else 0,
            "ends_turn": not isinstance(entry, Declared),
            "moves": [(f"{t}:{p}", str(old or ""), str(new or "")) for (t, p), old, new in moves],
            "marks": marks,
            "counters": {name: str(amount) for name, amount in totals.items() if amount},
            "tallies": {name: str(amount) for name, amount in change.tallies.items() if amount},
            "runs": [len(run) for run in runs],
        }
        stamps = b"".join([record[:8] if record else _NO_USER for record in reading.records])
        outcome, *positions = replica.store.run(
            "commit", orjson.dumps(terms), body, stamps, *chain.from_iterable(runs)
        )
        if outcome == b"fenced":
            raise FencedError
        if outcome == b"stale":
            return False
        position, before = (position.decode() for position in positions)
        # With other entries in between, the next read applies them and this one in order.
        if before == replica.position:
            if entry:
                replica.engine.apply(entry)
            replica.position = position
        return True
