"""Visits that are not simply new check-ins: those that are moved, taken back or brought back."""

from itertools import count
from typing import Any

import numpy as np

from flaneur.models.events.changes import Change, CheckIns, Removed
from flaneur.models.events.draft import Draft
from flaneur.models.places.fields import POSITION, REPORTED
from flaneur.models.places.visit_times import visit_keys
from flaneur.models.users import record as h
from flaneur.models.users import update
from flaneur.models.users.user import User
from flaneur.models.users.visits import collect, first_visits, header_word, repeats


def divert(draft: Draft, work: CheckIns) -> CheckIns:
    """Restate the seconds that a merge, undo or `same_as` bears on. Returns the other check-ins."""
    originals = draft.shared.places.fields.originals
    corrected = {
        user_id
        for user_id, user in draft.users.items()
        if any(name in user.activity for name in ("owner", "checkin", "undo"))
    }
    if not corrected and (not originals or originals.keys().isdisjoint(work.poi_id)):
        return work
    user_ids = list(map(work.user_ids.__getitem__, work.user.tolist()))
    keys = list(zip(map(draft.owners.get, user_ids, user_ids), work.time.tolist(), strict=True))
    seconds = {
        key
        for key, user_id, poi_id in zip(keys, user_ids, work.poi_id, strict=True)
        if poi_id in originals
        or (
            user_id in corrected and (user_id != key[0] or draft.user(user_id).is_corrected(key[1]))
        )
    }
    diverted = np.fromiter(map(seconds.__contains__, keys), np.bool_, len(keys))
    for row in np.flatnonzero(diverted).tolist():
        (owner_id, second), poi_id = keys[row], work.poi_id[row]
        user, position = draft.user(owner_id), (int(work.lat[row]), int(work.lon[row]))
        checkins, counted = user.checkins(second), originals.get(poi_id, poi_id)
        is_repeat = counted in user.visits(second)
        checkins.setdefault((user.source(user_ids[row]), poi_id), position)
        user.restate(second, checkins)
        draft.counters["duplicates"] += is_repeat
        if not is_repeat and counted in user.visits(second):
            user.receive(int(work.received_ms[row]))
        texts = work.category[row], work.city[row], work.name[row]
        draft.texts.setdefault((owner_id, second, counted), texts)
    return work.only(~diverted)


def with_additions(draft: Draft, work: CheckIns | None) -> CheckIns | None:
    """The check-ins, and then one for each visit that a restated second has gained."""
    rows: list[tuple[Any, ...]] = []
    users = [user for user in draft.users.values() if user.restated]
    left = {(second, poi_id): user for user in users for second, poi_id in user.lost()}
    for user in users:
        for second, visits in sorted(user.restated.items()):
            for poi_id in sorted(visits.keys() - user.stored_visits(second).keys()):
                texts = draft.texts.get((user.id, second, poi_id))
                texts = texts or _said(draft, left.get((second, poi_id), user), second, poi_id)
                rows.append((user.id, poi_id, second, user.received_ms, *visits[poi_id], *texts))
    if not rows:
        return work
    user_ids, poi_ids, time, received_ms, lat, lon, *said = zip(*rows, strict=True)
    numbers = dict(zip(dict.fromkeys([*(work.user_ids if work else ()), *user_ids]), count()))
    owner = np.array([numbers[user_id] for user_id in user_ids])
    when = np.array(time, np.int64), np.array(received_ms, np.int64)
    where = np.array(lat, np.int32), np.array(lon, np.int32)
    added = CheckIns(list(numbers), owner, poi_ids, *when, *where, *said)
    return work.followed_by(added) if work else added


def _said(draft: Draft, user: User, second: int, poi_id: str) -> tuple[Any, ...]:
    """The texts of a visit that moves: what its user said of the place that it leaves."""
    fields = draft.shared.places.fields
    left = user.stored_visits(second).keys() - user.visits(second).keys()
    if not left:
        return (None,) * POSITION
    place = fields.numbers[poi_id if poi_id in left else min(left)]
    votes = fields.votes.said_by(place, header_word(user.record, h.PERSON, 2))
    texts = zip(REPORTED[:POSITION], votes, strict=False)
    return tuple(field.as_message(vote).get(field.name) for field, vote in texts)


def losses(draft: Draft) -> dict[str, list[int]]:
    """The users who lose any visit, with the keys of those that restated seconds have lost."""
    numbers, found = draft.shared.places.fields.numbers, {}
    for user in (each for each in draft.users.values() if each.restated or each.cutoff):
        keys = [numbers[poi_id] << 32 | second for second, poi_id in user.lost()]
        if keys or (user.record != h.BLANK and header_word(user.record, h.OLDEST) < user.cutoff):
            found[user.id] = keys
            if header_word(user.record, h.TALLIED):
                draft.archives.require(user.id)
    return found


def remove(draft: Draft, lost: dict[str, list[int]], stamp: int) -> Change:
    """Build each user's record anew from the visits that are left, with no activity yet."""
    shared, ids, users = draft.shared, list(lost), list(map(draft.user, lost))
    visits = collect([user.record for user in users], list(map(draft.archives.get, ids)))
    owner = np.cumsum(visits["person"] != np.roll(visits["person"], 1))
    owner -= owner[:1]
    visits = visits[np.lexsort((visits["time"], owner))]
    kept = visits["time"] >= np.array([user.cutoff for user in users], np.int64)[owner]
    starts, keys = np.searchsorted(owner, np.arange(len(ids) + 1)), visit_keys(visits)
    for start, end, theirs in zip(starts, starts[1:], lost.values(), strict=False):
        if theirs:
            kept[start:end] &= ~np.isin(keys[start:end], theirs)
    received = np.array([user.received_ms for user in users], np.int64)
    new = update.arrivals(visits[kept], owner[kept], len(ids), received[owner[kept]])
    done = update.record(
        shared.buffers, shared.places.rows, update.join([None] * len(ids)), new, stamp
    )

    gone = visits[~kept]
    last = first_visits(np.concatenate((visits[kept], gone)))[kept.sum() :]
    had, left = repeats(visits)[~kept], repeats(visits, kept)[~kept]
    rebuilt = update.split(done.records, ids)
    emptied = {user_id: b"" for user_id in ids if draft.archives.get(user_id)}
    draft.counters.update(checkins=-len(gone), users=len(rebuilt) - len(ids))
    return Change(
        Removed(gone, last, had, left, list(draft.markers), draft.imported),
        records=dict.fromkeys(ids, b"") | rebuilt,
        rewritten=emptied | update.split(done.spilled, ids),
    )
