"""`flaneur config`."""

import json
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from flaneur.commands.options import closest, settings_options
from flaneur.commands.reading import printable
from flaneur.models.messages.base import explain
from flaneur.models.settings import ModelSettings
from flaneur.store import config
from flaneur.store.settings import Settings
from flaneur.store.store import Store

if TYPE_CHECKING:
    from flaneur.batch.files.export import Config

_FIELDS = ModelSettings.model_fields
_with_redis = settings_options("redis", "namespace", without=tuple(_FIELDS))


@click.group("config", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@_with_redis
def command(settings: Settings, as_json: bool) -> None:
    """Show the namespace's model settings, which every worker and retrain uses."""
    if click.get_current_context().invoked_subcommand:
        return
    with Store(settings) as store:
        head = store.head()
    if not head.erasure_key:
        click.echo(f"Namespace {settings.namespace} is new, so these are the defaults.", err=True)
    chosen = config.chosen(head)
    values = ModelSettings().model_dump(mode="json") | chosen
    if as_json:
        return click.echo(json.dumps(values))
    width = max(map(len, values)) + 2
    for name, value in values.items():
        note = "" if name in chosen else click.style("  (default)", dim=True)
        click.echo(f"{name:{width}}{printable(config.spell(value))}{note}")


@command.command("set")
@click.argument("name")
@click.argument("value")
@click.option("--yes", is_flag=True, help="Do not ask before a retention deletes stored visits.")
@_with_redis
def set_(settings: Settings, name: str, value: str, yes: bool) -> None:
    """Change a setting. Running workers take it up within seconds.

    A list is comma-separated or JSON, and replaces the stored one. `none` turns a retention off.
    """
    name = _known(name)
    absent = _FIELDS[name].default is None and value.lower() in ("none", "null", "")
    try:
        values = config.validated({name: None if absent else value})
    except ValidationError as error:
        raise click.UsageError(printable(f"bad value: {explain(error)}")) from error
    with Store(settings) as store:
        if days := values.get(config.RETENTION):
            _confirm_retention(store, days, yes)
        config.update(store, lambda chosen: chosen | values)
    _announce(settings, name, values[name])


@command.command("unset")
@click.argument("name")
@_with_redis
def unset(settings: Settings, name: str) -> None:
    """Put a setting back to its default."""
    name = _known(name)
    with Store(settings) as store:
        store.require()
        config.update(store, lambda chosen: {k: v for k, v in chosen.items() if k != name})
    _announce(settings, name, _FIELDS[name].default)


def restore(settings: Settings, exported: "Config") -> None:
    """Give the namespace an export's settings and scenarios, and say what it kept of its own."""
    from flaneur.batch.export_config import restore_config

    if exported.settings or exported.scenarios:
        with Store(settings) as store:
            for line in restore_config(store, exported):
                click.echo(printable(line))


def _known(name: str) -> str:
    name = name.lower().replace("-", "_").removeprefix("flaneur_")
    if name in _FIELDS:
        return name
    if name in Settings.model_fields:
        raise click.UsageError(f"{name} is each process's own; set FLANEUR_{name.upper()} for it")
    hint = closest(name, list(_FIELDS)) or "; `flaneur config` lists them"
    raise click.UsageError(f"there is no model setting called {name!r}{hint}")


def _confirm_retention(store: Store, days: float, yes: bool) -> None:
    if not (stored := store.head().checkins):
        return
    from flaneur.store.maintenance.retention import count_expired
    from flaneur.store.replica import Replica

    if doomed := count_expired(Replica(store), days):
        click.echo(
            f"A retention of {days:g} days deletes {doomed:,} of the {stored:,} stored visits "
            f"in namespace {store.settings.namespace}. This cannot be undone."
        )
        if not yes:
            click.confirm("Delete them?", abort=True)


def _announce(settings: Settings, name: str, value: Any) -> None:
    click.echo(printable(f"{name} is now {config.spell(value)} in namespace {settings.namespace}."))
