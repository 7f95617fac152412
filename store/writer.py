"""Turns work into commits, planning again whenever another writer got there first."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from flaneur.models import codec
from flaneur.models.events.changes import Change, Declared, Removed, Work
from flaneur.store.head import FORMAT, Cursor, Partition
from flaneur.store.replica import Reading, Replica

_TURN_MS = 5000
_NO_USER = bytes(8)
# Replaying an entry has a fixed cost, so small ones count for more than their size towards a fold.
_LEAST_WEIGHT = 2048
# Trimming only flags entries that share a node of the stream with later ones, and their bytes stay
# in memory and in backups. An erasure is padded to fill its node, so all before it really goes.
_STREAM_NODE_BYTES = 4096


class Move(NamedTuple):
    """A partition's cursor as it must still be, and as the commit leaves it."""

    partition: Partition
    old: Cursor | None
    new: Cursor


class FencedError(Exception):
    """A cursor was not where the commit expected, so its records are not the next ones."""


class Writer:
    """The only code that changes users, the journal and the cursors."""

    def __init__(self, replica: Replica, on_conflict: Callable[[], None] = lambda: None) -> None:
        self.replica = replica
        self._on_conflict = on_conflict
        self._name = secrets.token_hex(8)

    def write(
        self,
        work: Work | None,
        moves: Sequence[Move] = (),
        counters: Mapping[str, int] | None = None,
    ) -> None:
        """Make the work, the moves and the counts take effect together, or not at all.

        1. Catch up with the journal and read the work's users.
        2. Give new places their numbers, through the journal, so that all workers agree.
        3. Plan the change. This alters nothing.
        4. Commit it with `commit.lua`. If what was read has changed, go back to 1.
        5. Apply its entry to this engine, in journal order like everyone else's.

        Raises `FencedError` if a cursor has moved, which is what makes redelivery harmless.
        """
        replica = self.replica
        claim = False
        while True:
            reading = self._read(work)
            change = Change()
            if work is not None:
                declared = replica.engine.declare(work)
                if declared and not self._declare(declared, reading, claim):
                    claim = True
                    continue
                stamp = secrets.randbits(64) | 1
                change = replica.engine.plan(work, reading.records, reading.archives, stamp)
            if self._commit(change, reading, moves, counters or {}, claim):
                return
            self._on_conflict()
            claim = True

    def _read(self, work: Work | None) -> Reading:
        replica = self.replica
        archives_of: list[str] = []
        while True:
            reading = replica.read(work.user_ids if work else (), archives_of)
            if replica.superseded:
                replica.reload()
            elif reading.turn not in (None, self._name):
                while replica.read().turn not in (None, self._name):
                    time.sleep(0.002)
            elif work is None:
                return reading
            else:
                archives_of = replica.engine.archives_needed(work, reading.records)
                if reading.archives.keys() >= set(archives_of):
                    return reading

    def _declare(self, declared: Declared, reading: Reading, claim: bool) -> bool:
        """Whether the places now have numbers with no other commit since the reading."""
        before = self.replica.position
        self._commit(Change(declared), reading._replace(user_ids=(), records=[]), (), {}, claim)
        return self.replica.position != before

    def _commit(
        self,
        change: Change,
        reading: Reading,
        moves: Sequence[Move],
        counters: Mapping[str, int],
        claim: bool,
    ) -> bool:
        replica, entry = self.replica, change.entry
        # A commit with no entry still takes a position, so that a restore cannot undo it unseen.
        body = codec.encode_entry(entry) if entry else b""
        totals = Counter(counters)
        totals.update(change.counters, written=max(len(body), _LEAST_WEIGHT))
        marks = []
        if isinstance(entry, Removed):
            marks.append("barrier")
            if entry.markers:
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
            "moves": [(f"{t}:{p}", str(old or ""), str(new)) for (t, p), old, new in moves],
            "marks": marks,
            "counters": {name: str(amount) for name, amount in totals.items() if amount},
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
