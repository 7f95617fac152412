"""One user while a change is planned: their check-ins as they were sent, and their activity.

A record's visits are what counts: under the id that a merge leads to, at the place that `same_as`
leads to, once, and not if undone. For each second where that is not just what was sent, the
`checkin` section lists the check-ins as they were. So a correction can itself be corrected.
"""

from collections.abc import Mapping

from flaneur.models.places.fields.store import FieldStore
from flaneur.models.users import record as h
from flaneur.models.users.activity import Activity, second_of
from flaneur.models.users.visits import collect, header_word

Position = tuple[int, int]
Visits = dict[str, Position]
"""The visits of one second, by place id."""
SentCheckIns = dict[tuple[str, str], Position]
"""The check-ins of one second, by source and place id."""


class Archives(dict[str, bytes]):
    """The archives that were read. Any other seems empty, and is noted so that it can be read."""

    def __init__(self, read: Mapping[str, bytes]) -> None:
        super().__init__(read)
        self.unread: set[str] = set()

    def require(self, user_id: str) -> bytes:
        if user_id not in self:
            self.unread.add(user_id)
        return self.get(user_id, b"")


class User:
    """Nothing here alters the stored record. `planning` turns what has changed into a new one."""

    def __init__(
        self, user_id: str, record: bytes | None, fields: FieldStore, archives: Archives
    ) -> None:
        self.id, self.record, self.activity = user_id, record or h.BLANK, Activity(record)
        self.cutoff = 0
        """Visits before this epoch second are to go."""
        self.restated: dict[int, Visits] = {}
        """The visits that some seconds are to have, in place of the stored ones."""
        self._fields, self._archives = fields, archives
        self._stored: dict[int, Visits] = {}
        self._read_from = 2**32

    @property
    def received_ms(self) -> int:
        """When the latest of their events was received."""
        return max(header_word(self.record, h.RECEIVED_MS, 2), self.activity.received_ms)

    def receive(self, received_ms: int) -> None:
        self.activity.received_ms = max(self.activity.received_ms, received_ms)

    def source(self, user_id: str) -> str:
        """How this record names an id that an event was sent under."""
        return "" if user_id == self.id else user_id

    def seconds(self) -> list[int]:
        """Every second that has a check-in."""
        self._read(0)
        return sorted({*self._stored, *self.restated, *self.corrected_seconds()})

    def corrected_seconds(self) -> set[int]:
        return set(map(second_of, self.activity.lines("checkin") + self.activity.lines("undo")))

    def is_corrected(self, second: int) -> bool:
        return any(self.activity.rows_at(name, second) for name in ("checkin", "undo"))

    def stored_visits(self, second: int) -> Visits:
        self._read(second)
        return self._stored.get(second, {})

    def visits(self, second: int) -> Visits:
        return self.restated[second] if second in self.restated else self.stored_visits(second)

    def lost(self) -> list[tuple[int, str]]:
        """The second and place id of each stored visit that restating has taken away."""
        return [
            (second, poi_id)
            for second, visits in self.restated.items()
            for poi_id in self.stored_visits(second).keys() - visits.keys()
        ]

    def checkins(self, second: int) -> SentCheckIns:
        if rows := self.activity.rows_at("checkin", second):
            return {(source, poi_id): (lat, lon) for _, source, poi_id, lat, lon in rows}
        return {("", poi_id): position for poi_id, position in self.visits(second).items()}

    def restate(self, second: int, checkins: SentCheckIns) -> None:
        """Make these the check-ins of a second, and work out which visits they come to.

        An undone check-in is deleted. One that is undone only through a merge or `same_as` is set
        aside instead, since either may yet change.
        """
        original, undone = self._fields.originals.get, self.undone(second, "checkin")
        barred = {original(poi_id, poi_id) for _, poi_id in undone}
        kept = {sent: position for sent, position in checkins.items() if sent not in undone}
        visits: Visits = {}
        for (_, poi_id), position in kept.items():
            if (counted := original(poi_id, poi_id)) not in barred:
                visits.setdefault(counted, position)
        is_plain = kept.keys() == {("", poi_id) for poi_id in visits}
        rows = [] if is_plain else [[second, *sent, *position] for sent, position in kept.items()]
        self.activity.replace_at("checkin", second, rows)
        self.restated[second] = visits

    def undone(self, second: int, of: str) -> set[tuple[str, str]]:
        """The source and place id of each undo of that second and type."""
        rows = self.activity.rows_at("undo", second)
        return {(source, poi_id) for _, source, poi_id, kind in rows if kind == of}

    def _read(self, second: int) -> None:
        """Read the stored visits from a second on, without the archive if that is possible."""
        if second >= self._read_from:
            return
        archived = header_word(self.record, h.TALLIED)
        recent_from = header_word(self.record, h.ARCHIVED_UNTIL) + 1 if archived else 0
        self._read_from = recent_from if second >= recent_from else 0
        archive = self._archives.require(self.id) if second < recent_from else None
        poi_ids = self._fields.poi_ids
        for _, time, place, lat, lon in collect([self.record], [archive]).tolist():
            self._stored.setdefault(time, {})[poi_ids[place] or ""] = lat, lon
