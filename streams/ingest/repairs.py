"""What to do when a cursor in Redis points at something that Kafka no longer has."""

from typing import NamedTuple

from flaneur.store.head import Cursor
from flaneur.streams.kafka.topics import Extent


class Repair(NamedTuple):
    """Where to go on from, what to add to the status counters, and what to tell the operator."""

    cursor: Cursor
    counters: dict[str, int]
    report: str | None


def diagnose(cursor: Cursor | None, extent: Extent) -> Repair | None:
    """Read the cursor before the extent, or a busy partition will seem to have been cut short.

    Reading a log again from its start is safe: repeats are counted as duplicates.
    """
    start = Cursor(extent.topic_id, extent.start)
    if cursor and cursor.topic_id != extent.topic_id:
        report = "the topic was recreated, and any unread records of the old one are lost"
        return Repair(start, {"resets": 1, "lost": extent.start}, f"{report}; reading the new one")
    offset = cursor.offset if cursor else 0
    if offset > extent.end:
        report = f"Kafka's log ends at {extent.end}, before the {offset} already applied"
        return Repair(start, {"resets": 1}, f"{report}; reading it again from the start")
    if lost := max(extent.start - offset, 0):
        report = f"{lost} records were deleted from Kafka before they were read"
        return Repair(start, {"lost": lost}, f"{report}; publish them again if you have them")
    return None if cursor else Repair(start, {}, None)
