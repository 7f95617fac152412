"""Every way that a request can fail, with its status."""

from typing import Literal

from pydantic import Field

from flaneur.models.errors import PicklableError
from flaneur.models.messages.base import Message
from flaneur.models.messages.replies import ErrorCode

HttpCode = Literal[
    "invalid_request",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "too_slow",
    "too_large",
    "not_json",
    "busy",
    "unavailable",
]
Code = ErrorCode | HttpCode
_STATUS: dict[Code, int] = {
    "invalid_query": 400,
    "invalid_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_slow": 408,
    "too_large": 413,
    "not_json": 415,
    "busy": 429,
    "internal": 500,
    "unavailable": 503,
    "expired": 504,
}
RETRY_SOON = {"Retry-After": "1"}


def status_of(code: Code) -> int:
    """Any other error is of a valid query that this data cannot answer."""
    return _STATUS.get(code, 422)


class HttpProblem(Message):
    """Why a request was turned away."""

    code: HttpCode
    message: str
    index: int | None = Field(default=None, exclude_if=lambda index: index is None)
    """In a batch, the first bad element, from 0."""


class HttpFailure(Message):
    """The reply to a request that was turned away before it became a query."""

    request_id: None = None
    status: Literal["error"] = "error"
    error: HttpProblem


class RefusedError(PicklableError):
    """Ends a request with an `HttpFailure`."""

    def __init__(
        self,
        code: HttpCode,
        message: str,
        headers: dict[str, str] | None = None,
        index: int | None = None,
    ) -> None:
        super().__init__(message)
        self.problem = HttpProblem(code=code, message=message, index=index)
        self.headers = headers
