"""`checkin`: a visit. Whole columns go through the kernels, with no Python for each check-in."""

from collections.abc import Mapping, Sequence

import numpy as np

from flaneur.models.algorithms import bpr_online
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import VISIT, Change, CheckIns, Visited
from flaneur.models.events.draft import Draft
from flaneur.models.places.visit_times import visit_keys
from flaneur.models.shared_state import SharedState
from flaneur.models.units import NEVER
from flaneur.models.users import record as h
from flaneur.models.users import update
from flaneur.models.users.visits import collect, header_word, person_of

Stored = Sequence[bytes | None]

_HEAVY = 4 * h.KEPT * h.VISIT_WORDS  # bytes; no shorter record has an archive
_PERSON = slice(4 * h.PERSON, 4 * h.PERSON + 8)


def admit(draft: Draft, work: CheckIns) -> CheckIns:
    """The work less the check-ins of erased users and those past retention, which are counted."""
    for markers in filter(None, (draft.shared.markers, draft.markers)):
        work = _without(draft, work, markers.bars(work), "erased")
    if draft.shared.settings.retention_days:
        work = _without(draft, work, work.time < draft.oldest_kept(work.received_ms), "expired")
    return work


def _without(draft: Draft, work: CheckIns, unwanted: Array, counter: str) -> CheckIns:
    draft.counters[counter] += (found := int(np.count_nonzero(unwanted)))
    return work.only(~unwanted) if found else work


def request_archives(draft: Draft, work: CheckIns) -> None:
    for user in _late_users(work, list(map(draft.records.get, work.user_ids))):
        draft.archives.require(work.user_ids[user])


def learn(draft: Draft, work: CheckIns, sent: int, after_removal: bool, stamp: int) -> Change:
    """Add visits to records. The first `sent` are new check-ins, and the rest were restated."""
    shared, records = draft.shared, list(map(draft.records.get, work.user_ids))
    visits = _as_visits(shared, work, records)
    if draft.archives:
        fresh = ~_archived(work, visits, records, draft.archives)
        draft.counters["duplicates"] += (repeated := int(np.count_nonzero(~fresh[:sent])))
        work, visits, sent = work.only(fresh), visits[fresh], sent - repeated

    users, buffers, old = len(records), shared.buffers, update.join(records)
    vector_words = (len(buffers.vector) + 1) // 2
    new = update.arrivals(visits, work.user, users, work.received_ms, shared.known_places)
    done = update.record(buffers, shared.places.rows, old, new, stamp, vector_words)
    which = done.verdicts.accepted.nonzero()[0]
    draft.counters["checkins"] += len(which)
    draft.counters["duplicates"] += sent - int(np.count_nonzero(done.verdicts.accepted[:sent]))
    if not len(which):
        return Change()

    _, first, previous, history, steps = done.verdicts
    if len(which) < len(visits):
        visits, first, previous, history, steps = (
            each.take(which, axis=0) for each in (visits, first, previous, history, steps)
        )
    shared.regions.keep_negatives_in(shared.places.rows, shared.known_places, steps)
    if shared.trained_model.sampler == "nearby":
        _draw_nearby(shared, visits, steps)
    training, vectors = shared.trained_model.training, np.zeros((users, 2 * vector_words), np.int16)
    bpr_online.update_user_vectors(
        buffers,
        shared.places.rows,
        shared.factors,
        training,
        shared.known_places,
        steps,
        old,
        done.records,
        vectors,
    )

    draft.counters["users"] += int(np.count_nonzero(history["places"] == 0))
    news = shared.places.fields.news(work, which, visits, whole=after_removal)
    received = min(max(int(work.received_ms.max()) // 1000, 0), NEVER)
    return Change(
        Visited(visits, first, previous, history, news, training, vectors, steps, received),
        records=update.split(done.records, work.user_ids),
        appended=update.split(done.spilled, work.user_ids),
    )


def _late_users(work: CheckIns, records: Stored) -> list[int]:
    """The users with a check-in old enough that only their archive can tell if it is a repeat."""
    archived = {
        user: header_word(record, h.ARCHIVED_UNTIL)
        for user, record in enumerate(records)
        if record and len(record) > _HEAVY and header_word(record, h.TALLIED)
    }
    if not archived:
        return []
    until = np.array([archived.get(user, -1) for user in range(len(records))])
    return sorted(set(work.user[work.time <= until[work.user]].tolist()))


def _as_visits(shared: SharedState, work: CheckIns, records: Stored) -> Array:
    users = zip(work.user_ids, records, strict=True)
    persons = [record[_PERSON] if record else person_of(user_id) for user_id, record in users]
    visits = np.empty(len(work.time), VISIT)
    visits["person"] = np.frombuffer(b"".join(persons), "<u8")[work.user]
    visits["place"] = shared.places.fields.find(work.poi_id)
    visits["time"], visits["lat"], visits["lon"] = work.time, work.lat, work.lon
    return visits


def _archived(
    work: CheckIns, visits: Array, records: Stored, archives: Mapping[str, bytes]
) -> Array:
    """Marks the check-ins that repeat an archived visit."""
    repeated, keys = np.zeros(len(visits), np.bool_), visit_keys(visits)
    order = np.argsort(work.user)
    starts = np.searchsorted(work.user[order], np.arange(len(records) + 1))
    for user in _late_users(work, records):
        theirs = order[starts[user] : starts[user + 1]]
        stored = np.sort(visit_keys(collect([h.BLANK], [archives[work.user_ids[user]]])))
        nearest = np.searchsorted(stored, keys[theirs]).clip(max=len(stored) - 1)
        repeated[theirs] = stored[nearest] == keys[theirs]
    return repeated


def _draw_nearby(shared: SharedState, visits: Array, steps: Array) -> None:
    """Take all but the first negative from the places lately visited in the same city."""
    others = steps[:, 2 + update.STEPS_PER_CHECKIN :]
    city = shared.places.rows["city"][visits["place"], None]
    latest = shared.features.state.just_tried
    near = latest[city, (others + visits["time"][:, None]) % latest.shape[1]]
    others[near > 0] = near[near > 0] - 1
