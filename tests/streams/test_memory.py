import random
import time

import numpy as np
import psutil

from flaneur.store.store import Store
from tests.support.topics import send
from tests.support.workers import joined, settled
from tests.support.writing import checkin

ROUNDS, EACH = 24, 8000


def test_memory_levels_off_with_a_fixed_population_and_retention(flaneur, settings, own_redis):
    brief = {"redis": own_redis.url, "retention_days": 3 / 86_400, "journal_mb": 0.5}
    settings, draw = settings.model_copy(update=brief), random.Random(5).randrange
    workers = [flaneur.start(role, **brief) for role in ("ingest", "serve")]
    processes = [psutil.Process(joined(worker).pid) for worker in workers]
    store, samples = Store(settings), []
    for _ in range(ROUNDS):
        now = int(time.time())
        send(settings, "checkins", [checkin(draw(1000), draw(1000), now) for _ in range(EACH)])
        stored = settled(settings)["checkins"]
        samples.append((stored, store.memory().used, *(p.memory_info().rss for p in processes)))
        time.sleep(max(now + 1 - time.time(), 0))

    # The first third is for filling up. A leak would make the last third's peak 1.5 × the middle's.
    middle, last = np.array(samples).reshape(3, ROUNDS // 3, -1).max(axis=1)[1:]
    stored, redis, *resident = zip(middle, last, strict=True)
    assert 0 < stored[1] < 8 * EACH
    assert store.head().written > 2 * redis[1]
    assert redis[1] < 1.3 * redis[0]
    assert all(after < before + 8 * 2**20 for before, after in resident)
