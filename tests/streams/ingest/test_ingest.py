import base64
from functools import partial

from flaneur.batch.generate import generate
from flaneur.store.store import Store
from flaneur.streams.kafka.topics import ensure_topics
from tests.support.commands import eventually
from tests.support.exact import assert_holds_exactly
from tests.support.topics import Reader, encoded, send
from tests.support.workers import get, joined, metric, settled
from tests.support.writing import checkin

BAD = [
    ("tombstone", None),
    ("invalid_utf8", b'{"user_id": "\xff\xfe"}'),
    ("invalid_json", b'{"user_id": '),
    ("invalid_json", b""),
    ("invalid_json", b"[" * 10_000),
    ("invalid", encoded(checkin(lat=float("nan")))),
    ("invalid", encoded(checkin(lon=180.5))),
    ("invalid", encoded(checkin(user="u" * 257))),
    ("future", encoded(checkin(at=4_000_000_000))),
    ("too_large", encoded(checkin(note="x" * 900_000))),
]


def test_each_bad_record_is_rejected_with_its_reason_and_the_next_is_applied(flaneur, settings):
    topics = ensure_topics(settings)
    good = [checkin(at=n) for n in range(len(BAD))]
    mixed = [each for (_, bad), then in zip(BAD, good, strict=True) for each in (bad, then)]
    send(settings, "checkins", mixed, key=b"\xffkey", partition=2)
    send(settings, "places", [{"poi_id": "cafe", "lat": 91, "lon": 0}], partition=0)
    worker = joined(flaneur.start("ingest"))

    assert settled(settings)["rejected"] == len(BAD) + 1
    assert_holds_exactly(settings, good)
    with Reader(settings, "rejects") as rejects:
        assert "lat" in rejects.find(topic=topics.places, code="invalid")["reason"]
        for n, (code, value) in enumerate(BAD):
            reject = rejects.find(topic=topics.checkins, partition=2, offset=2 * n)
            assert (reject["code"], reject["_key"]) == (code, b"\xffkey") and reject["reason"]
            kept = reject["value_base64"] and base64.b64decode(reject["value_base64"])
            assert reject["truncated"] == (code == "too_large")
            assert (kept or None) == ((value and value[:65_536]) or None)
        assert len(rejects.read()) == len(BAD) + 1

    eventually(lambda: get(worker, "/healthz")[0] == 200)
    eventually(lambda: metric(worker, "flaneur_stored", what="checkins") == len(good))
    assert metric(worker, "flaneur_rejects_total", code="invalid") == 4
    assert metric(worker, "flaneur_freshness_seconds_count") >= 2
    assert "48.85" not in worker.output
    assert flaneur.json("status")["checkins"] == len(good)
    assert flaneur.json("inspect", "user", "ann")["centres"][0]["checkins"] == len(good)
    assert "Café" in flaneur.run("inspect", "city", "Paris").stdout
    assert worker.stop() == 0


def test_unkeyed_records_count_once_when_one_of_two_workers_is_killed(flaneur, settings):
    checkins = generate(40_000, users=200).checkins()
    stream = checkins + checkins[::100]
    doomed, survivor = (flaneur.start("ingest", session_timeout=6, http_port=None) for _ in "12")
    for worker in (doomed, survivor):
        eventually(partial(_shares, worker))
    send(settings, "checkins", stream[:30_000])
    store = Store(settings)
    eventually(lambda: metric(doomed, "flaneur_records_total"))
    doomed.kill()
    send(settings, "checkins", stream[30_000:])
    assert store.head().checkins < len(checkins)

    status = settled(settings)
    assert (status["checkins"], status["duplicates"], status["users"]) == (40_000, 400, 200)
    assert status["places"] == len({each["poi_id"] for each in checkins})
    assert_holds_exactly(settings, checkins)


def _shares(worker):
    """Whether the worker's latest assignment is half of the check-ins."""
    return worker.output.rpartition("joined the group")[2].count(".checkins:") == 2


def test_a_backlog_is_committed_in_smaller_batches_once_queries_are_coming(flaneur, settings):
    ensure_topics(settings)
    with Store(settings) as store, Reader(settings, "recommendations") as replies:
        joined(flaneur.start("serve"))
        assert not store.has_queries()
        send(settings, "checkins", [checkin(at=n) for n in range(20_000)], partition=0)

        def is_noticed():
            send(settings, "queries", [{"request_id": "q"}])
            return replies.find(request_id="q") and store.has_queries()

        eventually(is_noticed)
        with store.connection() as redis:
            flaneur.started[0].stop()
            redis.persist(store.key("asked"))  # however long the next worker takes to start
        worker = joined(flaneur.start("ingest"))
        settled(settings)
    # At full size, three would do.
    eventually(lambda: metric(worker, "flaneur_freshness_seconds_count") >= 8)
