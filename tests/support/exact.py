"""The state that depends only on the set of records, from Redis and from one batch in memory."""

from datetime import datetime

from flaneur.models.recommender import Recommender
from flaneur.store.replica import Replica
from flaneur.store.store import Store


def stored_state(settings):
    with Store(settings) as store:
        replica = Replica(store)
        users = [
            user
            for page in replica.scan(reload=True)
            for user in zip(page.user_ids, page.records, page.archives, strict=True)
        ]
    return _state(replica.engine, users)


def batch_state(checkins):
    batch = Recommender()
    batch.learn(checkins)
    users = [(u, record, bytes(batch.archives.get(u, b""))) for u, record in batch.records.items()]
    return _state(batch.engine, users)


def assert_holds_exactly(settings, checkins):
    """Redis holds these check-ins, none lost and none doubled, and what follows from them."""
    stored = stored_state(settings)
    given = {_identity(checkin) for checkin in checkins}
    assert len(stored["visits"]) == len(given), "check-ins were lost or doubled"
    assert set(stored["visits"]) == given, "other check-ins were stored"
    for name, expected in batch_state(checkins).items():
        # Compared apart from the assertion, since pytest's diff of such values takes minutes.
        is_equal = stored[name] == expected
        assert is_equal, f"the stored {name} differ from a batch computation"


def _state(engine, users):
    descriptions = ((user_id, engine.describe_user(record)) for user_id, record, _ in users)
    return {
        "visits": sorted(
            _identity(each) for user in users for each in engine.export_checkins(*user)
        ),
        "centres": {u: (about["centres"], about["fine_centres"]) for u, about in descriptions},
        "counts": {c["full_name"]: engine.describe_city(c["full_name"]) for c in engine.cities()},
        "places": engine.place_count,
    }


def _identity(checkin):
    time = checkin["timestamp"]
    seconds = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time
    return checkin["user_id"], checkin["poi_id"], int(seconds)
