"""A change while it is planned: the users that were read, and what is to become of them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from flaneur.models.errors import PicklableError
from flaneur.models.events.changes import Sent
from flaneur.models.shared_state import SharedState
from flaneur.models.units import DAY
from flaneur.models.users import merges
from flaneur.models.users.activity import span
from flaneur.models.users.erasure_markers import Erasure, ErasureMarkers
from flaneur.models.users.user import Archives, User

Records = Mapping[str, bytes | None]
"""The users that were read. One with no record has None."""


class UnreadError(PicklableError):
    """The plan needs these users' records and these users' archives too."""

    def __init__(self, user_ids: set[str], archives: set[str]) -> None:
        super().__init__(user_ids, archives)
        self.user_ids, self.archives = user_ids, archives


class Draft:
    """Event types write here. Nothing outside it is altered, so a plan can be thrown away."""

    def __init__(
        self, shared: SharedState, records: Records, archives: Mapping[str, bytes]
    ) -> None:
        self.shared, self.records, self.archives = shared, dict(records), Archives(archives)
        self.users: dict[str, User] = {}
        """Those who have any activity, and those whom the plan has touched."""
        self.owners: dict[str, str] = {}
        """For each merged id, the one whose record holds its events."""
        self.texts: dict[tuple[str, int, str], tuple[Any, ...]] = {}
        """The category, city and name that go with a restated visit's user, second and place."""
        self.markers = ErasureMarkers(shared.markers.key)
        self.imported = False
        """Whether the new markers came from an export."""
        self.counters: Counter[str] = Counter()
        self.new_lists: dict[str, list[tuple[bytes, Sent]]] = {}
        """By user, the line and event of each `shown` that was not a repeat."""
        for user_id, record in records.items():
            start, end = span(record) if record else (0, 0)
            if start < end and (owner_id := merges.read_owner(self.user(user_id).activity)):
                self.owners[user_id] = owner_id
        if unread := set(self.owners.values()).difference(records):
            raise UnreadError(unread, set())

    def user(self, user_id: str) -> User:
        """An id's own record. If that was not read, the id must be a merged one, which has none."""
        if (user := self.users.get(user_id)) is None:
            record, fields = self.records.get(user_id), self.shared.places.fields
            user = self.users[user_id] = User(user_id, record, fields, self.archives)
        return user

    def owner(self, user_id: str) -> User:
        """The user whom an id's events belong to."""
        return self.user(self.owners.get(user_id, user_id))

    def check_read(self) -> None:
        if self.archives.unread:
            raise UnreadError(set(), self.archives.unread)

    def erasure(self, user_id: str) -> Erasure | None:
        before, now = self.shared.markers.find(user_id), self.markers.find(user_id)
        return before.joined(now) if before and now else before or now

    def oldest_kept(self, received_ms: Any) -> Any:
        """The earliest epoch second within retention, for one time of arrival or an array."""
        days = self.shared.settings.retention_days
        return received_ms // 1000 - days * DAY if days else 0

    def admit(self, events: list[Sent]) -> list[Sent]:
        """The events less those of erased users and those past retention, which are counted."""
        kept = events
        if self.shared.markers or self.markers:
            erasures = {u: self.erasure(u) for u in {each.message.user_id for each in events}}
            kept = [
                each
                for each in events
                if not ((erasure := erasures[each.message.user_id]) and erasure.bars(*each[1:]))
            ]
            self.counters["erased"] += len(events) - len(kept)
        if self.shared.settings.retention_days:
            events, kept = kept, [e for e in kept if e.second >= self.oldest_kept(e.received_ms)]
            self.counters["expired"] += len(events) - len(kept)
        return kept
