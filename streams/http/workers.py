"""What the HTTP side needs from a worker."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from flaneur.models.messages.base import Receipt
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Failure, Recommendation

if TYPE_CHECKING:
    from flaneur.models.engine import Engine

Result = TypeVar("Result")


class Worker(Protocol):
    """A worker of either role."""

    def health(self) -> dict[str, Any]: ...

    def metrics(self) -> bytes: ...


class Server(Worker, Protocol):
    """A worker that answers queries."""

    async def answer(self, query: Query) -> Recommendation | Failure: ...

    async def status(self) -> dict[str, Any]: ...

    async def describe_user(self, user_id: str) -> dict[str, Any] | None: ...

    async def cities(self) -> list[dict[str, Any]]: ...

    async def sample_users(self, count: int) -> list[str]: ...

    async def check_in(self, checkin: CheckIn) -> Receipt: ...

    async def with_engine(self, function: Callable[["Engine"], Result]) -> Result: ...
