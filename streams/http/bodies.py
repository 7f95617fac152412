"""Reading requests within limits, and writing replies and errors as JSON."""

import asyncio
from typing import Any, Literal, TypeVar

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from flaneur.models.errors import PicklableError
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import Message, explain
from flaneur.models.messages.replies import ErrorCode
from flaneur.store.errors import UnavailableError

JSON = "application/json"
BODY_SECONDS = 10.0

Body = TypeVar("Body", bound=BaseModel)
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
STATUS: dict[ErrorCode | HttpCode, int] = {
    "invalid_query": 400,
    "invalid_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_slow": 408,
    "too_large": 413,
    "not_json": 415,
    "unknown_city": 422,
    "ambiguous_city": 422,
    "unsupported_model": 422,
    "busy": 429,
    "internal": 500,
    "unavailable": 503,
    "expired": 504,
}


class HttpProblem(Message):
    """Why a request was turned away."""

    code: HttpCode
    message: str


class HttpFailure(Message):
    """The reply to a request that was turned away before it became a query."""

    request_id: None = None
    status: Literal["error"] = "error"
    error: HttpProblem


class RefusedError(PicklableError):
    """Ends a request with an `HttpFailure`."""

    def __init__(self, code: HttpCode, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.problem = HttpProblem(code=code, message=message)
        self.headers = headers


def reply(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    """A message, or plain data, as JSON."""
    data = body.model_dump_json().encode() if isinstance(body, BaseModel) else orjson.dumps(body)
    return web.Response(body=data, status=status, content_type=JSON, headers=headers)


async def read_bytes(request: web.Request) -> bytes:
    """The body of a JSON request."""
    # Another site's form or script cannot send this type unless CORS allows it, and it never does.
    if request.content_type != JSON:
        raise RefusedError("not_json", f"send the header Content-Type: {JSON}")
    try:
        if (request.content_length or 0) <= MAX_RECORD_BYTES:
            async with asyncio.timeout(BODY_SECONDS):
                return await request.read()
    except TimeoutError:
        raise RefusedError("too_slow", f"the body took over {BODY_SECONDS:g} s") from None
    except (web.RequestPayloadError, ConnectionError):
        raise RefusedError("invalid_request", "the body is cut short or badly encoded") from None
    except web.HTTPRequestEntityTooLarge:
        pass
    raise RefusedError("too_large", f"the body is over {MAX_RECORD_BYTES} bytes")


async def read(request: web.Request, model: type[Body]) -> Body:
    """The body as a message."""
    try:
        return model.model_validate_json(await read_bytes(request))
    except ValidationError as error:
        raise RefusedError("invalid_request", explain(error)) from None


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Give every error one shape."""
    try:
        return await handler(request)
    except RefusedError as error:
        refused = error
    except UnavailableError as error:
        refused = RefusedError("unavailable", str(error), {"Retry-After": "1"})
    except web.HTTPNotFound:
        refused = RefusedError("not_found", "there is nothing at this path")
    except web.HTTPMethodNotAllowed as error:
        allowed = error.headers["Allow"]
        refused = RefusedError("method_not_allowed", f"use {allowed}", {"Allow": allowed})
    return reply(HttpFailure(error=refused.problem), STATUS[refused.problem.code], refused.headers)
