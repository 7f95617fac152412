"""Flaneur in one process, with no servers."""

import copy
import secrets
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from flaneur.models import inspection
from flaneur.models.answering import answer_many, respond
from flaneur.models.engine import Engine
from flaneur.models.errors import PicklableError
from flaneur.models.events import frames
from flaneur.models.events.changes import Edits, Work
from flaneur.models.events.intake import Refusal
from flaneur.models.measuring.rejects import reject_tallies
from flaneur.models.measuring.report import make_report
from flaneur.models.measuring.tallies import Tallies
from flaneur.models.memory_store import MemoryStore
from flaneur.models.messages.base import explain
from flaneur.models.messages.events import Event, Forget
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import BaseQuery, PlanQuery, Query
from flaneur.models.messages.replies import Failure, Plan, QueryError, Recommendation
from flaneur.models.messages.report import SHOWN_DAYS
from flaneur.models.messages.scenarios import parse_scenario
from flaneur.models.settings import ModelSettings
from flaneur.models.storage import saved_file
from flaneur.models.tables.frames import Frame
from flaneur.models.training import retrain as training
from flaneur.models.training.retrain import Progress, TrainingReport

Asked = TypeVar("Asked", bound=BaseQuery)

_COUNTERS = ("checkins", "duplicates", "expired", "erased", "forgotten", "users")


class InvalidCheckInsError(PicklableError, ValueError):
    """Some check-ins were refused. All the others were learnt."""

    def __init__(self, refusals: list[Refusal]) -> None:
        first = refusals[0]
        others = f" ({len(refusals) - 1} more were refused too)" if len(refusals) > 1 else ""
        super().__init__(f"check-in {first.index}: {first.reason}{others}")
        self.refusals = refusals


class Recommender:
    """The engine that the workers run, with its users' records in a dict. Safe to share by threads.

    >>> engine = Recommender()
    >>> then = {"timestamp": 1333476009, "lon": -74.0}
    >>> engine.learn([
    ...     {"user_id": "a", "poi_id": "cafe", "category": "Café", "lat": 40.72, **then},
    ...     {"user_id": "b", "poi_id": "park", "category": "Park", "lat": 40.73, **then},
    ... ])
    >>> engine.recommend(user_id="a").items[0].poi_id
    'park'

    Keyword arguments are the fields of `ModelSettings`.
    """

    def __init__(self, **settings: Any) -> None:
        self.store = MemoryStore(Engine(ModelSettings(**settings), secrets.token_bytes(16)))
        self._lock = threading.RLock()

    @property
    def engine(self) -> Engine:
        return self.store.engine

    @engine.setter
    def engine(self, engine: Engine) -> None:
        self.store.engine = engine

    @property
    def records(self) -> dict[str, bytes]:
        return self.store.records

    @property
    def archives(self) -> dict[str, bytearray]:
        return self.store.archives

    def learn(self, checkins: Iterable[Event | Mapping[str, Any]] | Frame) -> None:
        """Learn events, or a frame of them, in any order. Raises at the end if any were invalid."""
        if isinstance(checkins, Mapping | Event):
            raise TypeError("learn takes an iterable of check-ins; put a single one in a list")
        done, refused = 0, []
        for size, (pieces, refusals) in frames.intakes(checkins):
            for work, _ in pieces:
                self.carry_out(work)
            refused += [each._replace(index=done + each.index) for each in refusals]
            done += size
        if refused:
            with self._lock:
                self.store.tallies.update(reject_tallies("checkins", refused, time.time()))
            raise InvalidCheckInsError(refused)

    def update_places(self, places: Iterable[Place | Mapping[str, Any]] | Frame) -> None:
        """Apply catalogue entries, or a frame of them: all of them, or none if one is invalid."""
        if validated := frames.places(places):
            self.carry_out(Edits(validated))

    def forget(self, user_id: str | int) -> None:
        """Erase a user, and keep their earlier check-ins out from now on."""
        self.learn([Forget.model_validate({"type": "forget", "user_id": user_id})])

    def retrain(self, progress: Progress | None = None) -> TrainingReport:
        """Rebuild everything from the visits. A model that the report refuses does not go live."""
        with self._lock:
            self.store.expire(now := time.time())
            stored = self.store.visits()
            version = self.engine.trained_model.version + 1
            engine, report = training.retrain(self.engine, stored, version, now, progress)
            if not report.refusal:
                self.engine = engine
            return report

    def recommend(self, query: Query | None = None, /, **fields: Any) -> Recommendation:
        """Answer a `Query`, or its fields as keywords. Raises `QueryError` if it cannot."""
        asked = _parse(Query, query, fields)
        return self._respond(asked)

    def recommend_many(
        self, queries: Iterable[Query | Mapping[str, Any]]
    ) -> list[Recommendation | Failure]:
        """A reply for each query, in order, worked out on all cores.

        A query that cannot be answered gets a `Failure`. An invalid one raises `QueryError`.
        """
        asked = [
            _parse(Query, q, {}) if isinstance(q, Query) else _parse(Query, None, q)
            for q in queries
        ]
        with self._lock:
            records = {user: self.store.record(user) for query in asked for user in query.members}
            return answer_many(
                self.engine.shared, asked, records, self.store.scenarios, time.time()
            )

    def plan(self, query: PlanQuery | None = None, /, **fields: Any) -> Plan:
        """A day out, for a `PlanQuery` or its fields. Raises `QueryError` if it cannot be asked."""
        asked = _parse(PlanQuery, query, fields)
        return self._respond(asked)

    def _respond(self, query: BaseQuery) -> Any:
        with self._lock:
            records = {user_id: self.store.record(user_id) for user_id in query.members}
            return respond(self.engine.answerer, query, records, self.store.scenarios, time.time())

    @property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            return {name: each.model_dump() for name, each in self.store.scenarios.items()}

    def set_scenario(self, name: str, scenario: Mapping[str, Any]) -> None:
        """Store `{"defaults": ..., "variants": ...}` for queries that name it."""
        checked = parse_scenario(name, scenario)
        with self._lock:
            self.store.scenarios[name] = checked

    def remove_scenario(self, name: str) -> None:
        """Raises `KeyError` if there is none of that name."""
        with self._lock:
            del self.store.scenarios[name]

    def inspect_user(self, user_id: str | int) -> dict[str, Any] | None:
        """A user's centres and latest visits, or None for a stranger."""
        with self._lock:
            record = self.store.record(str(user_id))
            return self.engine.describe_user(record) if record else None

    def inspect_city(self, name: str) -> dict[str, Any]:
        """A city's category counts and weights in each time slot."""
        with self._lock:
            return self.engine.describe_city(name)

    def inspect_place(self, poi_id: str | int) -> dict[str, Any] | None:
        """A place's fields as in its message, or None if it is unknown or deleted."""
        with self._lock:
            return inspection.describe_place(self.engine.shared, str(poi_id))

    def find_places(self, name: str, k: int = 20, city: str | None = None) -> list[dict[str, Any]]:
        """Places that may be shown and have these words in their names, the likeliest first."""
        with self._lock:
            return inspection.find_places(self.engine.shared, name, k, city)

    def busy_hours(self, poi_id: str | int) -> dict[str, Any] | None:
        """A place's check-ins by local hour, or None if it is private or has few visitors."""
        with self._lock:
            return inspection.busy_hours(self.engine.shared, str(poi_id))

    def status(self) -> dict[str, int]:
        with self._lock:
            figures = inspection.place_figures(self.engine.shared)
            figures["model_version"] = self.engine.trained_model.version
            return {name: self.store.counters[name] for name in _COUNTERS} | figures

    def report(self, days: int = SHOWN_DAYS) -> dict[str, Any]:
        """Live results, as `flaneur report --json` gives them. `retrains` is always empty."""
        with self._lock:
            tallies, scenarios = Tallies(self.store.tallies), self.store.scenarios
            return make_report(tallies, scenarios, [], time.time(), days).model_dump(mode="json")

    def save(self, path: str | Path) -> None:
        """Write everything learnt to a file, which this and every later release can `load`."""
        saved_file.write(Path(path), self.__getstate__())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """What `save` wrote. Runs no code from the file, and raises `FormatError` if damaged."""
        recommender = cls.__new__(cls)
        recommender.__setstate__(saved_file.read(Path(path)))
        return recommender

    def copy(self) -> Self:
        """An independent recommender that has learnt the same."""
        return copy.deepcopy(self)

    def __getstate__(self) -> bytes:
        with self._lock:
            return self.store.encode()

    def __setstate__(self, data: bytes) -> None:
        self.store, self._lock = MemoryStore.decode(data), threading.RLock()

    def carry_out(self, work: Work) -> None:
        """Do validated work."""
        with self._lock:
            self.store.carry_out(work)


def _parse(model: type[Asked], query: Asked | None, fields: Mapping[str, Any]) -> Asked:
    if query is not None and not fields:
        return query
    try:
        given = {**query.model_dump(exclude_unset=True), **fields} if query else fields
        return model.__pydantic_validator__.validate_python(given)
    except ValidationError as error:
        raise QueryError("invalid_query", explain(error)) from None
