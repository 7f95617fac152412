"""The OpenAPI document, generated from the routes and their messages."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from inspect import getdoc
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from flaneur.models.messages.replies import ErrorCode, Failure
from flaneur.streams.http.bodies import JSON
from flaneur.streams.http.errors import HttpFailure, status_of
from flaneur.streams.http.routes import Route
from flaneur.streams.schemas.generator import Document, Generator

SchemaOf = Callable[[Any, JsonSchemaMode], Document]


def openapi(routes: Sequence[Route]) -> Document:
    """An OpenAPI 3.1 description of these routes."""
    wanted: list[tuple[Any, JsonSchemaMode, Document]] = []

    def schema_of(shape: Any, mode: JsonSchemaMode) -> Document:
        """Filled in below, since all must be generated at once to share their definitions."""
        wanted.append((shape, mode, {}))
        return wanted[-1][2]

    paths: Document = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schema_of)
    adapters = {shape: TypeAdapter(shape) for shape, _, _ in wanted}
    schemas, shared = TypeAdapter.json_schemas(
        dict.fromkeys((shape, mode, adapters[shape]) for shape, mode, _ in wanted),
        ref_template="#/components/schemas/{model}",
        schema_generator=Generator,
    )
    for shape, mode, schema in wanted:
        schema.update(schemas[shape, mode])
    return {
        "openapi": "3.1.0",
        "info": {"title": "Flaneur", "version": version("flaneur")},
        "paths": paths,
        # The empty choice is a loopback server with no token.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schema_of: SchemaOf) -> Document:
    summary, _, description = (getdoc(route.handler) or "").partition("\n\n")
    operation: Document = {"operationId": route.handler.__name__, "summary": summary}
    if description:
        operation["description"] = description
    if "url" in route.types:
        operation["parameters"] = _parameters(route)
    if route.body:
        content = {"schema": schema_of(route.body, "validation")}
        if route.example:
            content["example"] = route.example
        operation["requestBody"] = {"required": True, "content": {JSON: content}}
    return operation | {"responses": _successes(route, schema_of) | _errors(route, schema_of)}


def _parameters(route: Route) -> list[Document]:
    schema = route.types["url"].model_json_schema(schema_generator=Generator)
    return [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in route.path else "query",
            "required": name in schema.get("required", ()),
            "description": rules.pop("description", ""),
            "schema": rules,
        }
        for name, rules in schema["properties"].items()
    ]


def _successes(route: Route, schema_of: SchemaOf) -> Document:
    shape = route.reply or route.types["return"]
    if Failure in get_args(shape):
        [shape] = set(get_args(shape)) - {Failure}
    mode: JsonSchemaMode = "validation" if route.as_sent else "serialization"
    content = {"text/plain" if shape is str else JSON: {"schema": schema_of(shape, mode)}}
    return {
        str(status): {"description": meaning, "content": content}
        for status, meaning in {200: "Done.", **route.statuses}.items()
    }


def _errors(route: Route, schema_of: SchemaOf) -> Document:
    responses = {}
    for status in sorted(set(map(status_of, route.codes))):
        codes = sorted(code for code in route.codes if status_of(code) == status)
        models = [Failure if code in get_args(ErrorCode) else HttpFailure for code in codes]
        schemas = [schema_of(model, "serialization") for model in dict.fromkeys(models)]
        schema = schemas[0] if len(schemas) == 1 else {"oneOf": schemas}
        content = {JSON: {"schema": schema}}
        responses[str(status)] = {"description": ", ".join(codes), "content": content}
    return responses
