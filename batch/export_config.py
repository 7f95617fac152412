"""The model settings and the scenarios that an export carries. This loads no engine."""

import shlex

import orjson
from pydantic import ValidationError

from flaneur.batch.files.export import Config
from flaneur.batch.files.options import FileError
from flaneur.models.messages.base import explain
from flaneur.store import config
from flaneur.store.store import Store

_ADDITIVE = ("private_categories", "sensitive_categories")
"""What either side hides stays hidden."""


def stored_config(store: Store) -> Config:
    with store.connection() as client:
        scenarios = client.hgetall(store.key("scenarios"))
    return Config(
        settings=config.chosen(store.head()),
        scenarios={name.decode(): orjson.loads(text) for name, text in scenarios.items()},
    )


def restore_config(store: Store, exported: Config) -> list[str]:
    """Add what the namespace has not chosen for itself, and say what was done.

    A retention is added only to a namespace with no visits, so that it deletes nothing unasked.
    """
    try:
        wanted = config.validated(exported.settings)
    except ValidationError as error:
        raise FileError(f"the export has a bad setting: {explain(error)}") from None

    def merged(own: config.Chosen) -> config.Chosen:
        new = wanted.copy()
        if store.head().checkins:
            new.pop(config.RETENTION, None)
        both = {name: own[name] + new[name] for name in _ADDITIVE if name in own and name in new}
        return new | own | {name: list(dict.fromkeys(names)) for name, names in both.items()}

    config.update(store, merged)
    with store.connection() as client:
        for name, scenario in exported.scenarios.items():
            client.hsetnx(store.key("scenarios"), name, orjson.dumps(scenario))

    now, lines = stored_config(store), []
    for name, value in wanted.items():
        if name in _ADDITIVE or now.settings.get(name) == value:
            lines.append(f"{name} is {config.spell(now.settings[name])}.")
        else:
            command = f"flaneur config set {name} {shlex.quote(config.spell(value))}"
            lines.append(f"Kept this namespace's {name}; for the export's, run `{command}`.")
    for name, scenario in exported.scenarios.items():
        same = now.scenarios[name] == scenario
        lines.append(f"Scenario {name} is " + ("as exported." if same else "this namespace's own."))
    return lines
