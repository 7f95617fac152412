"""Every kind of connection, against servers that require TLS, a certificate and a password."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from flaneur.batch.generate import generate
from flaneur.store.settings import Settings
from tests.support.commands import Flaneur
from tests.support.deployment import deployed
from tests.support.security import PASSWORD, certificate, secure_kafka, secure_redis

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    directory = tmp_path_factory.mktemp("secure")
    cert, key = certificate(directory, "trusted")
    with secure_kafka(directory, cert, key) as kafka, secure_redis(directory, cert, key) as redis:
        both = {"ca_file": cert, "cert_file": cert, "key_file": key, "password": PASSWORD}
        yield Settings(
            kafka=kafka.address,
            kafka_tls=True,
            kafka_username="app",
            redis=redis.url.replace("redis:", "rediss:"),
            http_port=0,
            log_level="debug",
            **{f"{server}_{name}": both[name] for server in ("kafka", "redis") for name in both},
        )


def test_workers_client_and_commands_all_connect_and_show_no_password(secure, tmp_path):
    file = tmp_path / "checkins.jsonl"
    file.write_text("".join(json.dumps(each) + "\n" for each in generate(1000).checkins()))
    with deployed(secure, tmp_path) as live:
        run = live.flaneur.run
        done = [run("publish", file)]
        live.client.check_in(user_id="new", poi_id="p1")
        assert live.client.recommend(user_id="new").personalized
        assert live.counts()[0] == 1001
        done += [run("forget", "new"), run("recommend", "--user", "u1"), run("settings")]
        assert live.flaneur.json("status")["checkins"] == 1000
        said = [each.stdout + each.stderr for each in done]
        said += [worker.output for worker in live.flaneur.started]
    assert PASSWORD not in "".join(said)


def test_a_wrong_password_or_an_untrusted_server_is_named_in_one_line(secure, tmp_path):
    stranger, _ = certificate(tmp_path, "stranger")
    cases = [
        ({"kafka_password": SecretStr("battery-staple")}, "Kafka", "authentication"),
        ({"kafka_ca_file": stranger}, "Kafka", "certificate"),
        ({"redis_password": SecretStr("battery-staple")}, "Redis", "password"),
        ({"redis_ca_file": stranger}, "Redis", "certificate"),
    ]
    flaneur = Flaneur(secure, tmp_path)
    with ThreadPoolExecutor(len(cases)) as pool:
        results = pool.map(lambda case: flaneur.run("status", check=False, **case[0]), cases)
    for (_, server, cause), done in zip(cases, results, strict=True):
        [line] = done.stderr.splitlines()
        assert done.returncode == 1
        assert server in line and cause in line.lower()
        assert "battery-staple" not in line
