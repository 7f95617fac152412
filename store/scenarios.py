"""A namespace's scenarios: one hash, from each name to its JSON."""

import logging
from collections.abc import Sequence
from functools import lru_cache

from pydantic import ValidationError

from flaneur.models.messages.base import explain
from flaneur.models.messages.scenarios import Scenario
from flaneur.store.store import Store

log = logging.getLogger(__name__)

_KEY = "scenarios"


def set_scenario(store: Store, name: str, scenario: Scenario) -> None:
    with store.connection() as client:
        client.hset(store.key(_KEY), name, scenario.model_dump_json())


def remove_scenario(store: Store, name: str) -> bool:
    """Whether there was one."""
    with store.connection() as client:
        return bool(client.hdel(store.key(_KEY), name))


def all_scenarios(store: Store) -> dict[str, Scenario]:
    with store.connection() as client:
        names = client.hkeys(store.key(_KEY))
    return read_scenarios(store, sorted(name.decode() for name in names))


def read_scenarios(store: Store, names: Sequence[str]) -> dict[str, Scenario]:
    """Those of these names that exist, as they are now."""
    if not names:
        return {}
    with store.connection() as client:
        stored = zip(names, client.hmget(store.key(_KEY), names), strict=True)
    return {name: found for name, value in stored if value and (found := _parsed(name, value))}


@lru_cache(maxsize=64)
def _parsed(name: str, value: bytes) -> Scenario | None:
    """One from a later release, or from an edited export, must not stop a worker."""
    try:
        return Scenario.model_validate_json(value)
    except ValidationError as error:
        log.error("ignoring a scenario: %s", explain(error), extra={"scenario": name})
        return None
