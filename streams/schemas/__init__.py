"""JSON Schemas and an AsyncAPI document, generated from the models that check the messages."""

from flaneur.streams.schemas.topics import documents

__all__ = ["documents"]
