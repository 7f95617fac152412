"""The one engine behind the workers, the retrain, the evaluator and `Recommender`.

It holds what all users share, and is handed each user's record when it needs it. To learn:

1. `declare` the work's new places, and `apply` that entry;
2. `plan` the work against its users' records, and the archives that `archives_needed` names;
3. keep the change's records, and `apply` its entry.

An engine serves one thread at a time, except that its two answerers may work side by side.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from flaneur.models import inspection, snapshot
from flaneur.models.events import planning
from flaneur.models.events.changes import (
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
from flaneur.models.events.intake import read_checkins
from flaneur.models.events.planning import Stored
from flaneur.models.geo import timezones, towns
from flaneur.models.inspection import Plain
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Recommendation
from flaneur.models.ranking.query import Answerer
from flaneur.models.settings import ModelSettings
from flaneur.models.shared_state import SharedState, TrainedModel
from flaneur.models.snapshot import Saved
from flaneur.models.units import DAY
from flaneur.models.users import record as h
from flaneur.models.users.visits import header_word


class Engine:
    """Copies that load the same snapshot and apply the same entries give the same answers."""

    def __init__(self, settings: ModelSettings, erasure_key: bytes) -> None:
        self.shared = SharedState(settings, erasure_key)
        self.answerer, self.second_answerer = Answerer(self.shared), Answerer(self.shared)
        self.erasure_key = erasure_key

    @classmethod
    def load(cls, saved: Saved, settings: ModelSettings, erasure_key: bytes) -> Self:
        engine = cls(settings, erasure_key)
        snapshot.load_state(engine.shared, saved)
        return engine

    def save(self) -> Saved:
        """The shared state. Some arrays are live views, so encode them before the next `apply`."""
        return snapshot.save_state(self.shared)

    def save_trained_model(self) -> Saved:
        return snapshot.save_trained_model(self.shared)

    def adopt(self, trained_model: Saved) -> None:
        """Go back to saved factors and weights, keeping every check-in."""
        snapshot.adopt_trained_model(self.shared, trained_model)

    @property
    def trained_model(self) -> TrainedModel:
        return self.shared.trained_model

    @property
    def place_count(self) -> int:
        return len(self.shared.places.fields.numbers) - len(self.shared.unused)

    def declare(self, work: Work) -> Declared | None:
        """The entry that numbers the work's new places, if it has any."""
        unknown = self.shared.places.fields.unknown
        new = []
        if isinstance(work, Edits):
            new = unknown(place.poi_id for place in work.places)
        elif isinstance(work, CheckIns) and (new := unknown(work.poi_id)):
            admitted, _ = planning.admit(self.shared, work)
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
                return planning.plan_checkins(self.shared, work, records, archives, stamp)
            case Erasures():
                return planning.plan_erasures(self.shared, work, records, archives, stamp)
            case Expiry():
                return planning.plan_expiry(self.shared, work, records, archives, stamp)
            case Edits():
                return Change(Edited([each.model_dump(exclude_unset=True) for each in work.places]))

    def apply(self, entry: Entry) -> None:
        self.shared.apply(entry)

    def horizon(self, now: float) -> int:
        """The epoch second before which visits have expired."""
        days = self.shared.settings.retention_days
        return max(int(now - days * DAY), 0) if days else 0

    def expired(self, records: Sequence[bytes], now: float) -> list[int]:
        """The indexes of the records that hold expired visits."""
        horizon = self.horizon(now)
        return [i for i, record in enumerate(records) if header_word(record, h.OLDEST) < horizon]

    def answer(self, query: Query, record: bytes | None, now: float) -> Recommendation:
        return self.answerer.answer(query, record, now)

    def prepare_to_learn(self) -> None:
        """Load every kernel that ingest needs, by putting a check-in through a spare engine."""
        spare = Engine(self.shared.settings.model_copy(update={"retention_days": None}), b"")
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
        towns.warm()
        timezones.warm()
        self.answer(Query(), None, 0)
        inspection.warm(self.shared)

    def describe_user(self, record: bytes) -> Plain:
        return inspection.describe_user(self.shared, record)

    def describe_city(self, name: str) -> Plain:
        return inspection.describe_city(self.shared, name)

    def cities(self) -> list[Plain]:
        return inspection.list_cities(self.shared)

    def export_checkins(
        self, user_id: str, record: bytes, archive: bytes | None
    ) -> Iterator[Plain]:
        return inspection.export_checkins(self.shared, user_id, record, archive)

    def export_places(self) -> Iterator[Plain]:
        return inspection.export_places(self.shared)

    def export_erasures(self) -> Iterator[Plain]:
        return inspection.export_erasures(self.shared)


_SAMPLE = [
    b'{"user_id": "u", "poi_id": "p", "timestamp": 0, "lat": 0, "lon": 0, "category": "c"}',
    b'{"type": "forget", "user_id": "u"}',
]
