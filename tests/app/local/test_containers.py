"""What `--servers docker` asks of Docker, checked against a client that only records it."""

from unittest.mock import Mock, create_autospec

import pytest
from docker.utils import convert_port_bindings
from testcontainers.core import container
from testcontainers.core.config import testcontainers_config
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from tests.support import containers


@pytest.fixture
def docker(monkeypatch):
    kind = create_autospec(container.DockerClient)
    kind.return_value.client = Mock()
    monkeypatch.setattr(container, "DockerClient", kind)
    monkeypatch.setattr(testcontainers_config, "ryuk_disabled", True)
    monkeypatch.setattr(LogMessageWaitStrategy, "wait_until_ready", lambda *_: None)
    return kind.return_value


@pytest.mark.parametrize(
    ("start", "image", "inner"),
    [
        (containers.kafka_container, "apache/kafka", 9092),
        (containers.redis_container, "redis", 6379),
    ],
)
def test_a_container_is_published_on_loopback_at_the_address_given(docker, start, image, inner):
    with start() as address:
        [name], options = docker.create.call_args
        docker.start.assert_called_once()
    port = address.rpartition(":")[2]
    assert name.startswith(f"{image}:")
    binding = {"HostIp": "127.0.0.1", "HostPort": port}
    assert convert_port_bindings(options["ports"]) == {f"{inner}/tcp": [binding]}
    if inner == 9092:
        assert f"HOST://{address}," in options["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    docker.create.return_value.remove.assert_called_once()
