"""One module for each type of event. Check-ins come as columns, so `checkin` stands apart."""

from flaneur.models.events.types.base import EventType
from flaneur.models.events.types.feedback import MOST_CLICKS, Feedback
from flaneur.models.events.types.forget import Forget
from flaneur.models.events.types.merge import Merge
from flaneur.models.events.types.shown import Shown
from flaneur.models.events.types.tastes import Tastes
from flaneur.models.events.types.undo import Undo

TYPES: dict[str, EventType] = {
    each.name: each
    for each in (
        Forget("forget"),
        Merge("merge"),
        Undo("undo"),
        Shown("shown"),
        Tastes("tastes"),
        Feedback("like"),
        Feedback("save"),
        Feedback("click", MOST_CLICKS),
        Feedback("dislike"),
    )
}
"""In the order in which they are planned."""
