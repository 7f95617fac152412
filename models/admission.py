"""The rules that span a check-in's fields, for producers, which should not have to load numba."""

from datetime import UTC

from flaneur.models.messages import CheckIn

_DAY = 86_400
_WIDEST_OFFSET = 14 * 3600


def objection(checkin: CheckIn, now: float) -> str | None:
    """Why ingest would reject a check-in whose fields are each valid, if it would."""
    if (checkin.lat is None) != (checkin.lon is None):
        return "lat and lon must be given together"
    moment, doubt = checkin.timestamp, 0
    if moment.tzinfo is None:
        if checkin.lat is None:
            return "timestamp: a time with no UTC offset needs lat and lon"
        # Only ingest knows the place's zone, so the closest calls are left to it.
        moment, doubt = moment.replace(tzinfo=UTC), _WIDEST_OFFSET
    seconds = moment.timestamp()
    if seconds + doubt < 0:
        return "timestamp: must not be before 1970"
    if seconds - doubt > now + _DAY:
        return "timestamp: more than a day in the future"
    return None
