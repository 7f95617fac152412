"""The model settings and the scenarios that an export carries. This loads no engine."""

import shlex

from pydantic import ValidationError

from flaneur.batch.files.export import Config
from flaneur.batch.files.options import FileError
from flaneur.models.messages.base import explain
from flaneur.models.messages.scenarios import Scenario
from flaneur.store import config
from flaneur.store.scenarios import all_scenarios, set_scenario
from flaneur.store.store import Store

_ADDITIVE = ("private_categories", "sensitive_categories")
"""What either side hides stays hidden."""


def stored_config(store: Store) -> Config:
    scenarios = {name: each.model_dump(mode="json") for name, each in all_scenarios(store).items()}
    return Config(settings=config.chosen(store.head()), scenarios=scenarios)


def restore_config(store: Store, exported: Config) -> list[str]:
    """Add what the namespace has not chosen for itself, and say what was done.

    A retention is added only to a namespace with no visits, so that it deletes nothing unasked.
    """
    try:
        wanted = config.validated(exported.settings)
        scenarios = {name: Scenario(**each) for name, each in exported.scenarios.items()}
    except ValidationError as error:
        raise FileError(f"the export has a bad setting or scenario: {explain(error)}") from None

    def merged(own: config.Chosen) -> config.Chosen:
        new = wanted.copy()
        if store.head().checkins:
            new.pop(config.RETENTION, None)
        both = {name: own[name] + new[name] for name in _ADDITIVE if name in own and name in new}
        return new | own | {name: list(dict.fromkeys(names)) for name, names in both.items()}

    config.update(store, merged)
    now, lines = config.chosen(store.head()), []
    for name, value in wanted.items():
        if name in _ADDITIVE or now.get(name) == value:
            lines.append(f"{name} is {config.spell(now[name])}.")
        else:
            command = f"flaneur config set {name} {shlex.quote(config.spell(value))}"
            lines.append(f"Kept this namespace's {name}; for the export's, run `{command}`.")
    own = all_scenarios(store)
    for name, scenario in scenarios.items():
        if own.get(name, scenario) == scenario:
            set_scenario(store, name, scenario)
            lines.append(f"Scenario {name} is as exported.")
        else:
            lines.append(f"Kept this namespace's scenario {name}.")
    return lines
