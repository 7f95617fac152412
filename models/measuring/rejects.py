"""Refused records, counted by cause."""

import re
from collections import Counter
from collections.abc import Iterable

from flaneur.models.events.columns import Refusal
from flaneur.models.measuring.tallies import tally_name
from flaneur.models.messages.events import EVENT_TYPES
from flaneur.models.messages.places import Place
from flaneur.models.units import DAY

# A reason may hold a producer's text, so only a declared field's name is taken from it.
_FIELDS = {name for model in (Place, *EVENT_TYPES.values()) for name in model.model_fields}
_FIRST_WORD = re.compile(r"\w+(?=[.: ])")


def reject_tallies(topic: str, refusals: Iterable[Refusal], now: float) -> dict[str, int]:
    causes = Counter((each.code, _field(each.reason)) for each in refusals)
    day = int(now // DAY)
    return {
        tally_name("rejects", (topic, *cause), day, "count"): count
        for cause, count in causes.items()
    }


def _field(reason: str) -> str | None:
    word = _FIRST_WORD.match(reason)
    return word[0] if word and word[0] in _FIELDS else None
