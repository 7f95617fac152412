"""From work and the records it touches to a change. It alters nothing, so it can be redone."""

from collections.abc import Mapping

from flaneur.models.events import corrections, upkeep
from flaneur.models.events.attribution import Attribution
from flaneur.models.events.changes import (
    Change,
    CheckIns,
    Corrected,
    Declared,
    Edited,
    Edits,
    Entry,
    Events,
    Expiry,
    Removed,
    Repair,
    Repaired,
    Visited,
    Work,
)
from flaneur.models.events.draft import Draft, Records
from flaneur.models.events.types import TYPES, checkin
from flaneur.models.shared_state import SharedState
from flaneur.models.units import NEVER
from flaneur.models.users import record as h
from flaneur.models.users.activity import span
from flaneur.models.users.user import User
from flaneur.models.users.visits import person_of

_NO_VISITS = h.BLANK[4 * h.RECEIVED_MS : 4 * h.OLDEST] + NEVER.to_bytes(4, "little")


def plan(
    shared: SharedState, work: Work, records: Records, archives: Mapping[str, bytes], stamp: int
) -> Change:
    if isinstance(work, Edits):
        if new := shared.places.fields.unknown(place.poi_id for place in work.places):
            return Change(Declared(new))
        edited = Edited([each.model_dump(exclude_unset=True) for each in work.places])
        return Change(edited, barrier=may_ask_for_repair(shared, work))
    if isinstance(work, Repaired):
        return Change(work)
    return _plan_users(Draft(shared, records, archives), work, stamp)


def may_ask_for_repair(shared: SharedState, work: Work) -> bool:
    """Such work is safe to do twice."""
    if isinstance(work, Edits):
        originals = shared.places.fields.originals
        return any(
            p.same_as or p.poi_id in originals or (p.deleted and originals) for p in work.places
        )
    return isinstance(work, Events) and any(e.message.marker for e in work.sent.get("forget", ()))


def _plan_users(draft: Draft, work: CheckIns | Events | Expiry | Repair, stamp: int) -> Change:
    """The order of a plan.

    1. Plan what may change stored visits: erasures, merges, undos, expiry and repairs.
    2. Sort out the check-ins. Ask for any archives, and for numbers for any new places.
    3. Plan the other events.
    4. Rebuild the records that lose visits, and add the new visits.
    5. Count what became of the lists shown, and put each activity in its record.
    """
    sent = work.sent if isinstance(work, Events) else {}
    types = [TYPES[name] for name in TYPES if name in sent]
    for each in types:
        if each.corrects:
            each.plan(draft, sent[each.name])
    if isinstance(work, Expiry):
        upkeep.expire(draft, work.user_ids, work.before)
    elif isinstance(work, Repair):
        upkeep.repair(draft, work.user_ids)

    checkins = work if isinstance(work, CheckIns) else getattr(work, "checkins", None)
    checkins = checkins and corrections.divert(draft, checkin.admit(draft, checkins))
    plain = len(checkins.time) if checkins else 0
    lost = corrections.losses(draft)
    if checkins := corrections.with_additions(draft, checkins):
        checkin.request_archives(draft, checkins)
    draft.check_read()
    if checkins and (new := draft.shared.places.fields.unknown(checkins.poi_id)):
        return Change(Declared(new))

    for each in types:
        if not each.corrects:
            each.plan(draft, sent[each.name])

    removal = corrections.remove(draft, lost, stamp) if lost or draft.markers else Change()
    if isinstance(work, Expiry):
        draft.counters["swept"] = -draft.counters["checkins"]
    draft.records |= removal.records
    draft.archives |= removal.rewritten
    addition = checkin.learn(draft, checkins, plain, bool(lost), stamp) if checkins else Change()
    records = removal.records | addition.records
    attribution = Attribution(draft)
    for user in draft.users.values():
        record = records.get(user.id, user.record) or h.BLANK
        if "shown" in user.activity:
            attribution.update(user, record, visits_changed=user.id in records)
        if user.activity.changed or user.id in removal.records:
            records[user.id] = _with_activity(record, user, stamp)
    return Change(
        _joined(addition.entry, removal.entry),
        records,
        addition.appended,
        removal.rewritten,
        dict(draft.counters),
        dict(attribution.tallies()),
        barrier=removal.entry is not None,
    )


def _joined(visited: Entry | None, removed: Entry | None) -> Entry | None:
    if isinstance(visited, Visited) and isinstance(removed, Removed):
        return Corrected(removed, visited)
    return visited or removed


def _with_activity(record: bytes, user: User, stamp: int) -> bytes:
    """A user's record with their activity as it now is, or nothing if it would hold nothing."""
    activity = user.activity
    for name in activity.changed & TYPES.keys():
        activity.replace(name, TYPES[name].trim(activity.lines(name)))
    encoded, (start, end) = activity.encode(), span(record)
    if end < len(record):
        header = record[8:start]
    elif encoded:
        header = (person_of(user.id) + _NO_VISITS).ljust(len(h.BLANK) - 8, b"\0")
    else:
        return b""
    return b"".join((stamp.to_bytes(8, "little"), header, encoded, record[end:]))
