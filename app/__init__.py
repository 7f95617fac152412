"""Flaneur, a streaming recommender for places.

Names load on first use, so a program that only wants the client never imports numba or Faust.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flaneur.batch.evaluation import evaluate
    from flaneur.batch.files.options import FileError, ReadOptions
    from flaneur.batch.files.reader import read_checkins, read_places
    from flaneur.models.messages.base import Receipt
    from flaneur.models.messages.events import CheckIn
    from flaneur.models.messages.places import Place
    from flaneur.models.messages.queries import PlanQuery, Query
    from flaneur.models.messages.replies import (
        Failure,
        Item,
        Plan,
        QueryError,
        Recommendation,
        Stop,
    )
    from flaneur.models.recommender import InvalidCheckInsError, Recommender
    from flaneur.models.storage.stored_format import FormatError
    from flaneur.store.errors import UnavailableError
    from flaneur.streams.client.asynchronous import AsyncClient
    from flaneur.streams.client.blocking import Client
    from flaneur.streams.client.diagnosis import ClientTimeoutError

__all__ = [
    "AsyncClient",
    "CheckIn",
    "Client",
    "ClientTimeoutError",
    "Failure",
    "FileError",
    "FormatError",
    "InvalidCheckInsError",
    "Item",
    "Place",
    "Plan",
    "PlanQuery",
    "Query",
    "QueryError",
    "ReadOptions",
    "Receipt",
    "Recommendation",
    "Recommender",
    "Stop",
    "UnavailableError",
    "evaluate",
    "read_checkins",
    "read_places",
]
_HOMES = {
    "CheckIn": "models.messages.events",
    "Item": "models.messages.replies",
    "Failure": "models.messages.replies",
    "Plan": "models.messages.replies",
    "PlanQuery": "models.messages.queries",
    "Stop": "models.messages.replies",
    "Place": "models.messages.places",
    "Query": "models.messages.queries",
    "QueryError": "models.messages.replies",
    "Receipt": "models.messages.base",
    "Recommendation": "models.messages.replies",
    "AsyncClient": "streams.client.asynchronous",
    "Client": "streams.client.blocking",
    "ClientTimeoutError": "streams.client.diagnosis",
    "FileError": "batch.files.options",
    "FormatError": "models.stored_format",
    "InvalidCheckInsError": "models.recommender",
    "ReadOptions": "batch.files.options",
    "Recommender": "models.recommender",
    "UnavailableError": "store.errors",
    "evaluate": "batch.evaluation",
    "read_checkins": "batch.files.reader",
    "read_places": "batch.files.reader",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'flaneur' has no attribute {name!r}")
    return getattr(import_module(f"flaneur.{_HOMES[name]}"), name)
