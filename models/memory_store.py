"""What Redis holds for a namespace, kept in this process instead."""

from collections import Counter
from itertools import accumulate, filterfalse, pairwise
from typing import Any, Self

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.engine import Engine
from flaneur.models.events import upkeep
from flaneur.models.events.changes import Change, Declared, Expiry, Repair, Repaired, Work
from flaneur.models.events.draft import UnreadError
from flaneur.models.measuring.hit_rate import HitSampler
from flaneur.models.messages.scenarios import Scenario
from flaneur.models.settings import ModelSettings
from flaneur.models.snapshot import Saved
from flaneur.models.storage import codec
from flaneur.models.users import visits
from flaneur.models.users.merges import owner_of


class MemoryStore:
    """An engine with its users' records and archives. It serves one thread at a time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.records: dict[str, bytes] = {}
        self.archives: dict[str, bytearray] = {}
        self.counters: Counter[str] = Counter()
        self.tallies: Counter[str] = Counter()
        self.sampler = HitSampler()
        self.scenarios: dict[str, Scenario] = {}

    def carry_out(self, work: Work) -> None:
        """Do validated work, as an ingest worker does but with nothing to commit to."""
        self._write(work)
        shared = self.engine.shared
        if shared.repairs_done < shared.repairs_asked:
            behind = upkeep.needing_repair(shared, list(self.records), list(self.records.values()))
            self._write(Repair(behind))
            self._write(Repaired(shared.repairs_asked))

    def record(self, user_id: str | None) -> bytes | None:
        """The record that holds an id's events, which is another's if the id was merged."""
        record = self.records.get(user_id or "")
        return self.records[owner_id] if (owner_id := owner_of(record)) else record

    def history(self, user_id: str) -> list[dict[str, Any]] | None:
        user_id = owner_of(self.records.get(user_id)) or user_id
        archive = bytes(self.archives.get(user_id, b""))
        return self.engine.history(user_id, self.records.get(user_id), archive)

    def _write(self, work: Work) -> None:
        records = dict(zip(work.user_ids, map(self.records.get, work.user_ids), strict=True))
        archives: dict[str, bytes] = {}
        while True:
            try:
                change = self.engine.plan(work, records, archives, 0)
                self.sampler.sample(self.engine, work, records, archives, change)
            except UnreadError as unread:
                records |= {user_id: self.records.get(user_id) for user_id in unread.user_ids}
                archives |= {user_id: bytes(self.archives[user_id]) for user_id in unread.archives}
                continue
            self._commit(change)
            if not isinstance(change.entry, Declared):
                return

    def _commit(self, change: Change) -> None:
        self.records |= change.records
        for user_id in filterfalse(change.records.get, change.records):
            del self.records[user_id]
        for user_id in change.rewritten:
            self.archives.pop(user_id, None)
        for user_id, more in (*change.rewritten.items(), *change.appended.items()):
            if more:
                self.archives.setdefault(user_id, bytearray()).extend(more)
        self.counters.update(change.counters)
        self.tallies.update(change.tallies)
        if change.entry:
            self.engine.apply(change.entry)

    def expire(self, now: float) -> None:
        """Remove the events that are past the retention period."""
        user_ids = list(self.records)
        if expired := self.engine.expired(list(self.records.values()), now):
            self.carry_out(Expiry([user_ids[i] for i in expired], self.engine.horizon(now)))

    def visits(self) -> Array:
        """Every user's visits, for a retrain."""
        archives = [bytes(self.archives.get(user_id, b"")) for user_id in self.records]
        return visits.collect(list(self.records.values()), archives)

    def encode(self) -> bytes:
        """Everything, with the snapshot, records and archives in the bytes that Redis holds."""
        engine = self.engine
        return codec.encode(
            {
                "settings": engine.shared.settings.model_dump(mode="json"),
                "erasure_key": engine.erasure_key.hex(),
                "counters": dict(self.counters),
                "tallies": dict(self.tallies),
                "scenarios": {name: each.model_dump() for name, each in self.scenarios.items()},
                "snapshot": np.frombuffer(codec.encode(engine.save()), np.uint8),
                **_joined("records", self.records),
                **_joined("archives", self.archives),
            }
        )

    @classmethod
    def decode(cls, data: bytes) -> Self:
        saved = codec.decode(data)
        settings = ModelSettings.model_validate(saved["settings"])
        snapshot = codec.decode(saved["snapshot"].tobytes())
        store = cls(Engine.load(snapshot, settings, bytes.fromhex(saved["erasure_key"])))
        store.records = _parted("records", saved)
        store.archives = {u: bytearray(each) for u, each in _parted("archives", saved).items()}
        store.counters.update(saved["counters"])
        store.tallies.update(saved["tallies"])
        store.scenarios = {name: Scenario(**each) for name, each in saved["scenarios"].items()}
        return store


def _joined(name: str, values: dict[str, bytes] | dict[str, bytearray]) -> Saved:
    return {
        name: np.frombuffer(b"".join(values.values()), np.uint8),
        f"{name}.user_ids": list(values),
        f"{name}.starts": np.array([0, *accumulate(map(len, values.values()))], np.int64),
    }


def _parted(name: str, saved: Saved) -> dict[str, bytes]:
    data, spans = saved[name].tobytes(), pairwise(saved[f"{name}.starts"].tolist())
    return {u: data[a:b] for u, (a, b) in zip(saved[f"{name}.user_ids"], spans, strict=True)}
