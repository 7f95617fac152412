"""A namespace's tallies, which commits add to, and the report that is made of them."""

import time
from itertools import islice

from flaneur.models.measuring.report import make_report
from flaneur.models.measuring.tallies import Tallies
from flaneur.models.messages.report import SHOWN_DAYS, Report
from flaneur.store.scenarios import all_scenarios
from flaneur.store.store import Store

_KEY = "tallies"
_DELETED_AT_ONCE = 5000


def read_tallies(store: Store) -> Tallies:
    """In one command, so that sums which belong together are from the same commit."""
    with store.connection() as client:
        stored = client.hgetall(store.key(_KEY))
    return Tallies({name.decode(): int(amount) for name, amount in stored.items()})


def read_report(store: Store, days: int = SHOWN_DAYS) -> Report:
    tallies, scenarios = read_tallies(store), all_scenarios(store)
    return make_report(tallies, scenarios, store.reports(), time.time(), days)


def prune_tallies(store: Store) -> None:
    names = iter(read_tallies(store).outdated())
    with store.connection() as client:
        while some := list(islice(names, _DELETED_AT_ONCE)):
            client.hdel(store.key(_KEY), *some)
