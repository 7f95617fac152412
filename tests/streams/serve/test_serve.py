import json
import secrets

import pytest

from flaneur.batch.generate import generate
from flaneur.models.recommender import Recommender
from flaneur.streams.kafka.topics import ensure_topics
from tests.support.commands import eventually
from tests.support.deployment import deployed
from tests.support.topics import Reader, send
from tests.support.workers import get, joined, metric
from tests.support.writing import checkin

WHEN = "2025-06-14T19:00:00+02:00"
CENTRE = {"lat": 48.853, "lon": 2.349}


class Asker:
    def __init__(self, deployment, replies):
        self.deployment, self.replies = deployment, replies
        self.settings, self.worker = deployment.flaneur.settings, deployment.flaneur.started[1]

    def send(self, **query):
        request_id = secrets.token_hex(4)
        send(self.settings, "queries", [{"request_id": request_id} | query], partition=0)
        return request_id

    def __call__(self, **query):
        return self.replies.find(request_id=self.send(**query))

    def places(self, **query):
        return [item["poi_id"] for item in self(**query)["items"]]


@pytest.fixture(scope="module")
def asker(new_settings, tmp_path_factory):
    settings = new_settings(partitions=2, query_timeout=6)
    with (
        deployed(settings, tmp_path_factory.mktemp("serve")) as deployment,
        Reader(settings, "recommendations") as replies,
    ):
        asker = Asker(deployment, replies)
        asker.from_the_empty_store = asker(user_id="ann", **CENTRE)
        send(settings, "checkins", [checkin("ann", "cafe"), checkin("bob", "park")])
        deployment.settle()
        yield asker


def test_an_empty_store_a_stranger_and_a_large_k_get_proper_answers(asker):
    assert (asker.from_the_empty_store["status"], asker.from_the_empty_store["items"]) == ("ok", [])
    stranger = asker(user_id="nobody", k=500, **CENTRE)
    assert not stranger["personalized"] and stranger["_key"] == stranger["request_id"].encode()
    assert {"cafe", "park"} <= {item["poi_id"] for item in stranger["items"]}


def test_a_query_waits_for_its_checkin_without_holding_up_others(asker):
    last = send(asker.settings, "checkins", [checkin("bob", "cafe")], partition=1)
    waiting = asker.send(user_id="cy", after=last | {"offset": last["offset"] + 1})
    assert asker(user_id="ann")["status"] == "ok"
    assert waiting not in [reply["request_id"] for reply in asker.replies.read()]
    send(asker.settings, "checkins", [checkin("cy", "cafe")], partition=1)
    reply = asker.replies.find(request_id=waiting)
    assert reply["personalized"] and "cafe" not in [item["poi_id"] for item in reply["items"]]


def test_a_wait_for_a_checkin_that_never_comes_expires_on_both_routes(asker):
    never = {"after": {"partition": 0, "offset": 10**9}}
    waiting = asker.send(**never)
    assert json.loads(get(asker.worker, "/recommend", never)[1])["error"]["code"] == "expired"
    assert asker.replies.find(request_id=waiting)["error"]["code"] == "expired"
    eventually(lambda: metric(asker.worker, "flaneur_queries_total", outcome="expired") == 2)


def test_a_flood_of_held_queries_is_bounded_and_leaves_room_for_others(asker):
    never = {"after": {"partition": 0, "offset": 10**9}}
    large = never | {"exclude_poi_ids": [f"{n:024}" for n in range(10_000)]}
    send(asker.settings, "queries", [large | {"request_id": f"flood{n}"} for n in range(70)])
    # The first are turned away for want of room, not for having waited.
    eventually(lambda: "too large ones" in json.dumps(asker.replies.read(), default=str))

    receipt = send(asker.settings, "checkins", [checkin("dee", "cafe")], partition=0)
    coming = receipt | {"offset": receipt["offset"] + 1}
    waiting = asker.send(user_id="dee", after=coming)
    assert get(asker.worker, "/recommend", {"user_id": "ann"})[0] == 200
    send(asker.settings, "checkins", [checkin("dee", "park")], partition=0)
    assert asker.replies.find(request_id=waiting)["status"] == "ok"


def test_a_query_can_wait_for_several_records_of_both_topics(asker):
    place = send(asker.settings, "places", [{"poi_id": "pier"}], partition=1) | {"topic": "places"}
    visit = send(asker.settings, "checkins", [checkin("eve", "cafe")], partition=1)
    waiting = asker.send(user_id="eve", after=[place | {"offset": place["offset"] + 1}, visit])
    assert asker(after=[place, visit])["status"] == "ok"
    assert waiting not in [reply["request_id"] for reply in asker.replies.read()]
    send(asker.settings, "places", [{"poi_id": "pier"} | CENTRE], partition=1)
    assert "pier" in [item["poi_id"] for item in asker.replies.find(request_id=waiting)["items"]]


def test_a_place_edit_shows_in_the_next_answer(asker):
    for closed in (False, True, False):
        send(asker.settings, "places", [{"poi_id": "zoo", "closed": closed} | CENTRE], key=b"zoo")
        asker.deployment.settle()
        assert ("zoo" in asker.places(user_id="ann")) != closed


@pytest.mark.parametrize("partition", [0, 1])
def test_replies_and_errors_go_to_the_partition_asked_for(asker, partition):
    for fields in ({}, {"radius": 1}, {"k": 0}, {"city": "Atlantis"}):
        reply = asker(reply_partition=partition, **fields)
        assert (reply["_partition"], reply["status"]) == (partition, "error" if fields else "ok")


@pytest.mark.parametrize("partition", [2, -1])
def test_a_reply_partition_that_does_not_exist_gets_an_error(asker, partition):
    error = asker(reply_partition=partition)["error"]
    assert error["code"] == "invalid_query" and "reply_partition" in error["message"]


def test_a_query_with_nobody_to_reply_to_is_rejected(asker):
    with Reader(asker.settings, "rejects") as rejects:
        for value, code in ((None, "tombstone"), (b"{", "invalid_json"), ({"k": 1}, "invalid")):
            receipt = send(asker.settings, "queries", [value])
            assert rejects.find(**receipt)["code"] == code


def test_a_reply_too_large_for_kafka_becomes_an_error(asker):
    wordy = {"lat": -33.9, "lon": 151.2, "category": [f"{n:x}" * 512 for n in range(16)]}
    send(asker.settings, "places", [{"poi_id": f"wordy {n}"} | wordy for n in range(200)])
    asker.deployment.settle()
    assert "larger than Kafka accepts" in asker(k=200, lat=-33.9, lon=151.2)["error"]["message"]


def test_queries_sent_while_no_worker_ran_expire_and_a_clean_stop_repeats_none(flaneur, settings):
    ensure_topics(settings)
    with Reader(settings, "recommendations") as replies:
        send(settings, "queries", [{"request_id": "old"}], partition=0)
        worker = joined(flaneur.start("serve", query_timeout=0.1))
        assert replies.find(request_id="old")["error"]["code"] == "expired"
        assert worker.stop() == 0
        send(settings, "queries", [{"request_id": "new"}], partition=0)
        flaneur.start("serve", query_timeout=3600)
        assert replies.find(request_id="new")["status"] == "ok"
        assert len(replies.read()) == 2


def test_answers_match_the_in_process_engine_for_the_same_history(new_settings, tmp_path):
    world, local = generate(30_000), Recommender()
    queries = [
        {"user_id": f"u{n}", "timestamp": WHEN, "request_id": "r"} | fields
        for n in range(10)
        for fields in ({}, {"beta": 0, "model": "bpr"}, {"radius_km": 2, "k": 30} | CENTRE)
    ]
    with deployed(new_settings(partitions=1), tmp_path) as deployment:
        deployment.feed(world.checkins())
        local.learn(world.checkins())
        expected = [_nearly(local.recommend(**query).model_dump()) for query in queries]
        assert [deployment.client.recommend(**query).model_dump() for query in queries] == expected

        # In a burst, two threads share each batch.
        settings = deployment.flaneur.settings
        burst = [query | {"request_id": str(n)} for n, query in enumerate(queries * 20)]
        with Reader(settings, "recommendations") as replies:
            send(settings, "queries", burst)
            for n, query in enumerate(burst):
                reply = replies.find(request_id=query["request_id"])
                assert reply["items"] == expected[n % len(queries)]["items"]


def _nearly(value):
    """An index that grew place by place sums its float32 scores in another order."""
    if isinstance(value, dict):
        return {name: _nearly(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_nearly(each) for each in value]
    return pytest.approx(value, rel=1e-4, abs=1e-6) if isinstance(value, float) else value
