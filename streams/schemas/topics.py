"""Each topic's messages, as JSON Schemas and in an AsyncAPI document."""

from importlib.metadata import version
from typing import NamedTuple, get_args

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from flaneur.models.messages.base import Message
from flaneur.models.messages.events import Event, Reject
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.replies import Failure, Plan, Recommendation
from flaneur.streams.schemas.generator import Document, TopicGenerator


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
        "Visits, feedback, corrections and erasures, told apart by type.",
        get_args(Event),
    ),
    "places": _Channel("receive", "The poi_id.", "Catalogue entries and edits.", (Place,)),
    "queries": _Channel(
        "receive", "Any key, or none.", "Requests for lists and days out.", (Query, PlanQuery)
    ),
    "recommendations": _Channel(
        "send", "The request_id.", "Replies, each at least once.", (Recommendation, Plan, Failure)
    ),
    "rejects": _Channel("send", "The original key.", "Records that could not be used.", (Reject,)),
}


def documents() -> dict[str, Document]:
    """Every document, by its file name."""
    found = {"asyncapi.json": _asyncapi()}
    for channel in _CHANNELS.values():
        for model in channel.messages:
            schema = model.model_json_schema(
                ref_template="#/definitions/{model}",
                schema_generator=TopicGenerator,
                mode=channel.mode,
            )
            if "$defs" in schema:
                schema["definitions"] = schema.pop("$defs")
            name = f"{model.__name__.lower()}.schema.json"
            found[name] = {"$schema": TopicGenerator.schema_dialect, **schema}
    return found


def _asyncapi() -> Document:
    _, schemas = models_json_schema(
        [(model, channel.mode) for channel in _CHANNELS.values() for model in channel.messages],
        ref_template="#/components/schemas/{model}",
        schema_generator=TopicGenerator,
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
