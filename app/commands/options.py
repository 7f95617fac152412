"""Settings as flags. A flag wins over its FLANEUR_* variable, which wins over the default."""

import json
import os
from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from inspect import getdoc
from typing import Any

import click
from pydantic import SecretStr, ValidationError

from flaneur.models.messages.base import explain
from flaneur.store.settings import Settings

Callback = Callable[..., Any]

# Keeps the settings apart from a command's own parameters.
_PREFIX = "setting_"


def flag(name: str) -> str:
    """A setting's flag."""
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    """A setting's environment variable."""
    return f"FLANEUR_{name.upper()}"


def as_text(value: object) -> str:
    """A setting's value as its flag or variable takes it."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return json.dumps(value) if isinstance(value, tuple | dict | bool) else str(value)


def environment(settings: Settings) -> dict[str, str]:
    """The variables that give another process the same settings."""
    chosen = settings.model_dump(exclude_unset=True, exclude_none=True)
    return {variable(name): as_text(value) for name, value in chosen.items()}


def settings_options(*shown: str, without: tuple[str, ...] = ()) -> Callable[[Callback], Callback]:
    """Give a command a flag for each setting, and pass it `settings`.

    Its help lists only the settings in `shown`. Those in `without` get no flag.
    """
    names = [name for name in Settings.model_fields if name not in without]

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def call(*args: Any, **params: Any) -> Any:
            flags = {name: params.pop(_PREFIX + name) for name in names}
            context = click.get_current_context()
            if subcommand := context.invoked_subcommand:
                # So that a flag means the same before the subcommand as after it.
                given = {_PREFIX + name: v for name, v in flags.items() if v is not None}
                context.default_map = {subcommand: given}
            else:
                _name_unknown_variables()
            try:
                settings = Settings(**{name: v for name, v in flags.items() if v is not None})
            except ValidationError as error:
                raise click.UsageError(f"bad setting: {explain(error)}") from error
            return callback(*args, settings=settings, **params)

        call.__doc__ = f"{getdoc(callback)}\n\nEvery setting is a flag: see `flaneur settings`."
        for name in reversed(names):
            _option(name, hidden=name not in shown)(call)
        return call

    return decorate


def with_settings(callback: Callback) -> Callback:
    """`settings_options` for a command that reaches Kafka and Redis."""
    return settings_options("kafka", "redis", "namespace")(callback)


def closest(name: str, names: list[str]) -> str:
    """The end of a message about a name that is not among these."""
    return "".join(f"; did you mean {near}?" for near in get_close_matches(name, names, 1, 0.75))


def _name_unknown_variables() -> None:
    known = [variable(name) for name in Settings.model_fields]
    for name, value in os.environ.items():
        # Kubernetes adds such variables for every service whose name starts with flaneur.
        of_service = "_SERVICE_" in name or "_TCP" in name or value.startswith("tcp://")
        if name.upper().startswith("FLANEUR_") and name.upper() not in known and not of_service:
            hint = closest(name.upper(), known)
            click.echo(f"Warning: {name!r} is not a setting, and is ignored{hint}", err=True)


def _option(name: str, hidden: bool) -> Callable[[Callback], Callback]:
    """Values stay text, so that pydantic checks flags and variables alike."""
    field = Settings.model_fields[name]
    switch = field.annotation is bool
    return click.option(
        f"{flag(name)}/{flag('no_' + name)}" if switch else flag(name),
        _PREFIX + name,
        default=None,
        hidden=hidden,
        metavar=None if switch else "VALUE",
        help=field.description,
        show_default=False if field.default is None else as_text(field.default),
    )
