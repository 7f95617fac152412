"""What the HTTP side needs from a worker."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from flaneur.models.messages.queries import BaseQuery
from flaneur.models.messages.report import Report
from flaneur.store.settings import Settings
from flaneur.store.store import Store
from flaneur.streams.client.records import Record, Topic
from flaneur.streams.client.sender import Position

if TYPE_CHECKING:
    from flaneur.store.replica import Replica

Result = TypeVar("Result")


class Worker(Protocol):
    """A worker of either role."""

    def health(self) -> dict[str, Any]: ...

    def metrics(self) -> bytes: ...


class Server(Worker, Protocol):
    """A worker that answers queries."""

    settings: Settings
    store: Store

    async def answer(self, model: type[BaseQuery], encoded: bytes) -> Any:
        """The reply to a query of this kind, or a `Failure`."""

    async def write(self, topic: Topic, records: Callable[[], list[Record]]) -> list[Position]:
        """Make some records, off the event loop, and wait until Kafka has them."""

    async def with_replica(self, function: Callable[["Replica"], Result]) -> Result:
        """Call a function on the engine's thread. Queries wait meanwhile."""

    async def status(self) -> dict[str, Any]: ...

    async def report(self, days: int) -> Report: ...

    async def cities(self) -> list[dict[str, Any]]: ...

    async def sample_users(self, count: int) -> list[str]: ...
