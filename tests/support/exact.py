"""The state that depends only on the set of records, from Redis and from one batch in memory."""

from flaneur.models.recommender import Recommender
from flaneur.store.replica import Replica
from flaneur.store.store import Store
from tests.models.engine.streams import corrected, identity, standing


def stored_state(settings):
    with Store(settings) as store:
        replica = Replica(store)
        users = [
            user
            for page in replica.scan(reload=True)
            for user in zip(page.user_ids, page.records, page.archives, strict=True)
        ]
    return _state(replica.engine, users)


def batch_state(events, places=()):
    batch = Recommender()
    batch.update_places(places)
    batch.learn(events)
    users = [(u, record, bytes(batch.archives.get(u, b""))) for u, record in batch.records.items()]
    return _state(batch.engine, users)


def assert_holds_exactly(settings, events, places=(), same_as=None):
    """Redis holds what these events come to, none lost and none doubled, and what follows."""
    stored, right = stored_state(settings), corrected(events, same_as)
    assert len(stored["events"]) == len(right), "events were lost or doubled"
    # Compared apart from the assertions, since pytest's diff of such values takes minutes.
    is_equal = set(stored["events"]) == set(map(identity, right))
    assert is_equal, "other events were stored"
    for name, expected in batch_state(right, places).items():
        is_equal = stored[name] == expected
        assert is_equal, f"the stored {name} differ from a batch computation"


def _state(engine, users):
    abouts = ((user_id, engine.describe_user(record)) for user_id, record, _ in users)
    events = standing(each for user in users for each in engine.export_checkins(*user))
    return {
        "events": events,
        "visits": [each for each in events if each[0] == "checkin"],
        "centres": {u: (a["centres"], a["fine_centres"]) for u, a in abouts if a},
        "counts": {c["full_name"]: engine.describe_city(c["full_name"]) for c in engine.cities()},
        "places": engine.place_count,
    }
