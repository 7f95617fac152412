"""Declaring a route. Its handler's signature drives both the checks and the OpenAPI document.

    @API.add("GET /places/{id}", errors=["not_found"])
    async def get_place(server: Server, url: Lookup) -> Place:
        '''The summary in the document.'''

After the worker, a handler may take `body`, a message or `Raw[message]`; `url`, a message made of
the path's and the query string's parameters; and `request`, aiohttp's own.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import get_annotations
from typing import Any, Generic, NamedTuple, TypeVar, get_args, get_origin

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from flaneur.models.limits import MAX_RECORD_BYTES
from flaneur.models.messages.base import explain
from flaneur.models.messages.replies import Failure
from flaneur.streams.http.bodies import Admission, InFlight, reply
from flaneur.streams.http.errors import Code, RefusedError, status_of

Shape = TypeVar("Shape")
Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])


class Raw(NamedTuple, Generic[Shape]):
    """A body that is documented as `Shape`, and that the handler checks itself."""

    data: bytes


@dataclass(frozen=True)
class Route:
    """A method and path, and all that is known about them."""

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    errors: Sequence[Code] = ()
    """Besides those that follow from the other fields."""
    reply: Any = None
    """The type of a good reply, if the handler returns plain data or a whole response instead."""
    as_sent: bool = False
    """The reply holds messages as callers send them, with unset fields left out."""
    statuses: Mapping[int, str] = field(default_factory=dict)
    """What each status means that has a reply of that type, besides 200."""
    example: Any = None
    max_bytes: int = MAX_RECORD_BYTES
    public: bool = False
    """It needs no token."""
    always: bool = False
    """It answers however busy the worker is."""
    queued: bool = False
    """Once read, it waits in a queue with limits of its own, and no longer counts as in flight."""

    @property
    def types(self) -> dict[str, Any]:
        return get_annotations(self.handler, eval_str=True)

    @property
    def body(self) -> Any:
        """The documented type of the body, or None."""
        declared = self.types.get("body")
        return get_args(declared)[0] if get_origin(declared) is Raw else declared

    @property
    def codes(self) -> set[Code]:
        """Every error that a caller may get."""
        codes: set[Code] = {"forbidden", *self.errors}
        if not self.public:
            codes.add("unauthorized")
        if not self.always:
            codes |= {"busy", "unavailable"}
        if self.body:
            codes |= {"invalid_request", "too_slow", "too_large", "not_json"}
        if "url" in self.types:
            codes.add("invalid_request")
        if "{" in self.path:
            codes.add("not_found")
        return codes

    def bind(self, worker: object, in_flight: InFlight) -> web.RouteDef:
        # An id is any text, and aiohttp's own pattern leaves out braces.
        path = re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", self.path)
        return web.route(self.method, path, self._adapter(worker, in_flight))

    def _adapter(self, worker: object, in_flight: InFlight) -> Handler:
        types = self.types
        body, url = types.get("body"), types.get("url")
        is_raw = get_origin(body) is Raw

        async def handle(request: web.Request) -> web.Response:
            arguments: dict[str, Any] = {"request": request} if "request" in types else {}
            if url:
                arguments["url"] = _checked(url.model_validate, _parameters(request, url))
            if self.always:
                return _response(await self.handler(worker, **arguments))
            with Admission(in_flight) as admission:
                if body:
                    data = await admission.read(request, self.max_bytes)
                    arguments["body"] = (
                        Raw(data) if is_raw else _checked(body.model_validate_json, data)
                    )
                if not self.queued:
                    return _response(await self.handler(worker, **arguments))
            return _response(await self.handler(worker, **arguments))

        return handle


class Routes:
    """A set of routes, filled by decorating their handlers."""

    def __init__(self) -> None:
        self._routes: list[Route] = []

    def __iter__(self) -> Iterator[Route]:
        return iter(self._routes)

    def add(self, method_and_path: str, **options: Any) -> Callable[[Function], Function]:
        """The options are fields of `Route`."""
        method, path = method_and_path.split()

        def register(handler: Function) -> Function:
            self._routes.append(Route(method, path, handler, **options))
            return handler

        return register


def _parameters(request: web.Request, model: type[BaseModel]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name in request.query:
        declared = model.model_fields.get(name)
        is_list = declared is not None and get_origin(declared.annotation) is list
        given[name] = request.query.getall(name) if is_list else request.query[name]
    return given | request.match_info


def _checked(validate: Callable[[Any], Shape], given: Any) -> Shape:
    try:
        return validate(given)
    except ValidationError as error:
        raise RefusedError("invalid_request", explain(error)) from None


def _response(result: Any) -> web.Response:
    if type(result) is web.Response:
        return result
    return reply(result, status_of(result.error.code) if type(result) is Failure else 200)
