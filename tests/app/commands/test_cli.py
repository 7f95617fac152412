import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import click
import pytest
from click.testing import CliRunner

from flaneur.cli import cli
from flaneur.commands.options import environment, flag, variable, with_settings
from flaneur.local.ports import HOST
from flaneur.store.settings import Settings

COMMANDS = cli.list_commands(None)
HEAVY = {"numba", "faust", "pyarrow", "scipy", "rattler", "jgo"}


def imported_by_help(*commands):
    """The top-level modules that a fresh interpreter loads to show these commands' help."""
    script = (
        "import sys; from flaneur.cli import cli\n"
        f"for name in {commands}: cli([*name.split(), '--help'], standalone_mode=False)\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    return set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split("\n")[-2].split()
    )


def test_help_loads_nothing_slow():
    assert not imported_by_help("") & (HEAVY | {"pydantic", "numpy", "rich"})
    assert not imported_by_help(*COMMANDS) & HEAVY


@pytest.mark.parametrize("name", COMMANDS)
def test_no_flag_has_two_meanings(name):
    command = cli.get_command(None, name)
    for each in [command, *getattr(command, "commands", {}).values()]:
        flags = [option for param in each.params for option in param.opts]
        assert len(flags) == len(set(flags))


@click.command()
@with_settings
def echo(settings):
    click.echo(json.dumps(environment(settings)))


def test_every_setting_is_a_flag_and_a_flag_beats_its_variable():
    assert {p.opts[0] for p in echo.params} == set(map(flag, Settings.model_fields))
    variables = {"FLANEUR_FACTORS": "8", "FLANEUR_SEED": "3", "FLANEUR_KAFKA_TLS": "true"}
    result = CliRunner().invoke(echo, ["--factors", "16", "--no-kafka-tls"], env=variables)
    assert json.loads(result.output) == variables | {
        "FLANEUR_FACTORS": "16",
        "FLANEUR_KAFKA_TLS": "false",
    }


@pytest.mark.parametrize("categories", [(), ("Home, sweet", '"Bar"')])
def test_settings_reach_a_child_process_unchanged(categories, monkeypatch):
    settings = Settings(private_categories=categories, retention_days=0.5, http_token="secret")
    for name, value in environment(settings).items():
        monkeypatch.setenv(name, value)
    assert Settings() == settings


def test_settings_are_listed_without_their_secrets():
    secrets = ["--redis", f"redis://me:hunter2@{HOST}:1", "--http-token", "hunter2"]
    output = CliRunner().invoke(cli, ["settings", *secrets]).output
    assert "hunter2" not in output
    assert all(variable(name) in output for name in Settings.model_fields)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["settings", "--factors", "0"], "factors"),
        (["settings", "--redis", "hunter2@somewhere"], "redis://"),
        (["retrain", "--schedule", "at night"], "not a cron schedule"),
        (["retrain", "--dry-run", "--history"], "only one of"),
        (["up", "--kafka-port", "7", "--redis-port", "7"], "a port of their own"),
        (["demo", "missing.csv"], "does not exist"),
        (["forget", ""], "1 to 256 characters"),
        (["retrian"], "No such command"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    result = CliRunner().invoke(cli, arguments)
    [line] = result.stderr.splitlines()
    assert result.exit_code in (1, 2)
    assert cause in line and "hunter2" not in line


def test_each_command_names_the_server_that_is_down(flaneur, tmp_path):
    file = tmp_path / "one.jsonl"
    file.write_text('{"user_id": "u", "poi_id": "p", "timestamp": 1700000000}')
    needs_both = [["status"], ["ingest"], ["serve"], ["forget", "u"]]
    needs = {
        "Kafka": [*needs_both, ["publish", file], ["recommend", "--user", "u"]],
        "Redis": [
            *needs_both,
            *(["retrain"], ["retrain", "--schedule", "0 3 * * *"], ["rollback"]),
            *(["export", tmp_path / "out"], ["inspect", "user", "u"]),
        ],
    }
    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        address = f"{HOST}:{deaf.getsockname()[1]}"
        down = {"Kafka": {"kafka": address}, "Redis": {"redis": f"redis://{address}"}}
        with ThreadPoolExecutor(8) as pool:
            runs = [
                (server, pool.submit(flaneur.run, *command, check=False, **down[server]))
                for server, commands in needs.items()
                for command in commands
            ]
    for server, run in runs:
        done = run.result()
        assert done.returncode == 1, done
        assert len(done.stderr.splitlines()) == 1, done
        assert f"{server} at {address}" in done.stderr, done
