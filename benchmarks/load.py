"""Light load generators: librdkafka, records encoded beforehand, and a fixed pace."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice, takewhile

import click
import orjson
from confluent_kafka import Consumer, Producer, TopicPartition

from flaneur.store.head import Partition
from flaneur.store.settings import Settings
from flaneur.streams.kafka.topics import Admin, Topics, client_config

RATE = 200
"""Queries a second, wherever latency is measured."""
_LONGEST_SECONDS = 3600
_REPLY_SECONDS = 120


def reader(settings: Settings, starts: Mapping[Partition, int]) -> closing[Consumer]:
    options = {"group.id": "bench", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer(client_config(settings) | options)
    consumer.assign([TopicPartition(*at, offset) for at, offset in starts.items()])
    return closing(consumer)


def ticks(rate: float, number: int) -> Iterator[int]:
    """Count on a schedule that does not wait for the system under test."""
    began = time.perf_counter()
    for tick in range(number):
        if (early := began + tick / rate - time.perf_counter()) > 0:
            time.sleep(early)
        yield tick


class Asker:
    """Sends top-10 queries to a namespace's topic, and times each until its reply is read."""

    def __init__(self, settings: Settings, users: Sequence[str]) -> None:
        self._settings, self._topics = settings, Topics.of(settings)
        self._tails = cycle([orjson.dumps({"user_id": user})[1:] for user in users])
        self.latest = b""
        """The last reply."""

    def paced(self, seconds: float) -> list[float]:
        return self._ask(ticks(RATE, round(seconds * RATE)), linger_ms=0)

    def burst(self, number: int) -> float:
        """Replies a second, to queries sent all at once."""
        return number / max(self._ask(iter(range(number)), linger_ms=5))

    @contextmanager
    def meanwhile(self) -> Iterator[list[float]]:
        """Ask at the usual pace throughout a block. The list is filled when the block ends."""
        latencies: list[float] = []
        stop = threading.Event()
        schedule = takewhile(lambda _: not stop.is_set(), ticks(RATE, _LONGEST_SECONDS * RATE))
        with ThreadPoolExecutor(1) as pool:
            asking = pool.submit(self._ask, schedule, 0)
            try:
                yield latencies
            finally:
                stop.set()
        latencies += asking.result()

    def _ask(self, schedule: Iterator[int], linger_ms: int) -> list[float]:
        extents = Admin(self._settings).extents(self._topics.recommendations)
        producer = Producer(client_config(self._settings) | {"linger.ms": linger_ms})
        producer.list_topics(self._topics.queries, timeout=10)
        run = time.time_ns()
        sent: dict[bytes, float] = {}
        latencies = []

        def send() -> None:
            for number, tail in zip(schedule, self._tails, strict=False):
                key = b"%d-%d" % (run, number)
                sent[key] = time.perf_counter()
                producer.produce(self._topics.queries, b'{"request_id":"%b",%b' % (key, tail), key)
                producer.poll(0)

        ends = {at: extent.end for at, extent in extents.items()}
        with reader(self._settings, ends) as consumer, ThreadPoolExecutor(1) as pool:
            consumer.poll(0.2)  # Connects.
            sending, heard = pool.submit(send), time.perf_counter()
            while not sending.done() or sent:
                reply, now = consumer.poll(0.05), time.perf_counter()
                if reply is not None and (began := sent.pop(reply.key(), None)):
                    latencies.append(now - began)
                    self.latest, heard = reply.value(), now
                    if b'"status":"error"' in self.latest[:100]:
                        raise click.ClickException(f"a query failed: {self.latest.decode()}")
                elif now > heard + _REPLY_SECONDS:
                    raise click.ClickException(f"{len(sent)} queries had no reply")
            sending.result()
        producer.flush(10)
        return latencies


def trickle(settings: Settings, records: Sequence[tuple[str, bytes]], rate: int) -> None:
    """Send check-ins at a steady rate, in 500 small lots a second."""
    producer = Producer(client_config(settings) | {"partitioner": "murmur2_random"})
    topic, lot, waiting = Topics.of(settings).checkins, rate // 500, iter(records)
    for _ in ticks(500, len(records) // lot):
        for key, value in islice(waiting, lot):
            producer.produce(topic, value, key)
        producer.poll(0)
    producer.flush(30)
