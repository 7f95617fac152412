"""Counts and lag, read from Kafka and Redis without loading the engine."""

from typing import Any

from flaneur.store.head import Cursor
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.kafka.topics import Admin, Extent, Topics


class StatusReader:
    """Keeps its connections, for polling. It creates nothing in Kafka or Redis."""

    def __init__(self, settings: Settings) -> None:
        self._store = Store(settings)
        self._admin = Admin(settings)
        self._topics = Topics.of(settings)

    def read(self) -> dict[str, Any]:
        """When `lag` is 0, every figure covers every record that Kafka held at the call."""
        inputs = self._admin.existing(self._topics.checkins, self._topics.places)
        extents = self._admin.extents(*inputs) if inputs else {}
        cursors = self._store.cursors()
        head = self._store.head()
        lag = sum(behind(cursors.get(at), extent) for at, extent in extents.items())
        return head.counters | {
            "places": head.places,
            "private_places": head.private_places,
            "unparsed_hours": head.unparsed_hours,
            # Places are counted a moment after each commit, which is not done until then.
            "lag": max(lag, int(head.noted != head.position)),
            "model_version": head.version,
            "trained_at": head.trained_at,
            "erasure_pending": head.erasure_pending,
            "redis_bytes": self._store.memory().used,
        }


def read_status(settings: Settings) -> dict[str, Any]:
    return StatusReader(settings).read()


def behind(cursor: Cursor | None, extent: Extent) -> int:
    if cursor is None or cursor.topic_id != extent.topic_id:
        return extent.end
    return max(extent.end - cursor.offset, 0)
