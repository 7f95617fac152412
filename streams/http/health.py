"""The routes that every worker has."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from flaneur.models.messages.base import Message
from flaneur.streams.http.bodies import reply
from flaneur.streams.http.guard import GUARD
from flaneur.streams.http.routes import Routes
from flaneur.streams.http.workers import Worker

MONITORING = Routes()


class Health(Message):
    """Whether the worker is making progress."""

    ok: bool
    problems: list[str]
    """What is wrong. Left empty for a caller without the token."""


@MONITORING.add(
    "GET /healthz",
    reply=Health,
    statuses={503: "It is starting, stalled or cut off."},
    public=True,
    always=True,
)
async def health(worker: Worker, request: web.Request) -> web.Response:
    """Check that the worker is making progress."""
    found = Health(**worker.health())
    # Health checks seldom carry a token, but the problems name servers, so those do need it.
    shown = found if request.app[GUARD].trusts(request) else Health(ok=found.ok, problems=[])
    return reply(shown, 200 if found.ok else 503)


@MONITORING.add("GET /metrics", reply=str, always=True)
async def metrics(worker: Worker) -> web.Response:
    """Read the worker's metrics, as Prometheus text."""
    return web.Response(body=worker.metrics(), headers={"Content-Type": CONTENT_TYPE_LATEST})
