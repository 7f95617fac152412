"""A message's fields as the keyword arguments of a method."""

import inspect
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

from flaneur.models.messages.base import Message
from flaneur.streams.client.records import MessageLike, event_model

Method = TypeVar("Method", bound=Callable[..., Any])


def keywords_of(model: type[Message]) -> Callable[[Method], Method]:
    """Make `help` and completion list the message's fields in place of a method's `**fields`."""

    def describe(method: Any) -> Any:
        signature = inspect.signature(method)
        *own, _ = signature.parameters.values()
        fields = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=... if field.is_required() else field.default,
            )
            for name, field in model.model_fields.items()
        ]
        method.__signature__ = signature.replace(parameters=[*own, *fields])
        return method

    return describe


def with_keywords(
    model: type[Message], message: MessageLike | None, fields: Mapping[str, Any]
) -> MessageLike:
    """A message given whole, as keywords, or both. Unlike the topic, keywords allow no typos."""
    if unknown := fields.keys() - model.model_fields.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(message, Message):
        return {**_given(message), **fields} if fields else message
    return {**(message or {}), **fields}


def event_with_keywords(message: MessageLike | None, fields: Mapping[str, Any]) -> MessageLike:
    """The same for an event. One that is given only as keywords is dated now by default."""
    model = event_model(fields if message is None or "type" in fields else message)
    if message is None and "timestamp" in model.model_fields:
        fields = {"timestamp": datetime.now(UTC), **fields}
    return with_keywords(model, message, fields)


def _given(message: Message) -> dict[str, Any]:
    return message.model_dump(include=message.model_fields_set | {"type"})
