"""`shown`: a list that was on screen. Only a user's latest are kept, and none is in the journal."""

from collections.abc import Mapping

from flaneur.models.events.changes import Sent
from flaneur.models.events.draft import Draft
from flaneur.models.events.types.base import EventType
from flaneur.models.users.activity import Activity, Row

MOST_LISTS, FEWEST_LISTS, MOST_BYTES = 40, 8, 6000
"""Long lists are kept in smaller numbers: the oldest is the one that passes `MOST_BYTES`."""


class Shown(EventType):
    fields = ("poi_ids", "scenario", "variant")

    def plan(self, draft: Draft, events: list[Sent]) -> None:
        for user, line, event in self.keep(draft, draft.admit(events)):
            draft.new_lists.setdefault(user.id, []).append((line, event))

    def trim(self, lines: list[bytes]) -> list[bytes]:
        return latest_lists(lines)

    def in_force(self, activity: Activity, originals: Mapping[str, str]) -> list[Row]:
        rows = activity.rows(self.name)
        for row in rows if originals else ():
            row[2] = [originals.get(poi_id, poi_id) for poi_id in row[2]]
        return rows


def latest_lists(lines: list[bytes]) -> list[bytes]:
    lines = lines[-MOST_LISTS:]
    spare, first = sum(map(len, lines)) - MOST_BYTES, 0
    while len(lines) - first > FEWEST_LISTS and (spare := spare - len(lines[first])) >= 0:
        first += 1
    return lines[first:]


def countable(lines: list[bytes], added: list[tuple[bytes, Sent]]) -> list[tuple[bytes, Sent]]:
    """The added lists, less any too old to be told from a repeat of one that is no longer kept."""
    if all(line is not lines[0] for line, _ in added):
        return added
    earlier = sorted(set(lines).difference(line for line, _ in added))
    had_room = len(latest_lists([b"?", *earlier])) > len(earlier)
    return [each for each in added if had_room or each[0] > earlier[0]]
