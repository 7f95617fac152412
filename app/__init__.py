"""Flaneur, a streaming recommender for places.

Names load on first use, so a program that only wants the client never imports numba or Faust.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flaneur.batch.files.options import ReadOptions
    from flaneur.batch.files.reader import read_checkins, read_places
    from flaneur.models.messages import (
        CheckIn,
        Item,
        Place,
        Query,
        QueryError,
        Receipt,
        Recommendation,
    )
    from flaneur.models.recommender import InvalidCheckInsError, Recommender
    from flaneur.store.errors import UnavailableError
    from flaneur.streams.client import Client
    from flaneur.streams.client_async import AsyncClient
    from flaneur.streams.client_diagnosis import ClientTimeoutError

__all__ = [
    "AsyncClient",
    "CheckIn",
    "Client",
    "ClientTimeoutError",
    "InvalidCheckInsError",
    "Item",
    "Place",
    "Query",
    "QueryError",
    "ReadOptions",
    "Receipt",
    "Recommendation",
    "Recommender",
    "UnavailableError",
    "read_checkins",
    "read_places",
]
_HOMES = {
    "AsyncClient": "streams.client_async",
    "Client": "streams.client",
    "ClientTimeoutError": "streams.client_diagnosis",
    "InvalidCheckInsError": "models.recommender",
    "ReadOptions": "batch.files.options",
    "Recommender": "models.recommender",
    "UnavailableError": "store.errors",
    "read_checkins": "batch.files.reader",
    "read_places": "batch.files.reader",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'flaneur' has no attribute {name!r}")
    return getattr(import_module(f"flaneur.{_HOMES.get(name, 'models.messages')}"), name)
