"""What Redis holds for a namespace, kept in this process instead."""

from collections import Counter
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from flaneur.models import codec
from flaneur.models.compute.jit import Array
from flaneur.models.engine import Engine
from flaneur.models.events.changes import CheckIns, Expiry, Work
from flaneur.models.settings import ModelSettings
from flaneur.models.snapshot import Saved
from flaneur.models.users import visits


class MemoryStore:
    """An engine with its users' records and archives. It serves one thread at a time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.records: dict[str, bytes] = {}
        self.archives: dict[str, bytearray] = {}
        self.counters: Counter[str] = Counter()

    def carry_out(self, work: Work) -> None:
        """Do validated work, as an ingest worker does but with nothing to commit to."""
        engine = self.engine
        if declared := engine.declare(work):
            engine.apply(declared)
        records = list(map(self.records.get, work.user_ids))
        archives = {u: bytes(self.archives[u]) for u in engine.archives_needed(work, records)}
        change = engine.plan(work, records, archives, 0)
        self.records |= change.records
        if not isinstance(work, CheckIns):
            for user_id, record in change.records.items():
                if not record:
                    del self.records[user_id]
        for user_id in change.rewritten:
            self.archives.pop(user_id, None)
        for user_id, more in (change.appended | change.rewritten).items():
            if more:
                self.archives.setdefault(user_id, bytearray()).extend(more)
        self.counters.update(change.counters)
        if change.entry:
            engine.apply(change.entry)

    def expire(self, now: float) -> None:
        """Remove the visits that are past the retention period."""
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
