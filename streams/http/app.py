"""The routes of each role, behind the guard."""

from aiohttp import web
from aiohttp.typedefs import Handler

from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings
from flaneur.streams.http import page
from flaneur.streams.http.api import API
from flaneur.streams.http.bodies import InFlight, reply
from flaneur.streams.http.errors import RETRY_SOON, HttpFailure, RefusedError, status_of
from flaneur.streams.http.guard import GUARD, Guard, add_headers
from flaneur.streams.http.health import MONITORING
from flaneur.streams.http.map_data import MAP
from flaneur.streams.http.openapi import openapi
from flaneur.streams.http.routes import Route
from flaneur.streams.http.workers import Server, Worker

DOCUMENTED = (*API, *MONITORING)


def monitoring(settings: Settings, worker: Worker) -> web.Application:
    """Health and metrics, which every worker serves."""
    return _guarded(settings, worker, [*MONITORING])


def application(settings: Settings, server: Server) -> web.Application:
    """Everything that `flaneur serve` offers."""
    document = openapi(DOCUMENTED)

    async def describe(_request: web.Request) -> web.Response:
        return reply(document)

    app = _guarded(settings, server, [*DOCUMENTED, *MAP])
    app.add_routes([web.get("/openapi.json", describe), *page.routes(settings)])
    return app


def _guarded(settings: Settings, worker: Worker, routes: list[Route]) -> web.Application:
    public = {"/openapi.json", *page.FILES, *(route.path for route in routes if route.public)}
    guard, in_flight = Guard(settings, public), InFlight()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guard.check(request)
            return await handler(request)
        except RefusedError as error:
            return _refusal(error)
        except DeploymentError as error:
            return _refusal(RefusedError("unavailable", str(error), RETRY_SOON))
        except web.HTTPNotFound:
            return _refusal(RefusedError("not_found", "there is nothing at this path"))
        except web.HTTPMethodNotAllowed as error:
            allow = error.headers["Allow"]
            return _refusal(RefusedError("method_not_allowed", f"use {allow}", {"Allow": allow}))

    app = web.Application(middlewares=[check])
    app[GUARD] = guard
    app.on_response_prepare.append(add_headers)
    app.add_routes(route.bind(worker, in_flight) for route in routes)
    return app


def _refusal(error: RefusedError) -> web.Response:
    return reply(HttpFailure(error=error.problem), status_of(error.problem.code), error.headers)
