"""Work that a pass over all users finds: events past retention, and records in need of repair.

Nothing leads from a place to its visitors, or from an imported erasure marker to its user. So a
change of `same_as`, or such a marker, asks for a repair, and a writer then looks at every record.
"""

from collections.abc import Sequence

import numpy as np

from flaneur.models.events.draft import Draft
from flaneur.models.events.types.forget import erase_if_marked
from flaneur.models.shared_state import SharedState
from flaneur.models.users import merges
from flaneur.models.users import record as h
from flaneur.models.users.activity import Activity
from flaneur.models.users.visits import header_word, places_of


def oldest(record: bytes) -> int:
    """The epoch second of a record's oldest event that can expire."""
    activity = Activity(record)
    names = set(activity.names).difference(merges.SECTIONS)
    return min([header_word(record, h.OLDEST), *map(activity.oldest, names)])


def expire(draft: Draft, user_ids: Sequence[str], before: int) -> None:
    for user in map(draft.user, user_ids):
        user.cutoff = before
        for name in set(user.activity.names).difference(merges.SECTIONS):
            user.activity.drop_before(name, before)


def needing_repair(
    shared: SharedState, user_ids: Sequence[str], records: Sequence[bytes]
) -> list[str]:
    """Those of some users whom `repair` might change."""
    fields = shared.places.fields
    is_duplicate = np.zeros(len(shared.places) + 1, np.bool_)
    is_duplicate[fields.find(list(fields.originals))] = True
    return [
        user_id
        for user_id, record in zip(user_ids, records, strict=True)
        if shared.markers.find(user_id)
        or any(map(Activity(record).__contains__, ("checkin", "undo")))
        or (fields.originals and is_duplicate[places_of(record)].any())
    ]


def repair(draft: Draft, user_ids: Sequence[str]) -> None:
    originals = draft.shared.places.fields.originals
    for user_id in user_ids:
        erase_if_marked(draft, user_id)
        user = draft.user(user_id)
        corrected = user.corrected_seconds()
        for second in user.seconds():
            if second in corrected or not originals.keys().isdisjoint(user.visits(second)):
                user.restate(second, user.checkins(second))
