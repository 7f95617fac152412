"""A worker's Prometheus metrics. Those read from Redis are the same on every worker."""

import time
from collections.abc import Mapping
from functools import cache, partial

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from flaneur.models.messages.replies import Answer, Failure
from flaneur.store.head import Head, Partition
from flaneur.store.store import Memory
from flaneur.streams.worker.report_metrics import ReportMetrics

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics:
    """Every name starts with `flaneur_`."""

    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.results = ReportMetrics()
        self.registry.register(self.results)
        counter = partial(Counter, namespace="flaneur", registry=self.registry)
        gauge = partial(Gauge, namespace="flaneur", registry=self.registry)
        seconds = partial(Histogram, namespace="flaneur", registry=self.registry, buckets=_SECONDS)

        self.healthy = gauge("healthy", "1 while /healthz passes.")
        self.records = counter("records", "Records taken from a topic.", ["topic"])
        self.rejects = counter("rejects", "Records sent to rejects.", ["topic", "code"])
        self.conflicts = counter("conflicts", "Commits planned again after another worker's.")
        self.reloads = counter("reloads", "Reloads of the engine.", ["cause"])
        queries = counter("queries", "Replies, by ok or error code.", ["outcome"])
        self._queries = cache(queries.labels)
        self._latency = seconds("query_seconds", "From a query's receipt to its reply.")
        self.freshness = seconds(
            "freshness_seconds", "From Kafka's receipt of a batch's oldest record to its commit."
        )
        self._lag = gauge("lag_records", "Records waiting for this worker.", ["topic", "partition"])
        self._totals = gauge("stored", "The namespace's totals, as in flaneur status.", ["what"])
        self._version = gauge("model_version", "The live model. 0 until the first retrain.")
        self._age = gauge("model_age_seconds", "Time since the live model was trained, or NaN.")
        self._journal = gauge("journal_bytes", "Journal entries that the snapshot does not cover.")
        self._erasure = gauge("erasure_pending", "1 while an erased user is still in the journal.")
        self._erasure_age = gauge("erasure_pending_seconds", "How long the oldest has been there.")
        self._rewrite = gauge("rewrite_pending", "1 while an erased user may be in Redis's files.")
        self._lost_at = gauge("last_loss_timestamp_seconds", "When records were last lost, or 0.")
        self._used = gauge("redis_used_bytes", "Redis's memory in use, or NaN if it is not shown.")
        self._limit = gauge("redis_limit_bytes", "Redis's maxmemory. 0 is no limit.")

    def count_reply(self, reply: Answer | Failure, received: float) -> None:
        self._queries(reply.error.code if isinstance(reply, Failure) else "ok").inc()
        self._latency.observe(time.time() - received)

    def show_lag(self, lag: Mapping[Partition, int]) -> None:
        self._lag.clear()
        for (topic, partition), records in lag.items():
            self._lag.labels(topic, partition).set(records)

    def show_store(self, head: Head, memory: Memory) -> None:
        for what, total in (head.counters | {"places": head.places}).items():
            self._totals.labels(what).set(total)
        self._version.set(head.version)
        self._age.set(time.time() - (head.trained_at or float("nan")))
        self._journal.set(head.written - head.compacted)
        self._erasure.set(head.erasure_pending)
        self._erasure_age.set(time.time() - head.erasure_since if head.erasure_since else 0)
        self._rewrite.set(head.rewrite_pending)
        self._lost_at.set(head.lost_at)
        self._used.set(memory.used or float("nan"))
        self._limit.set(memory.limit)
