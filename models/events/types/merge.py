"""`merge`: an id's history and later events belong to another id."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.events.regrouping import regroup
from flaneur.models.events.types.base import EventType
from flaneur.models.events.types.forget import erase_if_marked
from flaneur.models.users.activity import Activity
from flaneur.models.users.merges import Link, read_links

_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class Merge(EventType):
    """An id's earliest merge wins whenever it arrives, so each event remembers its source."""

    corrects = True

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        named = dict.fromkeys(u for each, *_ in events for u in (each.user_id, each.into))
        users = dict.fromkeys(map(draft.owner, named))
        links = {
            u: link for user in users for u, link in read_links(user.activity, user.id).items()
        }
        for message, _, received_ms in events:
            time_ms = (message.timestamp - _EPOCH) // _MILLISECOND
            link = Link(time_ms, message.into, max(min(time_ms, received_ms), 0))
            if _is_spent(draft, message.user_id, link):
                draft.counters["erased"] += 1
            elif message.into != message.user_id:
                links[message.user_id] = min(link, links.get(message.user_id, link))
        regroup(draft, users, links)
        # A forget of either id may have overtaken the merge on its way here.
        for user_id in named:
            erase_if_marked(draft, user_id)

    def export(
        self, activity: Activity, originals: Mapping[str, str]
    ) -> Iterator[tuple[int, str, dict[str, Any]]]:
        for second, source, time_ms, into, _ in activity.rows(self.name):
            fields = {"into": into, "timestamp": (_EPOCH + time_ms * _MILLISECOND).isoformat()}
            yield second, source, fields | ({"user_id": source} if source else {})


def _is_spent(draft: Draft, user_id: str, link: Link) -> bool:
    """Whether the id was erased after this merge, and had been merged no later than it."""
    erasure = draft.erasure(user_id)
    if erasure is None or erasure.merged_ms is None:
        return False
    return erasure.merged_ms <= link.time_ms and link.since_ms < erasure.moment_ms
