import json
import socket

from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.topics import Reader, send
from tests.support.workers import get, joined, settled
from tests.support.writing import checkin


def test_a_worker_held_up_by_a_full_redis_says_so_exits_and_rejects_nothing(
    flaneur, settings, own_redis
):
    settings = settings.model_copy(update={"redis": own_redis.url})
    worker = joined(flaneur.start("ingest", redis=own_redis.url, stall_timeout=8))
    eventually(lambda: get(worker, "/healthz")[0] == 200)
    with Store(settings).connection() as client:
        client.config_set("maxmemory", 1)
    send(settings, "checkins", [checkin()])
    eventually(lambda: "waiting records unhandled" in get(worker, "/healthz")[1])
    assert worker.wait(60) == 1
    lines = [json.loads(line) for line in worker.output.splitlines()]
    assert any("is full" in line["message"] for line in lines)
    assert lines[-1]["level"] == "critical" and "waiting records" in lines[-1]["message"]
    with Reader(settings, "rejects") as rejects:
        assert rejects.read() == []


def test_idle_workers_rebuild_an_emptied_redis_from_kafka(flaneur, settings, own_redis):
    settings = settings.model_copy(update={"redis": own_redis.url})
    joined(flaneur.start("ingest", redis=own_redis.url))
    send(settings, "checkins", [checkin(at=n) for n in range(50)])
    assert settled(settings)["checkins"] == 50
    with Store(settings).connection() as client:
        client.flushall()
    status = settled(settings)
    assert (status["checkins"], status["duplicates"], status["places"]) == (50, 0, 1)


def test_a_taken_port_is_named(flaneur):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = flaneur.run("ingest", check=False, http_port=port)
    assert done.returncode == 1 and f"port {port}" in done.stderr
