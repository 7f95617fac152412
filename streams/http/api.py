"""The routes that programs call."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import ValidationError

from flaneur.models.events.intake import read_query
from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import explain
from flaneur.models.messages.queries import Query
from flaneur.models.messages.replies import Failure, Problem
from flaneur.store.settings import Settings
from flaneur.streams.http import page
from flaneur.streams.http.bodies import STATUS, errors_as_json, read_bytes, reply
from flaneur.streams.http.guard import Guard, add_headers
from flaneur.streams.http.map_data import MapData
from flaneur.streams.http.openapi import Health, openapi
from flaneur.streams.http.workers import Server, Worker


def monitoring(settings: Settings, worker: Worker) -> web.Application:
    """Health and metrics, which every worker serves."""
    guard = Guard(settings, public={"/healthz", "/openapi.json", *page.FILES})

    async def healthz(request: web.Request) -> web.Response:
        health = Health(**worker.health())
        # Probes seldom carry a token, but the problems name servers, so those do need it.
        shown = health if guard.trusts(request) else Health(ok=health.ok, problems=[])
        return reply(shown, 200 if health.ok else 503)

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=worker.metrics(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application(
        middlewares=[errors_as_json, guard.check], client_max_size=MAX_RECORD_BYTES
    )
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    return app


def application(settings: Settings, server: Server) -> web.Application:
    """Everything that `flaneur serve` offers."""
    document = openapi()

    async def recommend(request: web.Request) -> web.Response:
        query = _query(await read_bytes(request))
        answer = await server.answer(query) if isinstance(query, Query) else query
        return reply(answer, STATUS[answer.error.code] if isinstance(answer, Failure) else 200)

    async def describe(_request: web.Request) -> web.Response:
        return reply(document)

    app = monitoring(settings, server)
    app.add_routes([web.post("/recommend", recommend), web.get("/openapi.json", describe)])
    app.add_routes([*page.routes(settings), *MapData(settings, server).routes()])
    return app


def _query(body: bytes) -> Query | Failure:
    """Unlike the topic, HTTP can reply without a request id."""
    try:
        return Query.model_validate_json(body)
    except ValidationError as error:
        if isinstance(addressed := read_query(body), Failure):
            return addressed
        return Failure(request_id=None, error=Problem(code="invalid_query", message=explain(error)))
