"""`flaneur up` and `flaneur demo`, which bring their own servers."""

import re
import signal
import socket

import psutil
import pytest

from flaneur.local.ports import HOST, free_port, is_free
from flaneur.store.settings import Settings
from flaneur.streams.client.blocking import Client
from tests.support.commands import PATIENCE, Flaneur, eventually

UP = "Flaneur is up"


@pytest.fixture
def ports():
    return {name: free_port() for name in ("kafka", "redis", "http")}


@pytest.fixture
def flaneur(ports, tmp_path):
    settings = Settings(kafka=f"{HOST}:{ports['kafka']}", redis=f"redis://{HOST}:{ports['redis']}")
    with Flaneur(settings, tmp_path) as runner:
        yield runner


@pytest.fixture
def up(ports, tmp_path):
    return ["up", "--dir", tmp_path / "data", *(f"--{k}-port={port}" for k, port in ports.items())]


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))


def test_up_revives_what_dies_keeps_its_data_and_leaves_nothing_running(flaneur, up, ports):
    stack = flaneur.start(*up)
    stack.wait_for(UP)
    stack.wait_for("the next retrain is due")
    for child in descendants(stack):
        if child.cmdline()[-1] == "ingest" or child.name() == "redis-server":
            child.terminate()
    stack.wait_for("restarting it", times=2)
    with Client(flaneur.settings, timeout=PATIENCE) as client:
        client.check_in(user_id="u", poi_id="p", lat=48.85, lon=2.35, category="Café")
        assert client.recommend(user_id="u", include_visited=True).items[0].poi_id == "p"

    started = descendants(stack)
    assert stack.stop() == 0
    assert not running(started)
    assert all(map(is_free, ports.values()))

    stack = flaneur.start(*up, "--servers-only")
    stack.wait_for(UP)
    assert is_free(ports["http"])
    status = flaneur.json("status")
    assert (status["checkins"], status["lag"]) == (1, 0)

    started = descendants(stack)
    stack.kill()
    eventually(lambda: not running(started))


def test_closing_the_terminal_during_start_up_leaves_nothing_running(flaneur, up, ports):
    stack = flaneur.start(*up, "--servers-only")
    eventually(lambda: any("kafka.Kafka" in each.cmdline() for each in running(descendants(stack))))
    started = descendants(stack)
    stack.signal(signal.SIGHUP)
    stack.wait(PATIENCE)
    assert not running(started)


def test_up_names_a_taken_port_before_starting_anything(flaneur, up, ports, tmp_path):
    with socket.create_server((HOST, ports["http"])):
        done = flaneur.run(*up, check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"port {ports['http']}" in line and "--http-port" in line
    assert not (tmp_path / "data").exists()


def test_the_demo_shows_a_list_changing_and_leaves_nothing_behind(flaneur, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    output = flaneur.run("demo").stdout
    assert "km on foot" in output.partition("a day out")[2]

    before, after = output.split("They check in at")
    lists = [re.findall(r"^ *\d+ +(\S.*?)  ", part, re.MULTILINE) for part in (before, after)]
    assert [len(places) for places in lists] == [10, 10]
    assert lists[0] != lists[1]
    assert "a generated city: 50,000 check-ins, 0 duplicates, 0 rejected" in output
    assert not list(scratch.iterdir())
