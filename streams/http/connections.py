"""HTTP connections, limited so that idle and half-open ones cannot keep a health check out."""

import asyncio
import logging
import resource
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

log = logging.getLogger(__name__)

HEADER_SECONDS = 10.0
MAX_CONNECTIONS = 4096
_RESERVED_FILES = 256
"""For Kafka, Redis, and connections that are accepted but not yet counted."""


class _Connection(web.RequestHandler):
    """aiohttp's own timeout cannot tell a pooled connection at rest from half a request."""

    def __init__(self, connections: "_Connections") -> None:
        unlogged: Any = None
        super().__init__(connections.server, loop=asyncio.get_running_loop(), access_log=unlogged)
        self._connections = connections
        self.has_request = False
        self.headers_due: float | None = time.monotonic() + HEADER_SECONDS

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._connections.add(self)

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._connections.open.pop(self, None)

    def data_received(self, data: bytes) -> None:
        if data and not self.has_request and self.headers_due is None:
            self.headers_due = time.monotonic() + HEADER_SECONDS
        super().data_received(data)

    def log_exception(self, *args: Any, **options: Any) -> None:
        """A malformed request is its sender's fault, and the error may quote their token."""
        if not isinstance(options.get("exc_info"), HttpProcessingError | web.RequestPayloadError):
            super().log_exception(*args, **options)

    def abort(self) -> None:
        """Unlike closing, this frees the socket even if the peer has stopped reading."""
        if self.transport:
            self.transport.abort()


class _Connections:
    """The open connections, from the one that has gone longest without a request."""

    def __init__(self, server: web.Server) -> None:
        self.server = server
        self.open: dict[_Connection, None] = {}
        self._limit = _allow_connections()
        self._handle: Callable[[Any], Awaitable[web.StreamResponse]] = server.request_handler
        server.request_handler = self._track

    def add(self, connection: _Connection) -> None:
        if len(self.open) >= self._limit:
            idle = (each for each in self.open if not each.has_request)
            stalest = next(idle, next(iter(self.open)))
            del self.open[stalest]
            stalest.abort()
        self.open[connection] = None

    async def close_slow_ones(self) -> None:
        while True:
            await asyncio.sleep(HEADER_SECONDS / 10)
            now = time.monotonic()
            for connection in [each for each in self.open if (each.headers_due or now) < now]:
                connection.abort()

    async def _track(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(_Connection, request.protocol)
        connection.has_request, connection.headers_due = True, None
        if connection in self.open:
            self.open[connection] = self.open.pop(connection)
        try:
            return await self._handle(request)
        finally:
            connection.has_request = False


def _allow_connections() -> int:
    """Raise the limit on open files as far as is useful, and say how many connections fit in it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + _RESERVED_FILES
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return min(MAX_CONNECTIONS, max(allowed - _RESERVED_FILES, allowed // 4))


@asynccontextmanager
async def serving(routes: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    """Answer on a bound socket. A handler is cancelled as soon as its caller has gone."""
    runner = web.AppRunner(routes, handler_cancellation=True, shutdown_timeout=2)
    await runner.setup()
    assert runner.server
    connections = _Connections(runner.server)
    accepting = await asyncio.get_running_loop().create_server(
        lambda: _Connection(connections), sock=listener, backlog=128
    )
    timing_out = asyncio.create_task(connections.close_slow_ones())
    host, port = listener.getsockname()[:2]
    log.info("listening", extra={"url": f"http://{f'[{host}]' if ':' in host else host}:{port}"})
    try:
        yield
    finally:
        accepting.close()
        timing_out.cancel()
        await runner.cleanup()
