"""One question of each kind on a tiny catalogue, so that no real one waits for a kernel to load."""

from typing import Any

import numpy as np

from flaneur.models.events.changes import Declared, Edited
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.questions.answerer import Answerer
from flaneur.models.settings import ModelSettings
from flaneur.models.shared_state import SharedState
from flaneur.models.users import record as h

_HERE: dict[str, Any] = {"lat": 48.85, "lon": 2.35}
_NOON = 1_700_000_000 - 11 * 3600


def ask_everything() -> None:
    shared = SharedState(ModelSettings(), b"")
    shared.apply(Declared(["a", "b", "c"]))
    fields = {"category": "Park", "hours": "24/7", **_HERE}
    shared.apply(Edited([{"poi_id": poi_id, **fields} for poi_id in "abc"]))
    answerer, records = Answerer(shared), {"u": h.BLANK}
    for query in (
        Query(k=1, explore=1, explain=["a", "b", "c"], categories=["Park"]),
        Query(similar_to="a"),
        Query(user_ids=["u"], bbox=(2, 48, 3, 49)),
    ):
        answerer.answer(query, records, _NOON)
    answerer.pipeline.lifts_over_picks(np.arange(1), 1)
    answerer.plan(PlanQuery(**_HERE), records, _NOON)
