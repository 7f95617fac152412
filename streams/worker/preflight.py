"""What a worker checks before it spends seconds importing Faust and numba."""

from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.topics import ensure_topics


def check_servers(settings: Settings) -> None:
    """Raise unless Redis and Kafka are up and fit for use. Creates the missing topics."""
    with Store(settings) as store:
        store.check()
    ensure_topics(settings)
