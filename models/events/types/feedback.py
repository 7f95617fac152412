"""`like`, `save`, `click` and `dislike`: what a user thinks of one place."""

from collections.abc import Mapping

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.events.types.base import EventType
from flaneur.models.users.activity import Activity, Row

MOST_CLICKS = 2000


class Feedback(EventType):
    """They are read when a query is answered: see `features/feedback.py`."""

    fields = ("poi_id",)

    def __init__(self, name: str, most: int = 0) -> None:
        super().__init__(name)
        self._most = most

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        self.keep(draft, [each for each in draft.admit(events) if not self._undone(draft, each)])

    def trim(self, lines: list[bytes]) -> list[bytes]:
        return lines[-self._most :]

    def in_force(self, activity: Activity, originals: Mapping[str, str]) -> list[Row]:
        return in_force(activity, self.name, originals)

    def _undone(self, draft: Draft, event: Sent) -> bool:
        user = draft.owner(event.message.user_id)
        sent = user.source(event.message.user_id), event.message.poi_id
        return sent in user.undone(event.second, self.name)


def in_force(
    activity: Activity, name: str, originals: Mapping[str, str], since: int = 0
) -> list[Row]:
    """One type's rows from an epoch second on, each at its original place and none undone."""
    rows = activity.rows_since(name, since)
    for row in rows if originals else ():
        row[2] = originals.get(row[2], row[2])
    if rows and "undo" in activity:
        undone = {
            (second, originals.get(poi_id, poi_id))
            for second, _, poi_id, of in activity.rows_since("undo", since)
            if of == name
        }
        rows = [row for row in rows if (row[0], row[2]) not in undone]
    return rows
