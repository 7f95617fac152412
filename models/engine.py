"""The one engine behind the workers, the retrain, the evaluator and `Recommender`.

It holds what all users share, and is handed each user's record when it needs it. To learn:

1. `declare` the work's new places, and `apply` that entry;
2. `plan` the work against its users' records, and the archives that `archives_needed` names;
3. keep the change's records, and `apply` its entry.

An engine serves one thread at a time, except that its two answerers may work side by side.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from flaneur.models import clock, describing, gazetteer, planning, saving
from flaneur.models import history as h
from flaneur.models.answering import Answerer
from flaneur.models.changes import (
    Change,
    CheckIns,
    Declared,
    Edited,
    Edits,
    Entry,
    Erasures,
    Expiry,
    Work,
)
from flaneur.models.describing import Plain
from flaneur.models.intake import read_checkins
from flaneur.models.messages import Query, Recommendation
from flaneur.models.planning import Stored
from flaneur.models.saving import Saved
from flaneur.models.settings import ModelSettings
from flaneur.models.state import DAY
from flaneur.models.visits import header_word
from flaneur.models.world import Generation, World


class Engine:
    """Copies that load the same snapshot and apply the same entries give the same answers."""

    def __init__(self, settings: ModelSettings, erasure_key: bytes) -> None:
        self.world = World(settings, erasure_key)
        self.answerer, self.second_answerer = Answerer(self.world), Answerer(self.world)
        self.erasure_key = erasure_key

    @classmethod
    def load(cls, saved: Saved, settings: ModelSettings, erasure_key: bytes) -> Self:
        engine = cls(settings, erasure_key)
        saving.load_world(engine.world, saved)
        return engine

    def save(self) -> Saved:
        """The shared state. Some arrays are live views, so encode them before the next `apply`."""
        return saving.save_world(self.world)

    def save_generation(self) -> Saved:
        return saving.save_generation(self.world)

    def adopt(self, generation: Saved) -> None:
        """Go back to saved factors and weights, keeping every check-in."""
        saving.adopt_generation(self.world, generation)

    @property
    def generation(self) -> Generation:
        return self.world.generation

    @property
    def place_count(self) -> int:
        return len(self.world.places.facts.numbers) - len(self.world.unused)

    def declare(self, work: Work) -> Declared | None:
        """The entry that numbers the work's new places, if it has any."""
        unknown = self.world.places.facts.unknown
        new = []
        if isinstance(work, Edits):
            new = unknown(place.poi_id for place in work.places)
        elif isinstance(work, CheckIns) and (new := unknown(work.poi_id)):
            admitted, _ = planning.admit(self.world, work)
            new = new if admitted is work else unknown(admitted.poi_id)
        return Declared(new) if new else None

    def archives_needed(self, work: Work, records: Stored) -> list[str]:
        if isinstance(work, CheckIns):
            return [work.user_ids[user] for user in planning.late_users(work, records)]
        pairs = zip(work.user_ids, records, strict=True)
        return [user_id for user_id, record in pairs if record and header_word(record, h.TALLIED)]

    def plan(
        self, work: Work, records: Stored, archives: Mapping[str, bytes], stamp: int
    ) -> Change:
        """What the work would change. New records start with the eight bytes of `stamp`."""
        match work:
            case CheckIns():
                return planning.plan_checkins(self.world, work, records, archives, stamp)
            case Erasures():
                return planning.plan_erasures(self.world, work, records, archives, stamp)
            case Expiry():
                return planning.plan_expiry(self.world, work, records, archives, stamp)
            case Edits():
                return Change(Edited([each.model_dump(exclude_unset=True) for each in work.places]))

    def apply(self, entry: Entry) -> None:
        self.world.apply(entry)

    def horizon(self, now: float) -> int:
        """The epoch second before which visits have expired."""
        days = self.world.settings.retention_days
        return max(int(now - days * DAY), 0) if days else 0

    def expired(self, records: Sequence[bytes], now: float) -> list[int]:
        """The indexes of the records that hold expired visits."""
        horizon = self.horizon(now)
        return [i for i, record in enumerate(records) if header_word(record, h.OLDEST) < horizon]

    def answer(self, query: Query, record: bytes | None, now: float) -> Recommendation:
        return self.answerer.answer(query, record, now)

    def prepare_to_learn(self) -> None:
        """Load every kernel that ingest needs, by putting a check-in through a spare engine."""
        spare = Engine(self.world.settings.model_copy(update={"retention_days": None}), b"")
        records: dict[str, bytes] = {}
        for work, _ in read_checkins(_SAMPLE, [1000] * len(_SAMPLE))[0]:
            if declared := spare.declare(work):
                spare.apply(declared)
            change = spare.plan(work, [records.get("u")], {}, 0)
            records |= change.records
            if change.entry:
                spare.apply(change.entry)

    def prepare_to_serve(self) -> None:
        """Build the index and load every kernel, so that no query waits for either."""
        self.prepare_to_learn()
        gazetteer.warm()
        clock.warm()
        self.answer(Query(), None, 0)
        describing.warm(self.world)

    def describe_user(self, record: bytes) -> Plain:
        return describing.describe_user(self.world, record)

    def describe_city(self, name: str) -> Plain:
        return describing.describe_city(self.world, name)

    def cities(self) -> list[Plain]:
        return describing.list_cities(self.world)

    def export_checkins(
        self, user_id: str, record: bytes, archive: bytes | None
    ) -> Iterator[Plain]:
        return describing.export_checkins(self.world, user_id, record, archive)

    def export_places(self) -> Iterator[Plain]:
        return describing.export_places(self.world)

    def export_erasures(self) -> Iterator[Plain]:
        return describing.export_erasures(self.world)


_SAMPLE = [
    b'{"user_id": "u", "poi_id": "p", "timestamp": 0, "lat": 0, "lon": 0, "category": "c"}',
    b'{"type": "forget", "user_id": "u"}',
]
