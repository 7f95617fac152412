"""Reading requests within limits, and writing replies as JSON."""

import asyncio
from typing import Any, Self

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import BaseModel

from flaneur.streams.http.errors import RETRY_SOON, RefusedError

JSON = "application/json"
BODY_SECONDS = 10.0
MAX_IN_FLIGHT = 1024
MAX_IN_FLIGHT_BYTES = 64 * 1024 * 1024
_SMALL_BODY = 16 * 1024
"""Bodies up to this size are never refused because of other requests' bytes."""


def reply(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    """A message, or plain data, as JSON."""
    is_message = isinstance(body, BaseModel)
    data = body.__pydantic_serializer__.to_json(body) if is_message else orjson.dumps(body)
    return web.Response(body=data, status=status, content_type=JSON, headers=headers)


class InFlight:
    """The requests that a worker is reading or handling, and the bytes of their bodies."""

    def __init__(self) -> None:
        self.requests = self.bytes = 0


class Admission:
    """One request's share of what is in flight, for the length of a `with` block."""

    def __init__(self, in_flight: InFlight) -> None:
        self._in_flight, self._bytes = in_flight, 0

    def __enter__(self) -> Self:
        if self._in_flight.requests >= MAX_IN_FLIGHT:
            raise RefusedError("busy", f"{MAX_IN_FLIGHT} requests are already waiting", RETRY_SOON)
        self._in_flight.requests += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._in_flight.requests -= 1
        self._in_flight.bytes -= self._bytes

    async def read(self, request: web.Request, limit: int) -> bytes:
        """The body of a JSON request."""
        # Another site's form or script cannot send this type unless CORS allows, and it never does.
        if request.headers.get("Content-Type") != JSON and request.content_type != JSON:
            raise RefusedError("not_json", f"send the header Content-Type: {JSON}")
        _check_size(request.content_length or 0, limit)
        stream = request.content
        try:
            chunks = [self._count(stream.read_nowait(), limit)]
            if not stream.at_eof():  # Most bodies arrive whole, and need no timer.
                async with asyncio.timeout(BODY_SECONDS):
                    chunks += [self._count(chunk, limit) async for chunk in stream.iter_any()]
        except TimeoutError:
            raise RefusedError("too_slow", f"the body took over {BODY_SECONDS:g} s") from None
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            problem = "the body is cut short or badly encoded"
            raise RefusedError("invalid_request", problem) from None
        return b"".join(chunks)

    def _count(self, chunk: bytes, limit: int) -> bytes:
        self._bytes += len(chunk)
        self._in_flight.bytes += len(chunk)
        _check_size(self._bytes, limit)
        if self._bytes > _SMALL_BODY and self._in_flight.bytes > MAX_IN_FLIGHT_BYTES:
            raise RefusedError("busy", "too many large requests are already waiting", RETRY_SOON)
        return chunk


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RefusedError("too_large", f"the body is over {limit} bytes")
