import json
import socket

from flaneur.store.store import Store
from flaneur.streams.worker.health import Progress
from tests.support.commands import eventually
from tests.support.exact import assert_holds_exactly
from tests.support.topics import Reader, send
from tests.support.workers import get, joined, settled
from tests.support.writing import checkin, forget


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


def test_progress_is_every_partition_in_turn_or_any_within_one_fetch():
    progress, waiting = Progress(), {"a": 9, "b": 9}
    assert progress.made({"a": 0, "b": 0}, waiting, None)
    assert not progress.made({"a": 1, "b": 0}, waiting, 1)
    assert progress.made({"a": 2, "b": 0}, waiting, 1)
    assert not progress.made({"a": 2, "b": 0}, waiting, 1)
    assert progress.made({"a": 2, "b": 1}, waiting, 2)
    for fetch in range(3, 9):
        assert not progress.made({"a": fetch, "b": 1}, waiting, fetch), "b is left behind"
    assert progress.made({"a": 8, "b": 1}, {"a": 9, "b": 0}, None)


def test_erased_users_leave_redis_and_its_file_when_compacted_in_another_process(
    flaneur, settings, own_redis
):
    settings = settings.model_copy(update={"redis": own_redis.url})
    worker = joined(flaneur.start("ingest", redis=own_redis.url, compact_apart_mb=0))
    send(settings, "checkins", [checkin("stays"), checkin("secret"), forget("secret")], partition=0)
    assert settled(settings).items() >= {"checkins": 1, "forgotten": 1}.items()
    worker.wait_for("Redis has rewritten its files")
    assert_holds_exactly(settings, [checkin("stays")])
    assert worker.stop() == 0
    assert not any(b"secret" in file.read_bytes() for file in own_redis.directory.rglob("*.*"))


def test_health_is_reported_while_kernels_compile(flaneur, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    worker = flaneur.start("ingest")
    worker.wait_for("loading the engine")
    status, text = get(worker, "/healthz")
    assert status == 503 and "compiling" in text


def test_a_session_timeout_that_the_broker_refuses_is_named(flaneur):
    done = flaneur.run("ingest", check=False, session_timeout=1)
    assert done.returncode == 1 and "group.min.session.timeout.ms" in done.stderr.splitlines()[-1]


def test_a_taken_port_is_named(flaneur):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = flaneur.run("ingest", check=False, http_port=port)
    assert done.returncode == 1 and f"port {port}" in done.stderr
