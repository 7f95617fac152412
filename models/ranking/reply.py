"""The picks as the items of a reply, with their reasons in words."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

from flaneur.models.compute.jit import Array
from flaneur.models.geo.distance import E7
from flaneur.models.messages.replies import Item
from flaneur.models.places.fields import CATEGORY, NAME
from flaneur.models.places.slot_counts import DAYS, PARTS_OF_DAY, part_of
from flaneur.models.places.table import Places
from flaneur.models.ranking import reasons
from flaneur.models.ranking.workspace import GIVEN, Request

Reply = TypeVar("Reply", bound=BaseModel)

_WORDS = {
    # Without a position in the query, nothing may say how near a place is to the last check-in.
    reasons.NEARBY: "in an area you visit",
    reasons.USUAL_AREA: "in an area you visit",
    reasons.POPULAR: "popular here",
    reasons.TRENDING: "popular lately",
    reasons.PEERS: "popular with people like you",
    reasons.NEXT: "goes with places you have been",
    reasons.REGULAR: "you have been before",
    reasons.SIMILAR: "like places you have been",
}
_WORDS_BY_PART = [
    _WORDS | {reasons.BUSY: f"busy on {day} {part}s"} for day in DAYS for part in PARTS_OF_DAY
]
_WORTH_SAYING = 0.1
"""Coverage is a reason once it adds this much beside the place's relevance."""


def items_for(places: Places, request: Request, picks: Array) -> list[Item]:
    poi_ids, texts, names_in = places.fields.poi_ids, places.texts, places.categories.names_in
    words = _WORDS_BY_PART[part_of.py_func(request.local)]  # type: ignore[attr-defined]
    positioned, beta, least = (
        request.anchor == GIVEN,
        request.beta,
        _WORTH_SAYING * (1 - request.beta),
    )
    items, covered = [], {""}
    for place, first, second, lat, lon, km, relevance, gain in picks.tolist():
        categories = names_in(texts[place, CATEGORY])
        main, why = categories[0] if categories else "", []
        for reason in (first, second):
            if reason == reasons.TASTE:
                why.append(f"matches your taste for {main}")
            elif reason == reasons.NEARBY and positioned:
                why.append(f"{km:.1f} km away" if km > 0.99 else f"{km * 100 + 0.51:.0f}0 m away")
            elif reason and words[reason] not in why:
                why.append(words[reason])
        if beta * gain > least * relevance and main not in covered:
            why.append(f"adds {main}")
        covered.add(main)
        values = {
            "poi_id": poi_ids[place],
            "name": texts[place, NAME],
            "lat": lat / E7,
            "lon": lon / E7,
            "categories": categories.copy(),
            "distance_km": km if positioned else None,
            "relevance": relevance,
            "coverage_gain": gain,
            "reasons": why,
        }
        items.append(trusted(Item, values))
    return items


_SET_VALUES, _SET_GIVEN, _SET_EXTRA, _SET_PRIVATE = (
    vars(BaseModel)[name].__set__
    for name in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)


@cache
def _all_fields(model: type[BaseModel]) -> set[str]:
    """Instances can share it, since setting a field adds nothing to it."""
    return set(model.model_fields)


def trusted(model: type[Reply], values: dict[str, Any]) -> Reply:
    """`model_construct` for a complete set of values, at a tenth of its cost."""
    instance = object.__new__(model)
    _SET_VALUES(instance, values)
    _SET_GIVEN(instance, _all_fields(model))
    _SET_EXTRA(instance, None)
    _SET_PRIVATE(instance, None)
    return instance
