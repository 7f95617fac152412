"""`flaneur scenario`."""

import json
from typing import BinaryIO

import click

from flaneur.commands.options import settings_options
from flaneur.commands.reading import printable
from flaneur.models.messages.scenarios import Scenario, parse_scenario
from flaneur.models.messages.sizes import MAX_QUERY_BYTES
from flaneur.store import scenarios
from flaneur.store.settings import Settings
from flaneur.store.store import Store

_with_redis = settings_options("redis", "namespace")


@click.group("scenario")
def command() -> None:
    """Keep named defaults for queries, with variants that split the users."""


@command.command("set")
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@_with_redis
def set_(settings: Settings, name: str, file: BinaryIO) -> None:
    """Store the JSON in FILE, or - for standard input, as NAME. The next query uses it.

    \b
    {"defaults": {"k": 20},
     "variants": {"a": {"share": 0.5}, "b": {"share": 0.5, "beta": 0.6}}}
    """
    if len(text := file.read(MAX_QUERY_BYTES + 1)) > MAX_QUERY_BYTES:
        raise click.ClickException(f"the scenario is over {MAX_QUERY_BYTES} bytes")
    try:
        scenario = parse_scenario(name, json.loads(text))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise click.ClickException(printable(f"{file.name} is not JSON: {error}")) from None
    except ValueError as error:
        raise click.ClickException(printable(str(error))) from None
    with Store(settings) as store:
        scenarios.set_scenario(store, name, scenario)
    click.echo(_described(name, scenario))


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print them as one JSON object, by name.")
@_with_redis
def list_(settings: Settings, as_json: bool) -> None:
    """Show every scenario."""
    with Store(settings) as store:
        found = scenarios.all_scenarios(store)
    if as_json:
        click.echo(json.dumps({name: each.model_dump() for name, each in found.items()}))
    else:
        none = f"Namespace {settings.namespace} has no scenarios."
        click.echo("\n".join(_described(name, each) for name, each in found.items()) or none)


@command.command("remove")
@click.argument("name")
@_with_redis
def remove(settings: Settings, name: str) -> None:
    """Remove NAME. Queries that still name it get an error."""
    with Store(settings) as store:
        if not scenarios.remove_scenario(store, name):
            raise click.ClickException(f"no scenario is called {printable(name)}")
    click.echo(f"Removed scenario {printable(name)}.")


def _described(name: str, scenario: Scenario) -> str:
    lines = [f"{name}: {json.dumps(scenario.defaults, ensure_ascii=False)}"]
    for label, variant in sorted(scenario.variants.items()):
        fields = json.dumps(variant.model_extra, ensure_ascii=False)
        lines.append(f"  {label}, {variant.share * 100:g}% of users: {fields}")
    return "\n".join(map(printable, lines))
