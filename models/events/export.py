"""What is stored for a user, as the messages that would store it again."""

from collections.abc import Iterator
from datetime import UTC, datetime

from flaneur.models import inspection
from flaneur.models.events.types import TYPES
from flaneur.models.inspection import Plain
from flaneur.models.shared_state import SharedState
from flaneur.models.users.activity import Activity


def export_user(
    shared: SharedState, user_id: str, record: bytes, archive: bytes | None
) -> Iterator[Plain]:
    """Their check-ins, then their other events, as a stream that was right from the start has them.

    An event keeps the id that it was sent under only where its owner's erasure would keep it out.
    """
    activity = Activity(record)
    erasure = shared.markers.find(user_id) if "merge" in activity else None

    def sender(second: int, source: str) -> str:
        return source if source and erasure and erasure.covers(second) else user_id

    for checkin in inspection.export_checkins(shared, user_id, record, archive):
        if erasure:
            second = int(datetime.fromisoformat(checkin["timestamp"]).timestamp())
            for _, source, *_ in activity.rows_at("checkin", second)[:1]:
                checkin["user_id"] = sender(second, source)
        yield checkin
    for name in filter(activity.__contains__, TYPES):
        for second, source, fields in TYPES[name].export(activity, shared.places.fields.originals):
            timestamp = datetime.fromtimestamp(second, UTC).isoformat()
            yield {"type": name, "user_id": sender(second, source), "timestamp": timestamp} | fields


def history(
    shared: SharedState, user_id: str, record: bytes | None, archive: bytes | None
) -> list[Plain] | None:
    """The events that stand, or None if there are none. An undo is not one: it left nothing."""
    events = export_user(shared, user_id, record, archive) if record else ()
    return [each for each in events if each.get("type") != "undo"] or None
