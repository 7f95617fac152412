import socket
import stat
from types import SimpleNamespace

import psutil
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from redis import Redis

from flaneur.local.kafka import LocalKafka
from flaneur.local.ports import HOST, free_port
from flaneur.local.redis import LocalRedis
from flaneur.local.server import ServerError


def assert_private(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {HOST}
    assert stat.S_IMODE(server.directory.stat().st_mode) == 0o700


def test_redis_is_private_and_keeps_its_data_through_a_crash(own_redis):
    assert_private(own_redis)
    Redis.from_url(own_redis.url).set("kept", "yes")
    own_redis.kill()
    assert not own_redis.running
    own_redis.start()
    assert Redis.from_url(own_redis.url).get("kept") == b"yes"


def test_kafka_is_private_and_keeps_its_data_through_a_crash_and_a_new_port(own_kafka):
    assert_private(own_kafka)
    client = {"bootstrap.servers": own_kafka.address, "log_level": 0}
    admin, producer = AdminClient(client), Producer(client)
    admin.create_topics([NewTopic("kept")])["kept"].result()
    producer.produce("kept", b"yes")
    assert producer.flush(60) == 0
    own_kafka.kill()

    with LocalKafka(own_kafka.directory) as again:
        consumer = Consumer({"bootstrap.servers": again.address, "group.id": "reader"})
        consumer.assign([TopicPartition("kept", 0, 0)])
        assert consumer.poll(60).value() == b"yes"
        consumer.close()


@pytest.mark.parametrize("server", [LocalKafka, LocalRedis])
def test_a_taken_port_is_named(server, tmp_path):
    with socket.create_server((HOST, 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(OSError, match=f"port {port}, wanted for {server.name}, is taken"):
            server(tmp_path, port).start()


def test_a_running_server_is_neither_adopted_nor_stopped(own_redis, tmp_path):
    intruder = LocalRedis(tmp_path / "other", own_redis.port)
    with pytest.raises(OSError, match="is taken"):
        intruder.start()
    intruder.stop()
    assert Redis.from_url(own_redis.url).ping()


def test_two_servers_cannot_share_a_folder(own_redis):
    with pytest.raises(ServerError, match="another Redis is using"):
        LocalRedis(own_redis.directory).start()


def test_ports_that_are_not_yet_in_use_are_not_given_out_twice():
    assert len({free_port() for _ in range(500)}) == 500


@pytest.mark.server
def test_redis_starts_under_a_locale_that_is_not_installed(tmp_path, monkeypatch):
    for name in ("LANG", "LC_ALL"):
        monkeypatch.setenv(name, "xx_XX.UTF-8")
    with LocalRedis(tmp_path) as redis:
        assert redis.running


@pytest.mark.server
def test_a_server_that_stops_on_a_full_disk_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(ServerError, match=r"the disk that holds .* is full"):
        LocalRedis(tmp_path, config={"maxmemory": "plenty"}).start()


@pytest.mark.server
def test_a_server_that_will_not_start_points_to_its_log(tmp_path):
    redis = LocalRedis(tmp_path, config={"maxmemory": "plenty"})
    with pytest.raises(ServerError, match=str(redis.log)):
        redis.start()
    assert "maxmemory" in redis.log.read_text()
