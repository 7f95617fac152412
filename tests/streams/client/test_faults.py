"""What the clients refuse, and what they say when nobody answers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flaneur import Client, QueryError
from flaneur.local.ports import free_port
from flaneur.store.errors import UnavailableError
from flaneur.streams.client.connection import ClosedError
from flaneur.streams.kafka.topics import ensure_topics
from tests.support import topics
from tests.support.commands import PATIENCE


@pytest.fixture
def stranded():
    with Client(kafka=f"127.0.0.1:{free_port()}", timeout=0.3) as client:
        yield client


def test_importing_the_clients_loads_nothing_heavy():
    code = "import sys; from flaneur import AsyncClient, Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "faust", "redis", "pyarrow"} & set(loaded)


def test_bad_arguments_are_refused_before_kafka_is_needed(stranded):
    with pytest.raises(TypeError, match="latitude"):
        stranded.check_in(user_id="u", poi_id="p", latitude=1)
    with pytest.raises(ValueError, match="needs lat and lon"):
        stranded.check_in(user_id="u", poi_id="p", timestamp="2024-01-01T10:00")
    with pytest.raises(ValueError, match="given together"):
        stranded.update_place(poi_id="p", lat=1)
    with pytest.raises(QueryError, match="catgories"):
        stranded.recommend(catgories=["Bar"])


def test_kafka_being_down_is_named(stranded):
    with pytest.raises(UnavailableError, match=f"Kafka at {stranded.settings.kafka}"):
        stranded.check_in(user_id="u", poi_id="p")


def test_a_timeout_names_the_missing_worker(settings, flaneur):
    with Client(settings, timeout=PATIENCE) as client:
        client.check_in(user_id="u", poi_id="p")
        with pytest.raises(TimeoutError, match="no serve worker"):
            client.recommend(timeout=1.5)

        flaneur.start("serve").wait_for("joined the group")
        assert not client.recommend(user_id="u", after=None).personalized
        with pytest.raises(TimeoutError, match="no ingest worker"):
            client.recommend(user_id="u", timeout=1)


def test_closing_fails_waiting_calls_and_later_ones(settings):
    ensure_topics(settings)
    client = Client(settings, timeout=PATIENCE)
    with ThreadPoolExecutor() as pool, topics.Reader(settings, "queries") as queries:
        waiting = pool.submit(client.recommend, request_id="r")
        queries.find(request_id="r")
        with pytest.raises(ValueError, match="still waiting"):
            client.recommend(request_id="r")
        client.close()
        assert isinstance(waiting.exception(), ClosedError)
    with pytest.raises(ClosedError):
        client.forget("u")
