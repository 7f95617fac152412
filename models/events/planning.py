"""From work and the records it touches to a change. It alters nothing, so it can be redone."""

from collections.abc import Mapping, Sequence
from itertools import compress
from operator import not_

import numpy as np

from flaneur.models.algorithms import bpr_online
from flaneur.models.compute.jit import Array
from flaneur.models.events.changes import (
    VISIT,
    Change,
    CheckIns,
    Erasures,
    Expiry,
    Removed,
    Visited,
)
from flaneur.models.features.state import LATEST
from flaneur.models.places.visit_times import visit_keys
from flaneur.models.shared_state import SharedState
from flaneur.models.units import DAY, NEVER
from flaneur.models.users import record as h
from flaneur.models.users import update as recording
from flaneur.models.users.visits import collect, first_visits, header_word, person_of, repeats

Stored = Sequence[bytes | None]

_HEAVY = 4 * h.KEPT * h.VISIT_WORDS  # bytes; no shorter record has an archive
_PERSON = slice(4 * h.PERSON, 4 * h.PERSON + 8)


def late_users(work: CheckIns, records: Stored) -> list[int]:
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


def admit(shared: SharedState, work: CheckIns) -> tuple[CheckIns, dict[str, int]]:
    """The work less the check-ins of erased users and those past retention, and their counts."""
    counters = {"erased": 0, "expired": 0}
    if shared.markers and (erased := int(np.count_nonzero(barred := shared.markers.bars(work)))):
        work, counters["erased"] = work.only(~barred), erased
    if days := shared.settings.retention_days:
        old = work.time < work.received_ms // 1000 - days * DAY
        if expired := int(np.count_nonzero(old)):
            work, counters["expired"] = work.only(~old), expired
    return work, counters


def plan_checkins(
    shared: SharedState, work: CheckIns, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    work, counters = admit(shared, work)
    admitted = len(work.time)
    visits = _as_visits(shared, work, records)
    if archives:
        fresh = ~_archived(work, visits, records, archives)
        work, visits = work.only(fresh), visits[fresh]

    users, buffers, old = len(records), shared.buffers, recording.join(records)
    vector_words = (len(buffers.vector) + 1) // 2
    new = recording.arrivals(visits, work.user, users, work.received_ms, shared.known_places)
    done = recording.record(buffers, shared.places.rows, old, new, stamp, vector_words)
    which = done.verdicts.accepted.nonzero()[0]
    counters["checkins"], counters["duplicates"] = len(which), admitted - len(which)
    if not len(which):
        return Change(counters=counters)

    _, first, previous, history, steps = done.verdicts
    if len(which) < len(visits):
        visits, first, previous, history, steps = (
            each.take(which, axis=0) for each in (visits, first, previous, history, steps)
        )
    if shared.trained_model.sampler == "nearby":
        _draw_nearby(shared, visits, steps)
    training, vectors = shared.trained_model.training, np.zeros((users, 2 * vector_words), np.int16)
    bpr_online.update_user_vectors(
        buffers, shared.factors, training, shared.known_places, steps, old, done.records, vectors
    )

    written = recording.split(done.records, work.user_ids)
    strangers = compress(work.user_ids, map(not_, records))
    counters["users"] = sum(map(written.__contains__, strangers))
    news = shared.places.fields.news(work, which, visits)
    received = min(max(int(work.received_ms.max()) // 1000, 0), NEVER)
    return Change(
        Visited(visits, first, previous, history, news, training, vectors, steps, received),
        records=written,
        appended=recording.split(done.spilled, work.user_ids),
        counters=counters,
    )


def _as_visits(shared: SharedState, work: CheckIns, records: Stored) -> Array:
    place = shared.places.fields.find(work.poi_id)
    if np.count_nonzero(place < 0):
        raise LookupError("a place was not declared before its check-in was planned")
    users = zip(work.user_ids, records, strict=True)
    persons = [record[_PERSON] if record else person_of(user_id) for user_id, record in users]
    visits = np.empty(len(place), VISIT)
    visits["person"], visits["place"] = np.frombuffer(b"".join(persons), "<u8")[work.user], place
    visits["time"], visits["lat"], visits["lon"] = work.time, work.lat, work.lon
    return visits


def _archived(
    work: CheckIns, visits: Array, records: Stored, archives: Mapping[str, bytes]
) -> Array:
    """Marks the check-ins that repeat an archived visit."""
    repeated, keys = np.zeros(len(visits), np.bool_), visit_keys(visits)
    order = np.argsort(work.user)
    starts = np.searchsorted(work.user[order], np.arange(len(records) + 1))
    for user in late_users(work, records):
        theirs = order[starts[user] : starts[user + 1]]
        stored = np.sort(visit_keys(collect([h.BLANK], [archives[work.user_ids[user]]])))
        nearest = np.searchsorted(stored, keys[theirs]).clip(max=len(stored) - 1)
        repeated[theirs] = stored[nearest] == keys[theirs]
    return repeated


def _draw_nearby(shared: SharedState, visits: Array, steps: Array) -> None:
    """Take all but the first negative from the places lately visited in the same city."""
    others = steps[:, 2 + recording.STEPS_PER_CHECKIN :]
    city = shared.places.rows["city"][visits["place"], None]
    near = shared.features.traces.latest[city, (others + visits["time"][:, None]) % LATEST]
    others[near > 0] = near[near > 0] - 1


def plan_erasures(
    shared: SharedState, work: Erasures, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    cutoffs, markers = [], [[m.key, m.digest, m.until, 0] for m in work.markers]
    for user_id, record, received_ms in zip(work.user_ids, records, work.received_ms, strict=True):
        until = received_ms // 1000
        # A visit that came before the request goes even if a fast clock dated it later. One that
        # came after, on another partition, and is dated after, is the user's fresh start.
        if record and header_word(record, h.RECEIVED_MS, 2) <= received_ms:
            until = max(until, int(collect([record], [None])["time"].max()))
        cutoffs.append(min(until + 1, NEVER))
        markers.append(shared.markers.marker(user_id, until, received_ms))
    change = _trim(shared, work.user_ids, records, archives, cutoffs, stamp, markers)
    change.counters["forgotten"] = len(markers)
    return change


def plan_expiry(
    shared: SharedState, work: Expiry, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    return _trim(shared, work.user_ids, records, archives, [work.before] * len(records), stamp, [])


def _trim(
    shared: SharedState,
    user_ids: list[str],
    records: Stored,
    archives: Mapping[str, bytes],
    cutoffs: list[int],
    stamp: int,
    markers: list[list[object]],
) -> Change:
    """Drop each user's visits dated before their cutoff, and build their record from the rest."""
    found = [
        (user_id, record, cutoff)
        for user_id, record, cutoff in zip(user_ids, records, cutoffs, strict=True)
        if record and header_word(record, h.OLDEST) < cutoff
    ]
    ids, stored = [each[0] for each in found], [each[1] for each in found]
    visits = collect(stored, [archives.get(user_id) for user_id in ids])
    user = np.cumsum(visits["person"] != np.roll(visits["person"], 1))
    user -= user[:1]
    visits = visits[np.lexsort((visits["time"], user))]
    kept = visits["time"] >= np.array([each[2] for each in found], np.int64)[user]
    received = np.array([header_word(record, h.RECEIVED_MS, 2) for record in stored], np.int64)
    new = recording.arrivals(visits[kept], user[kept], len(ids), received[user[kept]])
    done = recording.record(
        shared.buffers, shared.places.rows, recording.join([None] * len(ids)), new, stamp
    )

    gone = visits[~kept]
    last = first_visits(np.concatenate((visits[kept], gone)))[kept.sum() :]
    had, left = repeats(visits)[~kept], repeats(visits, kept)[~kept]
    rebuilt = recording.split(done.records, ids)
    archived = {user_id: b"" for user_id in ids if archives.get(user_id)}
    return Change(
        Removed(gone, last, had, left, markers) if len(gone) or markers else None,
        records=dict.fromkeys(ids, b"") | rebuilt,
        rewritten=archived | recording.split(done.spilled, ids),
        counters={"checkins": -len(gone), "users": len(rebuilt) - len(ids)},
    )
