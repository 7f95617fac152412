"""The namespace's model settings. Only those that were chosen are stored; the rest are defaults.

A change starts a new lineage, so every worker reloads its engine, and no commit that was planned
under the old settings is taken.
"""

import secrets
import shlex
from collections.abc import Callable, Mapping
from typing import Any

import orjson
from pydantic import ConfigDict

from flaneur.models.settings import ModelSettings
from flaneur.store.errors import DeploymentError
from flaneur.store.head import FORMAT, Head
from flaneur.store.store import Store

Chosen = dict[str, Any]
"""Settings by name, as JSON values."""

RETENTION = "retention_days"


class _Storable(ModelSettings):
    model_config = ConfigDict(allow_inf_nan=False)


def chosen(head: Head) -> Chosen:
    return orjson.loads(head.settings or "{}")


def model_settings(store: Store, head: Head) -> ModelSettings:
    """The stored settings, or, before there are any, those that `agree` would store."""
    values = _offered(store) if head.settings is None else chosen(head)
    if unknown := values.keys() - ModelSettings.model_fields.keys():
        raise DeploymentError(
            f"namespace {store.settings.namespace} has the setting {min(unknown)}, "
            "which this release does not know"
        )
    return ModelSettings(**values)


def agree(store: Store) -> None:
    """Refuse to go on if this process was given settings other than the namespace's.

    A namespace that has none yet takes this process's, except for a retention.
    """
    while True:
        head = store.open()
        _refuse_differences(store, model_settings(store, head))
        if head.settings is not None or initialise(store, _offered(store)):
            return


def initialise(store: Store, values: Chosen) -> bool:
    """Store these settings, unless the namespace has some."""
    return _replace(store, None, values, upgrade_to=0)


def update(store: Store, change: Callable[[Chosen], Chosen]) -> None:
    """Replace the chosen settings with a function of them. Raises `ValidationError`."""
    while True:
        head = store.open()
        values = validated(change(chosen(head)))
        if _replace(store, head.settings, values, upgrade_to=FORMAT):
            return


def validated(values: Mapping[str, Any]) -> Chosen:
    return _Storable(**values).model_dump(mode="json", exclude_unset=True)


def spell(value: Any) -> str:
    """A value as `flaneur config set` takes it."""
    if value is None or isinstance(value, str):
        return value or "none"
    whole = isinstance(value, float) and value.is_integer()
    return orjson.dumps(int(value) if whole else value).decode()


def _given(store: Store) -> Chosen:
    names = set(ModelSettings.model_fields)
    return store.settings.model_dump(mode="json", include=names, exclude_unset=True)


def _offered(store: Store) -> Chosen:
    return {name: value for name, value in _given(store).items() if name != RETENTION}


def _refuse_differences(store: Store, settings: ModelSettings) -> None:
    stored = settings.model_dump(mode="json")
    differences = [
        f"{name} is {spell(stored[name])} in namespace {store.settings.namespace}, and this "
        f"process was given {spell(value)}: leave out FLANEUR_{name.upper()} and its flag, or "
        f"change it for every worker with `flaneur config set {name} {shlex.quote(spell(value))}`"
        for name, value in _given(store).items()
        if _unordered(value) != _unordered(stored[name])
    ]
    if differences:
        raise DeploymentError("; ".join(differences))


def _unordered(value: Any) -> Any:
    return set(value) if isinstance(value, list) else value


def _replace(store: Store, old: str | None, values: Chosen, upgrade_to: int) -> bool:
    new = orjson.dumps(values, option=orjson.OPT_SORT_KEYS)
    return bool(store.run("configure", old or "", new, secrets.token_hex(8), upgrade_to))
