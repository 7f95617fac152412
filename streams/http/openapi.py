"""The OpenAPI document, generated from the messages."""

from importlib.metadata import version
from typing import Any, get_args

from pydantic.json_schema import models_json_schema

from flaneur.models.messages.base import Message
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import ErrorCode, Failure, Recommendation
from flaneur.streams.http.bodies import JSON, STATUS, HttpFailure

_REFERENCE = "#/components/schemas/{model}"


class Health(Message):
    """Whether the worker is making progress."""

    ok: bool
    problems: list[str]
    """What is wrong. Left empty for a caller without the token."""


def openapi() -> dict[str, Any]:
    """An OpenAPI 3.1 description of the routes that programs call."""
    replies: list[type[Message]] = [Recommendation, Failure, HttpFailure, Health]
    _, schemas = models_json_schema(
        [(Query, "validation"), *((model, "serialization") for model in replies)],
        ref_template=_REFERENCE,
    )
    example = {"user_id": "u7", "k": 10, "beta": 0.3}
    recommend = {
        "operationId": "recommend",
        "summary": "Recommend places",
        "requestBody": {
            "required": True,
            "content": {JSON: {"schema": _schema(Query), "example": example}},
        },
        "responses": {"200": _response("The places, best first.", Recommendation), **_errors()},
    }
    healthz = {
        "operationId": "health",
        "summary": "Check that the worker is making progress",
        "responses": {
            "200": _response("It is.", Health),
            "503": _response("It is starting, stalled or cut off.", Health),
        },
    }
    text = {"text/plain": {"schema": {"type": "string"}}}
    metrics = {
        "operationId": "metrics",
        "summary": "Read the worker's metrics",
        "responses": {
            "200": {"description": "Prometheus text.", "content": text},
            "401": _errors()["401"],
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Flaneur", "version": version("flaneur")},
        "paths": {
            "/recommend": {"post": recommend},
            "/healthz": {"get": healthz},
            "/metrics": {"get": metrics},
        },
        # The empty choice is a loopback server with no token.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _errors() -> dict[str, Any]:
    responses = {}
    for status in sorted(set(STATUS.values()) - {404, 405}):
        codes = [code for code in STATUS if STATUS[code] == status]
        models = [Failure if code in get_args(ErrorCode) else HttpFailure for code in codes]
        responses[str(status)] = _response(", ".join(codes), *dict.fromkeys(models))
    return responses


def _response(description: str, *models: type[Message]) -> dict[str, Any]:
    schemas = [_schema(model) for model in models]
    schema = schemas[0] if len(schemas) == 1 else {"oneOf": schemas}
    return {"description": description, "content": {JSON: {"schema": schema}}}


def _schema(model: type[Message]) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}
