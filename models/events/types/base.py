"""What an event type does unless it says otherwise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.users.activity import Activity, Row, line_of
from flaneur.models.users.user import User


class EventType:
    """Each event is kept once, as a line in the section of its user's activity that has its name.

    That alone gives it exactly-once effect, merges, erasure, retention and export.
    """

    fields: tuple[str, ...] = ()
    """The message's fields that are kept, besides its user and time."""
    corrects = False
    """Whether it may change visits. Such types are planned first, and then the check-ins."""

    def __init__(self, name: str) -> None:
        self.name = name

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        self.keep(draft, draft.admit(events))

    def keep(self, draft: Draft, events: list[Sent]) -> list[tuple[User, bytes, Sent]]:
        """Returns the user, line and event of each one that was not a repeat."""
        by_id, added = defaultdict(list), []
        for event in events:
            by_id[event.message.user_id].append(event)
        values = attrgetter("user_id", "timestamp", *self.fields)  # always a tuple
        for user_id, theirs in by_id.items():
            user, received = draft.owner(user_id), 0
            source, add = user.source(user_id), user.activity.add
            for event in theirs:
                if add(
                    self.name, line := line_of(event.second, source, *values(event.message)[2:])
                ):
                    received = max(received, event.received_ms)
                    added.append((user, line, event))
            user.receive(received)
        return added

    def trim(self, lines: list[bytes]) -> list[bytes]:
        """The lines worth keeping. The result must not depend on the order they were added in."""
        return lines

    def in_force(self, activity: Activity, originals: Mapping[str, str]) -> list[Row]:
        """The rows that count, oldest first. `originals` gives each duplicate place's original."""
        return activity.rows(self.name)

    def export(
        self, activity: Activity, originals: Mapping[str, str]
    ) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """The second, source and other fields of each message that would store the same again."""
        seen = set()
        for second, source, *values in self.in_force(activity, originals):
            if (identity := line_of(second, *values)) not in seen:
                seen.add(identity)
                pairs = zip(self.fields, values, strict=True)
                yield second, source, {name: value for name, value in pairs if value is not None}
