"""Where a client's records were stored, so that its queries can wait for them."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence

from flaneur.models.messages.base import Receipt
from flaneur.streams.client.records import Record, Topic
from flaneur.streams.client.sender import Position

Offsets = dict[int, int]
"""By partition."""

REMEMBERED_USERS = 100_000


class OwnWrites:
    """Thread-safe. With `by_user`, it also keeps each user's last events until they have shown."""

    def __init__(self, by_user: bool) -> None:
        self._by_user = by_user
        self._lock = threading.Lock()
        self._latest: dict[Topic, Offsets] = {"checkins": {}, "places": {}}
        self._unseen: OrderedDict[str, Offsets] = OrderedDict()
        self._merged: OrderedDict[str, str] = OrderedDict()

    def latest(self, topic: Topic) -> Offsets:
        with self._lock:
            return dict(self._latest[topic])

    def add(
        self,
        topic: Topic,
        records: Sequence[Record],
        positions: Sequence[Position],
        before: Offsets,
    ) -> None:
        """`before` is what `latest` gave before the records were sent."""
        with self._lock:
            latest = self._latest[topic]
            for partition, first in dict(reversed(positions)).items():
                if first <= before.get(partition, -1):
                    self._rewind(topic, partition, first)
            for partition, last in dict(positions).items():
                latest[partition] = max(last, latest.get(partition, 0))
            if self._by_user and topic == "checkins":
                self._remember(records, positions)

    def everything(self) -> list[Receipt]:
        with self._lock:
            return [
                Receipt(partition=partition, offset=offset, topic=topic)
                for topic, offsets in self._latest.items()
                for partition, offset in offsets.items()
            ]

    def unseen(self, user_ids: Iterable[str]) -> Offsets:
        """What an answer for these users must wait for."""
        needed: Offsets = {}
        with self._lock:
            for user_id in self._with_merged(user_ids):
                for partition, offset in self._unseen.get(user_id, {}).items():
                    needed[partition] = max(offset, needed.get(partition, 0))
        return needed

    def seen(self, user_ids: Iterable[str], applied: Offsets) -> None:
        """An answer for these users has waited for these offsets."""
        with self._lock:
            for user_id in self._with_merged(user_ids):
                offsets = self._unseen.get(user_id, {})
                if all(offset <= applied.get(p, -1) for p, offset in offsets.items()):
                    self._unseen.pop(user_id, None)

    def _remember(self, records: Sequence[Record], positions: Sequence[Position]) -> None:
        for (key, _, into), (partition, offset) in zip(records, positions, strict=True):
            if key and into:
                self._merged.setdefault(key, into)
            for user_id in self._with_merged([key] if key else []):
                offsets = self._unseen[user_id] = self._unseen.pop(user_id, {})
                offsets[partition] = max(offset, offsets.get(partition, 0))
        for remembered in (self._unseen, self._merged):
            while len(remembered) > REMEMBERED_USERS:
                remembered.popitem(last=False)

    def _with_merged(self, user_ids: Iterable[str]) -> set[str]:
        """These ids, and those that this client has merged them into."""
        found: set[str] = set()
        for user_id in user_ids:
            while user_id not in found:
                found.add(user_id)
                user_id = self._merged.get(user_id, user_id)
        return found

    def _rewind(self, topic: Topic, partition: int, end: int) -> None:
        """Kafka has lost the partition's records from `end` on, so nothing may wait for them."""
        for offsets in (
            self._latest[topic],
            *(self._unseen.values() if topic == "checkins" else ()),
        ):
            if offsets.get(partition, -1) >= end:
                del offsets[partition]
