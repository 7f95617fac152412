"""Callers that stall, vanish or send nonsense, on real sockets."""

import asyncio
import gzip
import logging
import socket
from contextlib import asynccontextmanager, suppress

import pytest
import uvloop

from flaneur.store.settings import Settings
from flaneur.streams.http import application, connections
from tests.streams.http.stuck import StuckWorker

HEALTH_CHECK = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
HALF = HEALTH_CHECK[:-10]


def post(body, *headers):
    lines = ["POST /recommend HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", *headers, "", ""]).encode() + body


class Caller:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def status(self):
        head = await self.reader.readuntil(b"\r\n\r\n")
        await self.reader.readexactly(int(head.partition(b"Content-Length: ")[2].split()[0]))
        return int(head.split()[1])

    async def is_closed(self):
        with suppress(ConnectionError):
            assert await self.reader.read() == b""
        return True


@asynccontextmanager
async def server(worker=None):
    """Gives a function that connects and sends some bytes."""
    listener, callers = socket.create_server(("127.0.0.1", 0)), []

    async def call(data):
        callers.append(Caller(*await asyncio.open_connection(*listener.getsockname())))
        callers[-1].writer.write(data)
        return callers[-1]

    routes = application(Settings(), worker or StuckWorker())
    async with asyncio.timeout(20), connections.serving(routes, listener):
        yield call
        for caller in callers:
            caller.writer.close()


def test_half_sent_headers_time_out_but_a_connection_at_rest_stays(monkeypatch):
    async def check():
        async with server() as call:
            resting, reused = await call(HEALTH_CHECK), await call(HEALTH_CHECK)
            assert (await resting.status(), await reused.status()) == (503, 503)
            reused.writer.write(HALF)
            for caller in (await call(HALF), await call(b""), reused):
                assert await caller.is_closed()
            resting.writer.write(HEALTH_CHECK)
            assert await resting.status() == 503

    monkeypatch.setattr(connections, "HEADER_SECONDS", 1)
    uvloop.run(check())


def test_half_open_connections_give_way_to_a_health_check_and_spare_a_query(monkeypatch):
    async def check():
        worker = StuckWorker()
        worker.may_answer.clear()
        async with server(worker) as call:
            query = await call(post(b"{}"))
            await worker.asked.wait()
            stalled = [await call(HALF) for _ in range(30)]
            assert await (await call(HEALTH_CHECK)).status() == 503
            assert all([await caller.is_closed() for caller in stalled[:20]])
            worker.may_answer.set()
            assert await query.status() == 504

    monkeypatch.setattr(connections, "HEADER_SECONDS", 600)
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 8)
    uvloop.run(check())


def test_a_query_is_given_up_when_its_caller_goes():
    async def check():
        worker = StuckWorker()
        worker.may_answer.clear()
        async with server(worker) as call:
            caller = await call(post(b"{}"))
            await worker.asked.wait()
            caller.writer.close()
            await worker.given_up.wait()

    uvloop.run(check())


GZIP = gzip.compress(b'{"user_id": "%b"}' % bytes(range(48, 58)) * 50)


@pytest.mark.parametrize(
    "request_bytes",
    [
        post(b"this is not gzip", "Content-Encoding: gzip"),
        post(GZIP[:15] + b"\xff" * 20 + GZIP[35:], "Content-Encoding: gzip"),
        post(b"this is not deflate", "Content-Encoding: deflate"),
        post(b"{}", "Authorization : Bearer secret"),
    ],
    ids=["not gzip", "damaged gzip", "not deflate", "bad header"],
)
@pytest.mark.parametrize("in_two_parts", [False, True])
def test_a_malformed_request_is_refused_and_logs_nothing(caplog, request_bytes, in_two_parts):
    async def check():
        async with server() as call:
            cut = request_bytes.index(b"\r\n\r\n") + 4 if in_two_parts else len(request_bytes)
            caller = await call(request_bytes[:cut])
            await asyncio.sleep(0.02)
            caller.writer.write(request_bytes[cut:])
            assert await caller.status() == 400
            await asyncio.sleep(0.02)

    uvloop.run(check())
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
