"""Kafka and Redis in containers, for machines that have a Docker engine."""

from contextlib import contextmanager
from pathlib import Path

from flaneur.local.ports import HOST, free_port

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"


def _like_compose(service, ready_line, inner_port, port):
    """A container with the image, command and variables that docker-compose.yml gives it."""
    import yaml
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    spec = yaml.safe_load(COMPOSE_FILE.read_text())["services"][service]
    container = DockerContainer(spec["image"], command=spec.get("command"))
    for name, value in spec.get("environment", {}).items():
        container.with_env(name, str(value))
    # `with_bind_ports` takes only a port, and would publish it on every interface.
    container.ports[f"{inner_port}/tcp"] = (HOST, port)
    return container.waiting_for(LogMessageWaitStrategy(ready_line))


@contextmanager
def kafka_container():
    port = free_port()
    container = _like_compose("kafka", "Kafka Server started", 9092, port)
    container.with_env(
        "KAFKA_ADVERTISED_LISTENERS", f"HOST://{HOST}:{port},INTERNAL://localhost:19092"
    )
    with container:
        yield f"{HOST}:{port}"


@contextmanager
def redis_container():
    port = free_port()
    with _like_compose("redis", "Ready to accept connections", 6379, port):
        yield f"redis://{HOST}:{port}"
