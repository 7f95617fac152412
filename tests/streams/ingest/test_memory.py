import random
import time

import psutil

from flaneur.store import config
from flaneur.store.head import sequence
from flaneur.store.store import Store
from tests.support.commands import eventually
from tests.support.topics import send
from tests.support.workers import joined, settled
from tests.support.writing import checkin

ROUNDS, EACH, JOURNAL_MB = 8, 8000, 0.25


def test_memory_levels_off_with_a_fixed_population_and_retention(flaneur, settings, own_redis):
    brief = {"redis": own_redis.url, "journal_mb": JOURNAL_MB}
    settings, draw = settings.model_copy(update=brief), random.Random(5).randrange
    store = Store(settings)
    config.update(store, lambda _: {"retention_days": 3 / 86_400})
    workers = [flaneur.start(role, **brief) for role in ("ingest", "serve")]
    processes = [psutil.Process(joined(worker).pid) for worker in workers]

    def at_rest():
        head = store.head()
        small = head.written - head.compacted <= max(JOURNAL_MB * 2**20, head.snapshot_bytes / 2)
        return small and head.trimmed == sequence(head.base) and head.checkins == 0

    def after_a_spell():
        """How much is in use depends on the machine's pace, until the workers have caught up."""
        for _ in range(ROUNDS):
            now = int(time.time())
            send(settings, "checkins", [checkin(draw(1000), draw(1000), now) for _ in range(EACH)])
            settled(settings)
            time.sleep(max(now + 1 - time.time(), 0))
        eventually(at_rest)
        resident = [process.memory_info().rss for process in processes]
        return store.head().written, store.memory().used, resident

    after_a_spell()
    written, redis, resident = zip(after_a_spell(), after_a_spell(), strict=True)
    assert written[1] - written[0] > 4 * 2**20
    assert redis[1] < redis[0] + 2**20
    assert all(after < before + 8 * 2**20 for before, after in zip(*resident, strict=True))
