"""The rules that span a message's fields, which the models check in code, as JSON Schema."""

from typing import Any

from pydantic import BaseModel

from flaneur.models.limits import MAX_K
from flaneur.models.messages.events import EVENT_TYPES, CheckIn, Forget
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import BaseQuery, Boost, Query

Rule = dict[str, Any]


def _given(name: str) -> Rule:
    """Null is the same as absent."""
    return {"required": [name], "properties": {name: {"not": {"type": "null"}}}}


def _any_of(*names: str) -> Rule:
    return {"anyOf": [_given(name) for name in names]}


def _needs(name: str, other: str) -> Rule:
    return {"if": _given(name), "then": _given(other)}


def _timestamp(rule: Rule) -> Rule:
    return {"properties": {"timestamp": rule}}


_POSITION = [_needs("lat", "lon"), _needs("lon", "lat")]
_SINCE_1970 = _timestamp({"not": {"type": "string", "pattern": "^19[0-6].(-|.{4}[T ]|.{4}$)"}})
_ZONED = _timestamp({"pattern": "^[0-9]{9}[0-9.]*$|[T ].*(Z|[+-][0-9:]+)$"})
_RULES: dict[type[BaseModel], list[Rule]] = {
    **{model: [_SINCE_1970, _ZONED] for model in EVENT_TYPES.values()},
    CheckIn: [*_POSITION, _SINCE_1970, {"anyOf": [_ZONED, _given("lat")]}],
    Forget: [
        {"oneOf": [_given("user_id"), _given("marker")]},
        {"not": _any_of("poi_id", "poi_ids")},
    ],
    Place: _POSITION,
    BaseQuery: [
        *_POSITION,
        _needs("radius_km", "lat"),
        {
            "if": _given("user_ids"),
            "then": {"not": _given("user_id"), **_any_of("lat", "city", "bbox")},
        },
    ],
    Query: [
        {"anyOf": [{"properties": {"k": {"maximum": MAX_K}}}, _given("poi_ids")]},
        {"if": _given("user_ids"), "then": {"properties": {"intent": {"const": "discover"}}}},
    ],
    Boost: [{"oneOf": [_given("poi_ids"), _given("categories"), _given("where")]}],
}


def rules_of(model: type[BaseModel]) -> list[Rule]:
    return [rule for base in model.__mro__ for rule in _RULES.get(base, ())]
