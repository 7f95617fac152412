"""Retrain and rollback under a running deployment, which the tests share and leave sound."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, groupby
from threading import Event

import pytest

from flaneur.batch import retrain as job
from flaneur.batch.generate import generate
from flaneur.batch.runs import history
from flaneur.batch.schedule import Schedule, next_due
from flaneur.store import config
from flaneur.store.errors import LeaseError
from flaneur.store.lease import Lease
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.deployment import deployed

HISTORY, END = 3000, 1_750_000_000
CHECKINS = generate(5000, end=END).checkins()
DAY = 86_400
RUINED_RETRAIN = """
from flaneur.cli import main
from flaneur.models.training import gate

def verdict_on_ruined_factors(shared, checks, verdict=gate.verdict):
    shared.factors.vectors[0] = float("nan")
    return verdict(shared, checks)

gate.verdict = verdict_on_ruined_factors
main()
"""


@pytest.fixture(scope="module")
def live(new_settings, tmp_path_factory):
    with deployed(new_settings(), tmp_path_factory.mktemp("retrain")) as deployment:
        deployment.feed(CHECKINS[:HISTORY])
        yield deployment


def model(store):
    head = store.head()
    return head.version, head.lineage, head.previous


def lease_is_held(store):
    with store.connection() as redis:
        return redis.exists(store.key("lease"))


def test_traffic_sees_no_error_and_no_gap_through_a_retrain_and_a_rollback(live):
    before, old = live.settle()["checkins"], live.store.head().version
    stop, versions = Event(), []

    def traffic():
        for n, checkin in enumerate(cycle(CHECKINS[HISTORY:])):
            if stop.is_set():
                return n
            live.client.check_in(checkin | {"timestamp": END + n})
            reply = live.client.recommend(user_id=checkin["user_id"], timestamp=END + n)
            assert len(reply.items) == 10
            assert checkin["poi_id"] not in [item.poi_id for item in reply.items]
            versions.append(reply.model_version)
            time.sleep(0.02)

    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(traffic)
        try:
            run = live.flaneur.json("retrain")
            eventually(lambda: sent.done() or versions[-1] == run["model_version"])
            assert f"version {old}" in live.flaneur.run("rollback").stdout
            eventually(lambda: sent.done() or versions[-1] == old)
        finally:
            stop.set()

    assert live.settle()["checkins"] == before + sent.result()
    assert (run["result"], run["training"]["repaired"]) == ("published", 0)
    assert [version for version, _ in groupby(versions)] == [old, run["model_version"], old]
    audit = job.retrain(live.store, dry_run=True).training
    assert (audit["checkins"], audit["repaired"]) == (before + sent.result(), 0)


def test_a_rollback_brings_back_the_old_answers_once_and_no_version_is_reused(live):
    def ranking(version):
        reply = live.answer(version, user_id="u1", model="bpr", timestamp=END)
        return [item.poi_id for item in reply.items]

    first = job.retrain(live.store).model_version
    old = ranking(first)
    config.update(live.store, lambda chosen: chosen | {"factors": 4})
    second = job.retrain(live.store).model_version
    assert ranking(second) != old

    config.update(live.store, lambda _: {})
    assert job.rollback(live.store).model_version == first
    assert ranking(first) == old
    again = live.flaneur.run("rollback", check=False)
    assert again.returncode == 1
    assert again.stderr == "Error: there is no earlier model to go back to\n"
    assert job.retrain(live.store).model_version == second + 1


def test_a_dry_run_changes_nothing_and_is_listed(live):
    before, scheduled = model(live.store), live.store.scheduled()
    assert "would go live" in live.flaneur.run("retrain", "--dry-run").stdout
    assert (model(live.store), live.store.scheduled()) == (before, scheduled)
    assert live.flaneur.json("retrain", "--history")[0]["result"] == "passed"


def test_a_ruined_model_is_refused_with_its_own_exit_status(live):
    before, settings = model(live.store), live.store.settings
    flags = ["--redis", settings.redis, "--namespace", settings.namespace]
    done = subprocess.run(
        [sys.executable, "-c", RUINED_RETRAIN, "retrain", *flags], capture_output=True, text=True
    )
    assert done.returncode == 3, done.stderr
    assert "not finite" in done.stderr
    assert model(live.store) == before
    assert history(live.store)[0].result == "refused"


def test_a_killed_retrain_changes_nothing_and_the_next_one_runs(live):
    before = model(live.store)
    doomed = live.flaneur.start("retrain")
    eventually(lambda: lease_is_held(live.store))
    doomed.kill()
    assert lease_is_held(live.store)
    assert model(live.store) == before
    assert job.retrain(live.store).result == "published"


def test_one_job_runs_at_a_time(live, monkeypatch):
    monkeypatch.setattr(job, "LEASE_WAIT_SECONDS", 0)
    with Lease(live.store):
        for attempt in (job.retrain, job.rollback):
            with pytest.raises(LeaseError, match="another retrain"):
                attempt(live.store)


def test_a_retrain_whose_lease_has_lapsed_cannot_go_live(live):
    def lapse(_stage, _done):
        with live.store.connection() as redis:
            redis.delete(live.store.key("lease"))

    before = model(live.store)
    with pytest.raises(LeaseError):
        job.retrain(live.store, progress=lapse)
    assert model(live.store) == before
    assert history(live.store)[0].result == "failed"


def test_missed_nights_are_made_up_by_one_run(live):
    versions = live.store.head().last_version
    hour = (time.gmtime().tm_hour + 12) % 24
    live.store.set_scheduled(time.time() - 3 * DAY)
    scheduler = live.flaneur.start("retrain", f"--schedule=0 {hour} * * *", "--timezone=UTC")
    eventually(lambda: scheduler.poll() is not None or scheduler.output.count('"level"') >= 2)
    assert scheduler.stop() == 0
    assert scheduler.output.count("the next retrain is due") == 2
    assert live.store.head().version == versions + 1
    assert next_due(Schedule.parse(f"0 {hour} * * *", "UTC"), live.store).timestamp() > time.time()


def test_the_first_night_counts_from_when_a_scheduler_first_ran(settings, monkeypatch):
    nightly, now = Schedule.parse("0 3 * * *", "UTC"), time.time()
    with Store(settings) as store:
        first = next_due(nightly, store)
        assert now < first.timestamp() <= now + DAY
        monkeypatch.setattr(time, "time", lambda: now + 2 * DAY)
        assert next_due(nightly, store) == first
