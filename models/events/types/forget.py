"""`forget`: erases a user, with every id that was merged with them before."""

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.events.regrouping import regroup
from flaneur.models.events.types.base import EventType
from flaneur.models.units import NEVER
from flaneur.models.users import merges
from flaneur.models.users.erasure_markers import Erasure


class Forget(EventType):
    """It leaves a marker for each id. One from an export names no id: `repair` finds its user."""

    corrects = True

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        latest: dict[str, int] = {}
        for message, _, received_ms in events:
            if given := message.marker:
                marker = [given.key, given.digest, given.until, 0, given.ahead, given.merged_ms]
                if draft.shared.markers.is_news(marker):
                    draft.markers.add([marker])
                    draft.counters["forgotten"] += 1
                    draft.imported = True
            else:
                latest[message.user_id] = max(received_ms, latest.get(message.user_id, 0))
        for user_id, received_ms in latest.items():
            erasure = Erasure(min(received_ms // 1000, NEVER), received_ms)
            draft.markers.add([draft.markers.marker(user_id, *erasure)])
            _erase(draft, user_id, erasure, received_ms + 1)
        draft.counters["forgotten"] += len(latest)


def erase_if_marked(draft: Draft, user_id: str) -> None:
    """Erase whatever is still held from before an id's erasure."""
    if erasure := draft.erasure(user_id):
        _erase(draft, user_id, erasure, erasure.moment_ms)


def _erase(draft: Draft, user_id: str, erasure: Erasure, before_ms: int) -> None:
    """An event that came before the request goes even if a fast clock dated it later. One that came
    after, on another partition, and is dated after, is the user's fresh start."""
    user = draft.owner(user_id)
    links = merges.read_links(user.activity, user.id)
    earlier = {u: link for u, link in links.items() if link.since_ms < before_ms}
    erased: dict[str, set[int]] = {
        user.source(u): set() for u in merges.connected(user_id, earlier)
    }
    all_came_before = user.received_ms < before_ms

    def goes(second: int, source: str) -> bool:
        if source in erased and (all_came_before or erasure.covers(second)):
            erased[source].add(second)
            return True
        return False

    for name in set(user.activity.names).difference(merges.SECTIONS, ["checkin"]):
        user.activity.take(name, lambda row: goes(*row[:2]))
    for second in user.seconds():
        checkins = user.checkins(second).items()
        user.restate(second, {sent: at for sent, at in checkins if not goes(second, sent[0])})
    if len(erased) > 1:
        kept = {
            u: link for u, link in links.items() if not (u in earlier and user.source(u) in erased)
        }
        regroup(draft, [user], kept)
    if len(erased) > 1 or any(erased.values()):
        for source, seconds in erased.items():
            link = earlier.get(source or user.id)
            theirs = Erasure(
                *erasure[:2], (*erasure.ahead, *seconds), link.time_ms if link else None
            )
            draft.markers.add([draft.markers.marker(source or user.id, *theirs)])
