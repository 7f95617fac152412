"""One topic's share of a fetch as a single run of records, cut into commits."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from flaneur.models.events.changes import Work
from flaneur.models.events.intake import Refusal
from flaneur.store.head import Cursor, Partition
from flaneur.store.writer import Move
from flaneur.streams.kafka.driver import Part, Record


class Commit(NamedTuple):
    """Work, the cursors that move with it, and the records among them that were refused."""

    work: Work | None
    moves: list[Move]
    refusals: list[Refusal]


class Batch:
    """The engine counts records from 0 across all the parts. This maps them back to offsets."""

    def __init__(self, parts: list[Part], topic_ids: Mapping[Partition, str]) -> None:
        self._parts = parts
        self._topic_ids = topic_ids
        self.records = list(chain.from_iterable(part.records for part in parts))
        self.values = [record.value for record in self.records]
        self.received_ms = [record.timestamp for record in self.records]

    def source(self, index: int) -> tuple[Partition, Record]:
        for part in self._parts:
            if index < len(part.records):
                break
            index -= len(part.records)
        return part.partition, part.records[index]

    def commits(self, pieces: list[tuple[Work, int]], refusals: list[Refusal]) -> Iterator[Commit]:
        """One commit for each piece of work, or, with none, one that just moves the cursors."""
        done, before = 0, [part.start for part in self._parts]
        steps: Sequence[tuple[Work | None, int]] = pieces or [(None, len(self.records))]
        for work, end in steps:
            after = self._offsets_at(end)
            moves = [
                self._move(part.partition, old, new)
                for part, old, new in zip(self._parts, before, after, strict=True)
                if new != old
            ]
            yield Commit(work, moves, [each for each in refusals if done <= each.index < end])
            done, before = end, after

    def _offsets_at(self, index: int) -> list[int]:
        """Each part's next offset once the records before `index` are done."""
        offsets = []
        for part in self._parts:
            if index >= len(part.records):
                offsets.append(part.end)
            else:
                offsets.append(part.records[index].offset if index > 0 else part.start)
            index -= len(part.records)
        return offsets

    def _move(self, partition: Partition, old: int, new: int) -> Move:
        topic_id = self._topic_ids.get(partition, "")
        return Move(partition, Cursor(topic_id, old), Cursor(topic_id, new))
