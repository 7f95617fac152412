"""Model settings belong to the namespace, and no single process overrules them."""

import json
import time

import pytest
from click.testing import CliRunner

from flaneur.batch.export import export
from flaneur.cli import cli
from flaneur.commands.options import environment
from flaneur.models.messages.scenarios import Scenario
from flaneur.store import config
from flaneur.store.errors import DeploymentError
from flaneur.store.lease import Lease
from flaneur.store.model_versions import publish
from flaneur.store.replica import Replica
from flaneur.store.scenarios import all_scenarios, set_scenario
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.deployment import deployed
from tests.support.writing import checkin, dump, new_writer, write


def run(settings, *arguments, status=0, input="", **variables):
    env = environment(settings) | variables
    result = CliRunner().invoke(cli, list(map(str, arguments)), input, env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def stored(settings):
    return json.loads(run(settings, "config", "--json").stdout)


def given(settings, **values):
    return Store(type(settings)(**settings.model_dump(exclude_unset=True) | values))


def test_the_first_worker_chooses_and_one_that_differs_is_told_how_to_change_it(settings):
    config.agree(given(settings, private_categories="Clinic, Bar", min_visitors=2))
    config.agree(given(settings))
    config.agree(given(settings, private_categories="Bar, Clinic", factors=32))
    with pytest.raises(DeploymentError, match="`flaneur config set min_visitors 3`"):
        config.agree(given(settings, min_visitors=3))
    assert Replica(given(settings, min_visitors=3)).engine.shared.settings.min_visitors == 2


def test_a_first_worker_with_the_defaults_has_chosen_too(settings):
    config.agree(given(settings))
    with pytest.raises(DeploymentError, match="config set private_categories"):
        config.agree(given(settings, private_categories="Bar"))


@pytest.mark.parametrize("visits", [0, 3], ids=["new", "from before there were settings"])
def test_a_retention_is_never_taken_from_a_worker(settings, visits):
    write(new_writer(Store(settings)), [checkin(at=1_700_000_000 + n) for n in range(visits)])
    with pytest.raises(DeploymentError, match="`flaneur config set retention_days 1`"):
        config.agree(given(settings, retention_days=1))
    assert stored(settings)["retention_days"] is None


def test_a_retention_that_deletes_says_how_many_and_asks(settings):
    now = int(time.time())
    write(new_writer(Store(settings)), [checkin(at=now - day * 86_400 - 60) for day in range(5)])
    assert "Delete" not in run(settings, "config", "set", "retention_days", 30).output
    for answer in ("", "n\n"):
        refused = run(settings, "config", "set", "retention_days", 2, status=1, input=answer)
        assert "deletes 3 of the 5 stored visits" in refused.output
        assert stored(settings)["retention_days"] == 30
    run(settings, "config", "set", "retention_days", 2, input="y\n")
    assert stored(settings)["retention_days"] == 2
    run(settings, "config", "set", "retention_days", "none")
    assert stored(settings)["retention_days"] is None


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("min_visitor", "2", "did you mean min_visitors?"),
        ("min_visitors", "0", "greater than or equal to 1"),
        ("retention_days", "inf", "retention_days"),
        ("private_categories", "[1", "private_categories"),
        ("kafka", "localhost:1", "FLANEUR_KAFKA"),
    ],
)
def test_a_bad_setting_is_named_and_stores_nothing(settings, name, value, cause):
    assert cause in run(settings, "config", "set", name, value, status=2).stderr
    assert not dump(Store(settings))


def test_a_flag_before_the_subcommand_chooses_the_namespace(settings, new_settings):
    other = new_settings()
    run(settings, "config", "--namespace", other.namespace, "set", "seed", 7)
    assert (stored(settings)["seed"], stored(other)["seed"]) == (0, 7)
    run(other, "config", "unset", "seed")
    assert stored(other)["seed"] == 0


def test_a_misspelt_variable_is_named_without_its_value(settings):
    variables = {"FLANEUR_REDIS_PASWORD": "hush", "FLANEUR_SERVE_SERVICE_HOST": "127.0.0.1"}
    [line] = run(settings, "settings", **variables).stderr.splitlines()
    assert "PASWORD" in line and "mean FLANEUR_REDIS_PASSWORD" in line and "hush" not in line


def test_a_change_survives_a_retrain_under_way_and_an_emptied_redis(settings):
    store = Store(settings)
    writer = new_writer(store)
    with Lease(store) as lease:
        retrain = Replica(store)
        run(settings, "config", "set", "min_visitors", 4)
        publish(lease, retrain, retrain.engine, None)
    write(writer, [checkin()])
    assert writer.replica.engine.shared.settings.min_visitors == 4
    with store.connection() as client:
        client.delete(*dump(store))
    writer.replica.reload()
    assert stored(settings)["min_visitors"] == 4


def test_an_export_carries_settings_and_scenarios_and_overrules_nothing(new_settings, tmp_path):
    source, empty, live = new_settings(), new_settings(), new_settings()
    chosen = {"private_categories": ["Bar"], "retention_days": 9, "seed": 1}
    config.update(Store(source), lambda _: chosen)
    home = Scenario(defaults={"k": 3}, variants={"a": {"share": 0.5, "beta": 0.1}})
    set_scenario(Store(source), "home", home)
    export(Store(source), tmp_path / "export")

    assert "home is as exported" in run(empty, "publish", tmp_path / "export").output
    assert stored(empty) == stored(source) and all_scenarios(Store(empty)) == {"home": home}

    write(new_writer(Store(live)), [checkin()])
    set_scenario(Store(live), "home", Scenario())
    config.update(Store(live), lambda _: {"private_categories": ["Gym"], "seed": 2})
    assert "config set retention_days 9" in run(live, "publish", tmp_path / "export").output
    kept = {"private_categories": ["Gym", "Bar"], "retention_days": None, "seed": 2}
    assert stored(live).items() >= kept.items()
    assert all_scenarios(Store(live)) == {"home": Scenario()}


def test_running_workers_take_up_a_change_and_a_newcomer_that_differs_stops(settings, tmp_path):
    now = int(time.time())
    with deployed(settings, tmp_path) as live:
        recent = [checkin(f"u{n}", at=now - 600 - n) for n in range(5)]
        live.feed([*recent, checkin("old", at=now - 3 * 86_400)])

        def offered():
            return [item.poi_id for item in live.client.recommend(lat=48.85, lon=2.35).items]

        eventually(offered)
        done = live.flaneur.run("ingest", "--retention-days", 1, check=False)
        assert done.returncode == 1 and "flaneur config set retention_days 1" in done.stderr
        run(settings, "config", "set", "private_categories", "Café")
        eventually(lambda: not offered())
        assert live.settle()["checkins"] == 6
        run(settings, "config", "set", "retention_days", 1, "--yes")
        live.flaneur.started[0].wait_for("swept expired visits")
        assert live.settle().items() >= {"checkins": 5, "swept": 1}.items()
        assert [worker.poll() for worker in live.flaneur.started] == [None, None]
