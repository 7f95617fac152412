"""A namespace with a worker of each role, and the means to drive and read it."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from flaneur.store.store import Store
from flaneur.streams.client.blocking import Client
from flaneur.streams.status import StatusReader
from tests.support.commands import PATIENCE, Flaneur, eventually

COUNTS = ("checkins", "users", "places")


@dataclass
class Deployment:
    flaneur: Flaneur
    client: Client
    store: Store
    reader: StatusReader

    def feed(self, checkins):
        self.client.check_in_many(checkins)
        return self.settle()

    def settle(self):
        """The status, once everything sent has been applied."""
        eventually(lambda: self.reader.read()["lag"] == 0)
        return self.reader.read()

    def counts(self):
        status = self.settle()
        return tuple(status[name] for name in COUNTS)

    def answer(self, version, **query):
        """An answer from that model version, once the query worker has loaded it."""
        eventually(lambda: self.client.recommend(**query).model_version == version)
        return self.client.recommend(**query)


@contextmanager
def deployed(settings, directory, roles=("ingest", "serve")):
    with ExitStack() as stack:
        flaneur = stack.enter_context(Flaneur(settings, directory))
        workers = [flaneur.start(role) for role in roles]
        for worker in workers:
            worker.wait_for("joined the group")
        client = stack.enter_context(Client(settings, timeout=PATIENCE))
        store = stack.enter_context(Store(settings))
        yield Deployment(flaneur, client, store, StatusReader(settings))
