"""Raw records in, validated work out. Whatever is refused comes back with its reason."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import starmap, zip_longest
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import SchemaValidator
from pydantic_core import core_schema as core

from flaneur.models.events.changes import Edits
from flaneur.models.events.columns import Columns, Intake, Parsed
from flaneur.models.events.columns import Refusal as Refusal
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import explain
from flaneur.models.messages.events import EVENT_TYPES, CheckIn, Event, event_type
from flaneur.models.messages.places import Place

_SHARE = 200  # records validated at a time, so that their dicts reuse memory that is still cached


class _Typed(BaseModel):
    """What tells the kinds of event apart."""

    type: Any = None


def _as_dict(declared: dict[str, FieldInfo]) -> core.CoreSchema:
    """A model's field rules, making a plain dict."""
    fields = {}
    for name, field in declared.items():
        schema = TypeAdapter[Any](field.rebuild_annotation()).core_schema
        if not field.is_required():
            schema = core.with_default_schema(schema, default=field.default)
        fields[name] = core.typed_dict_field(schema, required=field.is_required())
    return core.typed_dict_schema(fields)


_TYPED = SchemaValidator(_as_dict(_Typed.model_fields))
_SCHEMAS = {name: model.__pydantic_core_schema__ for name, model in EVENT_TYPES.items()}
_SCHEMAS["checkin"] = _as_dict(CheckIn.model_fields)
_BY_TYPE = {name: SchemaValidator(schema) for name, schema in _SCHEMAS.items()}
_ANY_TYPE = SchemaValidator(
    core.union_schema(
        [core.tagged_union_schema({**_SCHEMAS}, "type"), _SCHEMAS["checkin"]], mode="left_to_right"
    )
)


def read_checkins(values: Sequence[bytes | None], received_ms: Sequence[int]) -> Intake:
    """Records of the check-ins topic. A forget message splits them into several pieces."""
    return _gather(_read_share, values, received_ms)


def arrange(messages: Sequence[Any], received_ms: Sequence[int]) -> Intake:
    """As `read_checkins`, for events or dicts of their fields."""
    return _gather(_take_share, messages, received_ms)


def read_places(values: Sequence[bytes | None], keys: Sequence[bytes | None] = ()) -> Intake:
    """Records of the places topic. A tombstone deletes the place that its key names."""
    parsed = list(starmap(_read_place, zip_longest(values, keys)))
    places = [each for each in parsed if isinstance(each, Place)]
    refusals = [
        each._replace(index=i) for i, each in enumerate(parsed) if isinstance(each, Refusal)
    ]
    return [(Edits(places), len(values))] if places else [], refusals


def _gather(
    validate: Callable[[Sequence[Any]], Sequence[Parsed]],
    given: Sequence[Any],
    received_ms: Sequence[int],
) -> Intake:
    columns = Columns()
    for start in range(0, len(given), _SHARE):
        columns.extend(validate(given[start : start + _SHARE]))
    return columns.pieces(received_ms)


def _read_share(values: Sequence[Any]) -> Sequence[Parsed]:
    """Sound events are validated with no Python between one record and the next."""
    if all(values) and max(map(len, values)) <= MAX_RECORD_BYTES:
        for validator in (_BY_TYPE["checkin"], _ANY_TYPE):
            with suppress(ValidationError):
                return list(map(validator.validate_json, values))
    return list(map(_read_one, values))


def _read_one(value: bytes | None) -> Parsed:
    if isinstance(typed := parse_record(_TYPED, value), Refusal):
        return typed
    try:
        return parse_record(_BY_TYPE[event_type(typed["type"])], value)
    except ValueError as error:
        return Refusal(0, "invalid", str(error))


def _read_place(value: bytes | None, key: bytes | None) -> Place | Refusal:
    if value is not None:
        return parse_record(Place.__pydantic_validator__, value)
    try:
        return Place(poi_id=(key or b"").decode(), deleted=True)
    except ValueError:
        return Refusal(0, "tombstone", "the record has no value, and its key is not a poi_id")


def _take_share(messages: Sequence[Any]) -> Sequence[Parsed]:
    """As `_read_share`, for check-ins that all come in one form."""
    kinds = set(map(type, messages))
    if kinds == {CheckIn}:
        return list(map(vars, messages))
    if kinds == {dict}:
        with suppress(ValidationError):
            return list(map(_BY_TYPE["checkin"].validate_python, messages))
    return list(map(_take_one, messages))


def _take_one(message: Any) -> Parsed:
    if isinstance(message, Mapping):
        try:
            return _BY_TYPE[event_type(message.get("type"))].validate_python(message)
        except ValidationError as error:
            return Refusal(0, "invalid", explain(error))
        except ValueError as error:
            return Refusal(0, "invalid", str(error))
    if isinstance(message, CheckIn):
        return vars(message)
    if isinstance(message, Event):
        return message
    kind = type(message).__name__
    return Refusal(0, "invalid", f"must be a dict or a CheckIn or other event, not {kind}")


def parse_record(validator: Any, value: bytes | None, limit: int | None = MAX_RECORD_BYTES) -> Any:
    """What the validator makes of a record, or a `Refusal` whose index is still to be set."""
    if value is None:
        return Refusal(0, "tombstone", "the record has no value")
    if limit and len(value) > limit:
        return Refusal(0, "too_large", f"the record has {len(value)} bytes; the limit is {limit}")
    try:
        return validator.validate_json(value)
    except ValidationError as error:
        reason = explain(error)
        if error.errors()[0]["type"] != "json_invalid":
            return Refusal(0, "invalid", reason)
    try:
        value.decode()
    except UnicodeDecodeError as error:
        return Refusal(0, "invalid_utf8", f"byte {error.start} is not valid UTF-8")
    return Refusal(0, "invalid_json", reason)
