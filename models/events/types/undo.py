"""`undo`: takes back one event. It is kept, so that the event stays out if it arrives later."""

from collections.abc import Mapping

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.events.types.base import EventType
from flaneur.models.users.activity import Activity, Row


class Undo(EventType):
    fields = ("poi_id", "of")
    corrects = True

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        self.keep(draft, events := draft.admit(events))
        for message, second, _ in events:
            user = draft.owner(message.user_id)
            if message.of == "checkin":
                user.restate(second, user.checkins(second))
            else:
                undone = [second, user.source(message.user_id), message.poi_id]
                rest = [row for row in user.activity.rows_at(message.of, second) if row != undone]
                user.activity.replace_at(message.of, second, rest)

    def in_force(self, activity: Activity, originals: Mapping[str, str]) -> list[Row]:
        rows = activity.rows(self.name)
        return [[*row[:2], originals.get(row[2], row[2]), row[3]] for row in rows]
