"""An erased user stays erased, and leaves no trace in Redis."""

import shutil
import time

import cramjam
import numpy as np

from flaneur.batch.generate import generate
from flaneur.batch.retrain import retrain, rollback
from flaneur.models.geo.distance import E7
from flaneur.models.users.visits import hash_ids
from tests.support.commands import eventually
from tests.support.deployment import deployed

USER, HIDEOUT, LAT = "margot-exits", "margot-hideout", 48.8123457
SAMPLED_NEGATIVES = generate(2000).checkins()
OWN = [
    *(
        {**each, "user_id": USER, "timestamp": 1_749_000_000 + n}
        for n, each in enumerate(SAMPLED_NEGATIVES[:400])
    ),
    {
        "user_id": USER,
        "poi_id": HIDEOUT,
        "name": "The Secret Garden",
        "category": "Hermitage",
        "timestamp": 1_749_500_000,
        "lat": LAT,
        "lon": 2.3,
    },
]
TRACES = {
    "id": USER.encode(),
    "hash of the id": hash_ids([USER]).tobytes(),
    "place": HIDEOUT.encode(),
    "place's name": b"Secret Garden",
    "place's category": b"Hermitage",
    "position": np.int32(round(LAT * E7)).tobytes(),
}


def traces(store):
    """Which of the traces occur in any key or value of the server."""
    found = []
    with store.connection() as redis:
        for key in redis.scan_iter():
            match redis.type(key):
                case b"hash":
                    parts = [part for pair in redis.hgetall(key).items() for part in pair]
                case b"stream":
                    parts = [part for _, entry in redis.xrange(key) for part in entry.values()]
                case b"list":
                    parts = redis.lrange(key, 0, -1)
                case _:
                    parts = [redis.get(key) or b""]
            found += [key, *map(unpacked, parts)]
    return {name for name, trace in TRACES.items() if any(trace in part for part in found)}


def unpacked(value):
    return bytes(cramjam.zstd.decompress(value)) if value[:4] == b"\x28\xb5\x2f\xfd" else value


def restore_last_save(redis):
    """As the runbook says."""
    redis.stop()
    shutil.rmtree(redis.directory / "appendonlydir")
    shutil.copy(redis.directory / "dump.rdb", redis.directory / "appendonly.aof")
    redis.start()


def test_erasure_holds_through_resending_rollback_retrain_and_restore(
    new_settings, own_redis, tmp_path
):
    def assert_erased():
        assert live.counts() == without
        eventually(lambda: not live.store.head().erasure_pending)
        assert traces(live.store) == set()
        reply = live.client.recommend(user_id=USER, lat=LAT, lon=2.3, k=500, include_visited=True)
        assert not reply.personalized
        assert HIDEOUT not in [item.poi_id for item in reply.items]

    with deployed(new_settings(redis=own_redis.url), tmp_path) as live:
        live.feed(SAMPLED_NEGATIVES)
        without = live.counts()
        live.feed(OWN)
        retrain(live.store)
        retrain(live.store)
        assert traces(live.store) == set(TRACES)
        with live.store.connection() as redis:
            redis.save()

        assert f"Erased user {USER}" in live.flaneur.run("forget", USER).stdout
        assert traces(live.store) == set()
        assert_erased()

        live.feed(OWN)
        assert_erased()
        rollback(live.store)
        assert_erased()
        assert retrain(live.store).training["repaired"] == 0
        assert_erased()
        restore_last_save(own_redis)
        assert_erased()

        live.feed([{**OWN[0], "timestamp": time.time() + 1}])
        assert live.client.recommend(user_id=USER).personalized


def test_a_user_erased_during_a_retrain_is_not_in_the_new_model(new_settings, own_redis, tmp_path):
    def erase_while_training(stage, _done):
        if stage != "Reading visits" and live.store.has_user(USER):
            done = live.flaneur.run("forget", USER, "--timeout", 0, check=False)
            assert done.returncode == 1
            live.settle()

    with deployed(new_settings(redis=own_redis.url), tmp_path, ["ingest"]) as live:
        live.feed(SAMPLED_NEGATIVES)
        without = live.counts()
        live.feed(OWN)
        assert retrain(live.store, progress=erase_while_training).result == "published"
        assert live.counts() == without
        eventually(lambda: not live.store.head().erasure_pending)
        assert traces(live.store) == set()


def test_with_no_worker_forget_says_that_the_request_is_kept(flaneur):
    done = flaneur.run("forget", USER, "--timeout", 0.2, check=False)
    assert done.returncode == 1
    assert "stored in Kafka" in done.stderr and flaneur.settings.namespace in done.stderr
