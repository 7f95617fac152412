"""The rules that span an event's fields. Producers apply them too, so they need no numpy."""

import math
from datetime import UTC
from typing import Any

from flaneur.models.messages.events import Event

_DAY = 86_400
_WIDEST_OFFSET = 14 * 3600
_NO_ZONE = "timestamp: a time with no UTC offset needs lat and lon, which only a check-in has"


def rules(
    has_lat: Any, has_lon: Any, earliest: Any, latest: Any, now: Any
) -> tuple[tuple[Any, str, str], ...]:
    """Whether each rule is broken, then its code and reason. Takes numbers, or arrays of them.

    The event's epoch second lies from `earliest` to `latest`, which are NaN if nothing fixes it.
    """
    return (
        (has_lat != has_lon, "invalid", "lat and lon must be given together"),
        (latest != latest, "invalid", _NO_ZONE),
        (latest < 0, "invalid", "timestamp: must not be before 1970"),
        (earliest > now + _DAY, "future", "timestamp: more than a day in the future"),
    )


def objection(event: Event, now: float) -> str | None:
    """Why ingest would reject an event whose fields are each valid, if it would."""
    fields, doubt = vars(event), 0.0
    if (moment := fields.get("timestamp")) is None:
        return None
    lat, lon = fields.get("lat"), fields.get("lon")
    has_lat, has_lon = (False, False) if lat == lon == 0 else (lat is not None, lon is not None)
    if moment.tzinfo is None:
        # Only ingest knows the place's zone, so the closest calls are left to it.
        moment, doubt = moment.replace(tzinfo=UTC), _WIDEST_OFFSET if has_lat else math.nan
    seconds = moment.timestamp()
    for broken, _, reason in rules(has_lat, has_lon, seconds - doubt, seconds + doubt, now):
        if broken:
            return reason
    return None
