"""Real servers for every test: local ones, or containers with `--servers docker`."""

import os
import secrets

import pytest

from flaneur.local.kafka import LocalKafka
from flaneur.local.redis import LocalRedis
from flaneur.store.settings import Settings
from tests.support import containers
from tests.support.commands import Flaneur

# A test that starts a server by other means carries the `server` mark itself.
SERVER_FIXTURES = {"kafka_address", "redis_url", "own_kafka", "own_redis"}


def pytest_addoption(parser):
    parser.addoption("--servers", choices=["local", "docker"], default="local")


def pytest_configure(config):
    config.addinivalue_line("markers", "server: needs Kafka or Redis; `make quick` leaves it out")
    config.addinivalue_line("markers", "long: takes minutes; only `make faults` runs it")
    # A developer's own settings must never point a test at their deployment.
    for name in [name for name in os.environ if name.upper().startswith("FLANEUR_")]:
        del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker("server")


@pytest.fixture(scope="session")
def use_docker(pytestconfig):
    return pytestconfig.getoption("servers") == "docker"


@pytest.fixture(scope="session")
def kafka_address(use_docker, tmp_path_factory):
    if use_docker:
        with containers.kafka_container() as address:
            yield address
    else:
        with LocalKafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka.address


@pytest.fixture(scope="session")
def redis_url(use_docker, tmp_path_factory):
    if use_docker:
        with containers.redis_container() as url:
            yield url
    else:
        with LocalRedis(tmp_path_factory.mktemp("redis")) as redis:
            yield redis.url


@pytest.fixture(scope="session")
def new_settings(kafka_address, redis_url):
    """Makes settings for a fresh namespace on the shared servers."""

    def make(**overrides):
        shared = {"kafka": kafka_address, "redis": redis_url, "http_port": 0}
        return Settings(**shared | {"namespace": f"test-{secrets.token_hex(4)}"} | overrides)

    return make


@pytest.fixture
def settings(new_settings):
    return new_settings()


@pytest.fixture
def flaneur(settings, tmp_path):
    with Flaneur(settings, tmp_path) as runner:
        yield runner


@pytest.fixture
def own_kafka(tmp_path):
    """A Kafka that the test may stop, kill and start again."""
    with LocalKafka(tmp_path / "kafka") as kafka:
        yield kafka


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that the test may stop, kill and start again."""
    with LocalRedis(tmp_path / "redis") as redis:
        yield redis
