"""JSON Schemas and an AsyncAPI document, generated from the models that check the messages."""

from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from flaneur.models.messages.base import Message
from flaneur.models.messages.events import CheckIn, Forget, Reject
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Failure, Recommendation

Document = dict[str, Any]


class _Channel(NamedTuple):
    action: str
    """What Flaneur does with the topic."""
    key: str
    description: str
    messages: tuple[type[Message], ...]

    @property
    def mode(self) -> JsonSchemaMode:
        return "validation" if self.action == "receive" else "serialization"


_CHANNELS = {
    "checkins": _Channel(
        "receive",
        "The user_id is advised. Any key, or none, gives the same results.",
        "Visits, and requests to erase a user.",
        (CheckIn, Forget),
    ),
    "places": _Channel("receive", "The poi_id.", "Catalogue entries and edits.", (Place,)),
    "queries": _Channel("receive", "Any key, or none.", "Requests for places.", (Query,)),
    "recommendations": _Channel(
        "send", "The request_id.", "Replies, each at least once.", (Recommendation, Failure)
    ),
    "rejects": _Channel("send", "The original key.", "Records that could not be used.", (Reject,)),
}

_PAIRED = {"dependencies": {"lat": ["lon"], "lon": ["lat"]}}
# What the models check in code, or what holds only on the topics.
_RULES: dict[str, Document] = {
    "CheckIn": _PAIRED,
    "Place": _PAIRED,
    "Forget": {"anyOf": [{"required": ["user_id"]}, {"required": ["marker"]}]},
    "Query": {"required": ["request_id"]},
}


class _Generator(GenerateJsonSchema):
    """Draft 7, the dialect that AsyncAPI and schema registries share."""

    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        if self.mode == "serialization":  # Replies always carry their defaults, such as status.
            return field.get("serialization_exclude_if") is None
        return super().field_is_required(field, total)

    def model_schema(self, schema: Any) -> Document:
        return super().model_schema(schema) | _RULES.get(schema["cls"].__name__, {})


def documents() -> dict[str, Document]:
    """Every document, by its file name."""
    found = {"asyncapi.json": _asyncapi()}
    for channel in _CHANNELS.values():
        for model in channel.messages:
            schema = model.model_json_schema(
                ref_template="#/definitions/{model}", schema_generator=_Generator, mode=channel.mode
            )
            if "$defs" in schema:
                schema["definitions"] = schema.pop("$defs")
            name = f"{model.__name__.lower()}.schema.json"
            found[name] = {"$schema": _Generator.schema_dialect, **schema}
    return found


def _asyncapi() -> Document:
    _, schemas = models_json_schema(
        [(model, channel.mode) for channel in _CHANNELS.values() for model in channel.messages],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Generator,
    )
    operations: Document = {
        f"{channel.action}{name.title()}": {
            "action": channel.action,
            "channel": {"$ref": f"#/channels/{name}"},
        }
        for name, channel in _CHANNELS.items()
    }
    operations["receiveQueries"]["reply"] = {"channel": {"$ref": "#/channels/recommendations"}}
    return {
        "asyncapi": "3.1.0",
        "info": {
            "title": "Flaneur",
            "version": version("flaneur"),
            "description": "A streaming recommender for places. Each record is one JSON object.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": {name: _channel(name, channel) for name, channel in _CHANNELS.items()},
        "operations": operations,
        "components": {"schemas": schemas["$defs"]},
    }


def _channel(name: str, channel: _Channel) -> Document:
    messages: Document = {}
    for model in channel.messages:
        message = messages[model.__name__] = {
            "summary": model.__doc__,
            "payload": {"$ref": f"#/components/schemas/{model.__name__}"},
            "bindings": {"kafka": {"key": {"type": "string", "description": channel.key}}},
        }
        if "request_id" in model.model_fields:
            message["correlationId"] = {"location": "$message.payload#/request_id"}
    return {
        "address": f"{{namespace}}.{name}",
        "description": channel.description,
        "parameters": {"namespace": {"default": "flaneur", "description": "FLANEUR_NAMESPACE"}},
        "messages": messages,
    }
