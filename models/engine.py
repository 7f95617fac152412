"""The one engine behind the workers, the retrain, the evaluator and `Recommender`.

It holds what all users share, and is handed each user's record when it needs it. To learn:

1. `plan` the work against its users' records. If it raises `UnreadError`, read what that names too.
2. Keep the change's records, and `apply` its entry.
3. If that entry only `Declared` new places, go back to 1.

An engine serves one thread at a time, except that its two answerers may work side by side.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from flaneur.models import inspection, snapshot
from flaneur.models.events import export, planning, upkeep
from flaneur.models.events.changes import Change, Entry, Work, parts
from flaneur.models.events.draft import Records
from flaneur.models.events.intake import read_checkins
from flaneur.models.geo import timezones, towns
from flaneur.models.inspection import Plain
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Recommendation
from flaneur.models.questions.answerer import Answerer
from flaneur.models.questions.question import Records as RecordsById
from flaneur.models.questions.samples import ask_everything
from flaneur.models.settings import ModelSettings
from flaneur.models.shared_state import SharedState, TrainedModel
from flaneur.models.snapshot import Saved
from flaneur.models.units import DAY
from flaneur.models.users.visits import latest_visit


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
        return inspection.place_figures(self.shared)["places"]

    def plan(
        self, work: Work, records: Records, archives: Mapping[str, bytes], stamp: int
    ) -> Change:
        """What the work would change. New records start with the eight bytes of `stamp`."""
        return planning.plan(self.shared, work, records, archives, stamp)

    def apply(self, entry: Entry) -> None:
        self.shared.apply(entry)

    def horizon(self, now: float) -> int:
        """The epoch second before which visits have expired."""
        days = self.shared.settings.retention_days
        return max(int(now - days * DAY), 0) if days else 0

    def expired(self, records: Sequence[bytes], now: float) -> list[int]:
        """The indexes of the records that hold expired events."""
        horizon = self.horizon(now)
        return [i for i, record in enumerate(records) if upkeep.oldest(record) < horizon]

    def answer(self, query: Query, records: RecordsById, now: float) -> Recommendation:
        return self.answerer.answer(query, records, now)

    def prepare_to_learn(self) -> None:
        """Load every kernel that ingest needs, by putting a check-in through a spare engine."""
        spare = Engine(self.shared.settings.model_copy(update={"retention_days": None}), b"")
        records: dict[str, bytes] = {}
        for work, _ in read_checkins(_SAMPLE, [1000] * len(_SAMPLE))[0]:
            while not (change := spare.plan(work, records, {}, 0)).records:
                spare.apply(*parts(change.entry))
            records |= change.records
            spare.apply(*parts(change.entry))

    def prepare_to_serve(self) -> None:
        """Build the index and load every kernel, so that no query waits for either."""
        self.prepare_to_learn()
        towns.warm()
        timezones.warm()
        ask_everything()
        self.answer(Query(), {}, 0)
        inspection.warm(self.shared)

    def describe_user(self, record: bytes) -> Plain | None:
        """Their centres and latest visits, or None if the record holds only other events."""
        return inspection.describe_user(self.shared, record) if latest_visit(record) >= 0 else None

    def describe_city(self, name: str) -> Plain:
        return inspection.describe_city(self.shared, name)

    def cities(self) -> list[Plain]:
        return inspection.list_cities(self.shared)

    def export_checkins(
        self, user_id: str, record: bytes, archive: bytes | None
    ) -> Iterator[Plain]:
        """A user's check-ins, and then their other events, which have a `type`."""
        return export.export_user(self.shared, user_id, record, archive)

    def history(
        self, user_id: str, record: bytes | None, archive: bytes | None
    ) -> list[Plain] | None:
        return export.history(self.shared, user_id, record, archive)

    def export_places(self) -> Iterator[Plain]:
        return inspection.export_places(self.shared)

    def export_erasures(self) -> Iterator[Plain]:
        return self.shared.markers.export()


_SAMPLE = [
    b'{"user_id": "u", "poi_id": "p", "timestamp": 0, "lat": 1, "lon": 1, "category": "c"}',
    b'{"type": "forget", "user_id": "u"}',
]
