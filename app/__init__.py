"""Flaneur, a streaming recommender for places.

Names load on first use, so a program that only wants the client never imports numba or Faust.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flaneur.models.messages import (
        CheckIn,
        Item,
        Place,
        Query,
        QueryError,
        Receipt,
        Recommendation,
    )
    from flaneur.models.recommender import Recommender
    from flaneur.streams.client import AsyncClient, Client

__all__ = [
    "AsyncClient",
    "CheckIn",
    "Client",
    "Item",
    "Place",
    "Query",
    "QueryError",
    "Receipt",
    "Recommendation",
    "Recommender",
]
_HOMES = {
    "AsyncClient": "streams.client",
    "Client": "streams.client",
    "Recommender": "models.recommender",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'flaneur' has no attribute {name!r}")
    return getattr(import_module(f"flaneur.{_HOMES.get(name, 'models.messages')}"), name)
