"""A user's events in pages. Events that arrive between two pages shift nothing."""

import heapq
from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b
from operator import itemgetter
from typing import Any

from flaneur.models.messages.base import Message
from flaneur.models.messages.events import Event

CURSOR_PATTERN = "^([0-9]{13}-[0-9a-f]{16})?$"


class History(Message):
    """A page of what is stored about a user."""

    user_id: str
    total: int
    """The events on all pages."""
    events: list[Event]
    """Newest first, each as it could be sent."""
    next: str | None
    """The `cursor` of the next page, or null on the last."""


def page_of(
    user_id: str, events: Sequence[dict[str, Any]], cursor: str, limit: int
) -> dict[str, Any]:
    keyed = ((_sort_key(event), event) for event in events)
    older = (each for each in keyed if not cursor or each[0] < cursor)
    page = heapq.nlargest(limit + 1, older, key=itemgetter(0))
    return {
        "user_id": user_id,
        "total": len(events),
        "events": [event for _, event in page[:limit]],
        "next": page[limit - 1][0] if len(page) > limit else None,
    }


def _sort_key(event: dict[str, Any]) -> str:
    """The time, then a digest of what else identifies the event, since proxies log URLs."""
    milliseconds = round(datetime.fromisoformat(event["timestamp"]).timestamp() * 1000)
    identity = [event.get(name) for name in ("type", "of", "user_id", "poi_id", "poi_ids", "into")]
    return f"{milliseconds:013}-{blake2b(ascii(identity).encode(), digest_size=8).hexdigest()}"
