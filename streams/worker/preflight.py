"""What a worker checks before it spends seconds importing Faust and numba."""

from flaneur.store import config
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.topics import Topics, ensure_topics


def check_servers(settings: Settings, role: str) -> None:
    """Raise unless Redis and Kafka are up and fit for use, and the model settings agree.

    Creates the missing topics.
    """
    topics = Topics.of(settings)
    needed = (topics.checkins, topics.places, topics.rejects) if role == "ingest" else topics
    with Store(settings) as store:
        store.check()
        ensure_topics(settings, *needed)
        config.agree(store)
