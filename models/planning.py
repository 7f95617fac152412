"""From work and the records it touches to a change. It alters nothing, so it can be redone."""

from collections.abc import Mapping, Sequence

import numpy as np

from flaneur.models import history as h
from flaneur.models import online, recording
from flaneur.models.changes import VISIT, Change, CheckIns, Erasures, Expiry, Removed, Visited
from flaneur.models.jit import Array
from flaneur.models.ledger import visit_keys
from flaneur.models.state import DAY, LATEST, NEVER
from flaneur.models.visits import collect, first_visits, hash_ids, header_word
from flaneur.models.world import World

Stored = Sequence[bytes | None]


def late_users(work: CheckIns, records: Stored) -> list[int]:
    """The users with a check-in old enough that only their archive can tell if it is a repeat."""
    heavy = 4 * h.KEPT * h.VISIT_WORDS
    users = [user for user, record in enumerate(records) if record and len(record) > heavy]
    if not users:
        return []
    until = np.full(len(records), -1)
    headers = np.frombuffer(b"".join([(records[u] or b"")[: len(h.BLANK)] for u in users]), "<u4")
    headers = headers.reshape(-1, h.HEADER)
    until[users] = np.where(headers[:, h.TALLIED], headers[:, h.ARCHIVED_UNTIL].astype(int), -1)
    return np.unique(work.user[work.time <= until[work.user]]).tolist()


def turned_away(world: World, work: CheckIns) -> tuple[Array, Array]:
    """Marks the check-ins of erased users, and those that were past retention when they arrived."""
    erased, days = world.markers.bars(work), world.settings.retention_days
    return erased, ~erased & (work.time < work.received_ms // 1000 - (days or np.inf) * DAY)


def plan_checkins(
    world: World, work: CheckIns, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    old = recording.join(records)
    visits = _as_visits(world, work, old)
    erased, expired = turned_away(world, work)
    which = np.flatnonzero(~(erased | expired | _archived(work, visits, records, archives)))
    if (visits["place"][which] < 0).any():
        raise LookupError("a place was not declared before its check-in was planned")

    users = len(work.user_ids)
    new = recording.arrivals(
        visits[which], work.user[which], users, work.received_ms[which], world.known_places
    )
    vector_words = (len(world.desk.vector) + 1) // 2
    done = recording.record(world.desk, world.places.rows, old, new, stamp, vector_words)
    accepted = np.flatnonzero(done.verdicts.accepted)
    which = which[accepted]
    counters = {"erased": int(erased.sum()), "expired": int(expired.sum()), "checkins": len(which)}
    counters["duplicates"] = len(visits) - sum(counters.values())
    if not len(which):
        return Change(counters=counters)

    visits, training = visits[which], world.generation.training
    vectors = np.zeros((users, 2 * vector_words), np.int16)
    online.starting_vectors(world.desk, old, world.factors, training, world.known_places, vectors)
    steps = _steps(world, work.user[which], visits, done.verdicts.lessons[accepted])
    learnt = vectors.copy()
    online.rehearse(world.factors, learnt, steps, world.desk)
    online.store_vectors(done.records, learnt.view(np.int32), training)

    was_blank = np.diff(old.starts) == h.HEADER
    counters["users"] = int((was_blank & (np.diff(done.records.starts) > 0)).sum())
    first, previous = done.verdicts.first[accepted], done.verdicts.previous[accepted]
    facts = world.places.facts.news(work, which, visits["place"])
    return Change(
        Visited(visits, first, previous, facts, training, vectors, steps),
        records=recording.split(done.records, work.user_ids),
        appended=recording.split(done.spilled, work.user_ids),
        counters=counters,
    )


def _as_visits(world: World, work: CheckIns, old: recording.Records) -> Array:
    halves = old.words[old.starts[:-1, None] + (h.PERSON, h.PERSON + 1)]
    persons = halves.view("<u8")[:, 0]
    strangers = np.flatnonzero(persons == 0)
    persons[strangers] = hash_ids([work.user_ids[user] for user in strangers.tolist()])
    visits = np.empty(len(work.time), VISIT)
    visits["person"], visits["place"] = persons[work.user], world.places.facts.find(work.poi_id)
    visits["time"], visits["lat"], visits["lon"] = work.time, work.lat, work.lon
    return visits


def _archived(
    work: CheckIns, visits: Array, records: Stored, archives: Mapping[str, bytes]
) -> Array:
    """Marks the check-ins that repeat an archived visit."""
    repeated = np.zeros(len(visits), np.bool_)
    if archives:
        order = np.argsort(work.user)
        starts = np.searchsorted(work.user[order], np.arange(len(records) + 1))
        keys = visit_keys(visits)
        for user in late_users(work, records):
            theirs = order[starts[user] : starts[user + 1]]
            stored = np.sort(visit_keys(collect([h.BLANK], [archives[work.user_ids[user]]])))
            nearest = np.searchsorted(stored, keys[theirs]).clip(max=len(stored) - 1)
            repeated[theirs] = stored[nearest] == keys[theirs]
    return repeated


def _steps(world: World, user: Array, visits: Array, lessons: Array) -> Array:
    if world.generation.sampler == "nearby":
        # All but the first negative come from the places lately visited in the same city.
        others = lessons[:, 1, 1:]
        city = world.places.rows["city"][visits["place"], None]
        near = world.traces.latest[city, (others + visits["time"][:, None]) % LATEST]
        others[near > 0] = near[near > 0] - 1
    return np.column_stack((user, lessons.reshape(len(lessons), -1)))


def plan_erasures(
    world: World, work: Erasures, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    cutoffs, markers = [], [[m.key, m.digest, m.until, 0] for m in work.markers]
    for user_id, record, received_ms in zip(work.user_ids, records, work.received_ms, strict=True):
        until = received_ms // 1000
        # A visit that came before the request goes even if a fast clock dated it later. One that
        # came after, on another partition, and is dated after, is the user's fresh start.
        if record and header_word(record, h.RECEIVED_MS, 2) <= received_ms:
            until = max(until, int(collect([record], [None])["time"].max()))
        cutoffs.append(min(until + 1, NEVER))
        markers.append(world.markers.marker(user_id, until, received_ms))
    change = _trim(world, work.user_ids, records, archives, cutoffs, stamp, markers)
    change.counters["forgotten"] = len(markers)
    return change


def plan_expiry(
    world: World, work: Expiry, records: Stored, archives: Mapping[str, bytes], stamp: int
) -> Change:
    return _trim(world, work.user_ids, records, archives, [work.before] * len(records), stamp, [])


def _trim(
    world: World,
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
        world.desk, world.places.rows, recording.join([None] * len(ids)), new, stamp
    )

    gone = visits[~kept]
    last = first_visits(np.concatenate((visits[kept], gone)))[kept.sum() :]
    rebuilt = recording.split(done.records, ids)
    archived = {user_id: b"" for user_id in ids if archives.get(user_id)}
    return Change(
        Removed(gone, last, markers) if len(gone) or markers else None,
        records=dict.fromkeys(ids, b"") | rebuilt,
        rewritten=archived | recording.split(done.spilled, ids),
        counters={"checkins": -len(gone), "users": len(rebuilt) - len(ids)},
    )
