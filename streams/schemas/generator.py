"""Turns a message's model into its JSON Schema."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from flaneur.streams.schemas.rules import rules_of

Document = dict[str, Any]


class Generator(GenerateJsonSchema):
    """JSON Schema 2020-12, for HTTP."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def field_is_required(self, field: Any, total: bool) -> bool:
        if self.mode == "serialization":  # Replies always carry their defaults, such as status.
            return field.get("serialization_exclude_if") is None
        return super().field_is_required(field, total)

    def model_schema(self, schema: Any) -> Document:
        rules = rules_of(schema["cls"])
        return super().model_schema(schema) | ({"allOf": rules} if rules else {})


class TopicGenerator(Generator):
    """Draft 7, the dialect that AsyncAPI and schema registries share."""

    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def tuple_schema(self, schema: Any) -> Document:
        document = super().tuple_schema(schema)
        if "prefixItems" in document:
            document["items"] = document.pop("prefixItems")
        return document

    def model_schema(self, schema: Any) -> Document:
        document = super().model_schema(schema)
        if self.mode == "validation" and "request_id" in document["properties"]:
            # On the topic, a query without one has nobody to reply to, and no route tells its type.
            request_id = document["properties"]["request_id"]
            document["properties"]["request_id"] = request_id["anyOf"][0] | {
                "description": request_id["description"]
            }
            document["required"] = [
                name for name in ("request_id", "type") if name in document["properties"]
            ]
        return document
