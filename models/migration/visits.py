"""What format 1 does not say about their users. The next retrain makes it exact."""

from typing import Any

import numpy as np

from flaneur.models.events.changes import HISTORY
from flaneur.models.users.visits import repeats

_MANY_PLACES = 100


def add_repairs(snapshot: dict[str, Any]) -> None:
    snapshot["repairs"] = [0, 0]


def add_history(entry: dict[str, Any]) -> None:
    """Every user counts as long established, as they did when the entry was written."""
    history = entry["history"] = np.zeros(len(entry["visits"]), HISTORY)
    history["places"], history["repeats"] = _MANY_PLACES, ~entry["first"]


def add_repeats(entry: dict[str, Any]) -> None:
    """A user who still has visits at a place is taken to have one."""
    entry["left"] = 1 - repeats(entry["visits"], entry["last"])
    entry["had"] = entry["left"] + repeats(entry["visits"])
