"""Format 1's snapshots, rollback models and journal entries, brought up to date as they are read.

A step takes the decoded fields and alters them in place. Users' records need none.
"""

from collections.abc import Callable
from typing import Any

from flaneur.models.migration import features, places, visits

Fields = dict[str, Any]

STEPS: dict[str, list[Callable[[Fields], None]]] = {
    "snapshot": [
        visits.add_repairs,
        places.split_fields,
    ],
    "model": [
        features.name_weights
    ],  # the trained model: in a snapshot, and alone when it is kept for rollback
    "Declared": [],
    "Visited": [visits.add_history],
    "Removed": [visits.add_repeats],
    "Edited": [],
}
"""The steps for each kind of stored value, in order. Journal entries go by their class's name."""


def upgrade(fields: Fields) -> Fields:
    if "" in fields:
        kinds = [fields[""]]
    else:
        kinds = ["model"] if "owners" in fields else ["snapshot", "model"]
    for kind in kinds:
        for step in STEPS[kind]:
            step(fields)
    return fields
