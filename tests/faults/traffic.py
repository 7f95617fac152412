"""The fault run's input, sent without keys, and its queries."""

import logging
import random
import threading
from collections import Counter, deque
from operator import itemgetter

from confluent_kafka import Producer

from flaneur.batch.generate import generate
from flaneur.streams.kafka.topics import Admin, client_config, ensure_topics
from tests.faults.mixing import mix_in_other_events
from tests.support.commands import PATIENCE, eventually
from tests.support.exact import assert_holds_exactly
from tests.support.topics import Reader, encoded

log = logging.getLogger(__name__)

BAD = [None, b"\xff\xfe", b'{"user_id": ', b'{"user_id": "u1", "poi_id": "p1"}']


class Traffic:
    """Sends bursts on demand, and a trickle of events and queries all the time."""

    def __init__(self, settings, size, seed):
        self.world, self._random = generate(size, cities=3, seed=seed), random.Random(seed)
        self._events = self.world.checkins()
        self._same_as, erased = mix_in_other_events(self._events, self._random)
        repeats = self._random.sample(self._events[:size], size // 50)
        others = [each for each in self._events if "type" in each]
        sent = [*self._events, *erased, *repeats, *self._random.choices(others, k=size // 50)]
        bad = self._random.choices(BAD, k=size // 500)
        self.expected = {"checkins": size, "duplicates": len(repeats), "rejected": len(bad)}
        self._topics = ensure_topics(settings)
        values = [(self._topics.checkins, value) for value in [*map(encoded, sent), *bad]]
        self._random.shuffle(values)
        self._sent = len(values)
        self._places = [{"poi_id": a, "same_as": b} for a, b in self._same_as.items()]
        for place in self._places:
            values.insert(self._random.randrange(size // 2), (self._topics.places, encoded(place)))
        self.asked = []
        self._unsent, self._users = deque(values), size // 50
        # Idempotent and patient, so that Kafka holds every record whatever happens.
        config = {"enable.idempotence": True, "message.timeout.ms": 0}
        config |= {"queue.buffering.max.messages": 0, "sticky.partitioning.linger.ms": 0}
        self._producer = Producer(client_config(settings) | config)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._trickle, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def __iter__(self):
        return iter(self._events)

    def burst(self, count):
        for _ in range(count):
            try:
                self._producer.produce(*self._unsent.popleft())
            except IndexError:
                return

    def finish(self):
        self.__exit__()
        self.burst(len(self._unsent))
        assert self._producer.flush(PATIENCE) == 0

    def assert_applied(self, settings, status):
        """Every event counted once, every bad record rejected, and every query replied to."""
        assert_holds_exactly(settings, self, self._places, self._same_as)
        assert (status["checkins"], status["lost"], status["resets"]) == (
            self.expected["checkins"],
            0,
            0,
        ), status
        # After a timeout librdkafka may start a new epoch, and send a stored batch again.
        held = sum(each.end for each in Admin(settings).extents(self._topics.checkins).values())
        extra = [status[name] - self.expected[name] for name in ("duplicates", "rejected")]
        assert min(extra) >= 0 and sum(extra) <= held - self._sent, (status, held, self._sent)
        with Reader(settings, "rejects") as rejects:
            source = itemgetter("partition", "offset")
            eventually(lambda: len({*map(source, rejects.read())}) == status["rejected"])
        with Reader(settings, "recommendations") as replies:
            eventually(lambda: {each["request_id"] for each in replies.read()} >= {*self.asked})
            outcomes = Counter(each.get("error", {}).get("code", "ok") for each in replies.read())
        log.warning("%s; replies to %d queries: %s", status, len(self.asked), dict(outcomes))
        assert outcomes["ok"] and outcomes.keys() <= {"ok", "expired"}

    def _trickle(self):
        while not self._done.wait(0.05):
            self.burst(2)
            self.asked.append(f"q{len(self.asked)}")
            user_id = f"u{self._random.randrange(self._users)}"
            query = encoded({"request_id": self.asked[-1], "user_id": user_id})
            self._producer.produce(self._topics.queries, query)
            self._producer.poll(0)
