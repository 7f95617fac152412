"""The routes that programs call."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from aiohttp import web
from pydantic import ConfigDict, Field
from pydantic_core import from_json

from flaneur.models.inspection import describe_place
from flaneur.models.messages.base import Id, Message, Receipt
from flaneur.models.messages.events import Event
from flaneur.models.messages.places import Place
from flaneur.models.messages.queries import PlanQuery, Query
from flaneur.models.messages.receipts import RECEIPT_PATTERN, receipt_from_text
from flaneur.models.messages.replies import ErrorCode, Failure, Plan, Recommendation
from flaneur.models.messages.report import KEPT_DAYS, SHOWN_DAYS, Report
from flaneur.models.messages.sizes import MAX_BATCH_BYTES, MAX_BATCH_LENGTH, MAX_QUERY_BYTES
from flaneur.streams.client.records import BadElementError, Record, Topic, encode_all
from flaneur.streams.client.sender import Position
from flaneur.streams.http.bodies import reply
from flaneur.streams.http.errors import RETRY_SOON, RefusedError
from flaneur.streams.http.history import CURSOR_PATTERN, History, page_of
from flaneur.streams.http.routes import Raw, Routes
from flaneur.streams.http.workers import Server

if TYPE_CHECKING:
    from flaneur.store.replica import Replica

API = Routes()
ERASURE_SECONDS = 5.0

_QUERY: dict[str, Any] = {
    "errors": get_args(ErrorCode),
    "max_bytes": MAX_QUERY_BYTES,
    "queued": True,
}
_Events = Event | Annotated[list[Event], Field(max_length=MAX_BATCH_LENGTH)]
_Places = Place | Annotated[list[Place], Field(max_length=MAX_BATCH_LENGTH)]


class Stored(Message):
    """Kafka has the records."""

    status: Literal["ok"] = "ok"
    receipts: list[Receipt]
    """One for each record, in order. A query takes one, or the whole list, as `after`."""


class _Named(Message):
    model_config = ConfigDict(extra="forbid")

    id: Id


class _Lookup(_Named):
    after: list[Annotated[str, Field(pattern=RECEIPT_PATTERN)]] = Field([], max_length=100)
    """Wait for these receipts: PARTITION:OFFSET, or places:PARTITION:OFFSET."""


class _Page(_Lookup):
    limit: int = Field(100, ge=1, le=1000)
    """The most events on a page."""
    cursor: str = Field("", pattern=CURSOR_PATTERN)
    """The `next` of the page before."""


class _Days(Message):
    model_config = ConfigDict(extra="forbid")

    days: int = Field(SHOWN_DAYS, ge=0, le=KEPT_DAYS)
    """How many of the latest days get a row."""


@API.add("POST /recommend", example={"user_id": "u7", "k": 10, "beta": 0.3}, **_QUERY)
async def recommend(server: Server, body: Raw[Query]) -> Recommendation | Failure:
    """Recommend places, best first."""
    return await server.answer(Query, body.data)


@API.add("POST /plan", example={"user_id": "u7", "stops": 4, "max_km": 5}, **_QUERY)
async def plan(server: Server, body: Raw[PlanQuery]) -> Plan | Failure:
    """Plan a day out on foot."""
    return await server.answer(PlanQuery, body.data)


@API.add(
    "POST /events",
    reply=Stored,
    max_bytes=MAX_BATCH_BYTES,
    example={"type": "like", "user_id": "u7", "poi_id": "p12", "timestamp": 1714752600},
)
async def send_events(server: Server, body: Raw[_Events]) -> dict[str, Any]:
    """Send one event or an array. If one is invalid, none is stored."""
    return _stored(await server.write("checkins", lambda: _records("checkins", body.data)))


@API.add(
    "POST /places",
    reply=Stored,
    max_bytes=MAX_BATCH_BYTES,
    example={"poi_id": "p12", "name": "Le Zinc", "lat": 48.853, "lon": 2.349, "category": "Bar"},
)
async def send_places(server: Server, body: Raw[_Places]) -> dict[str, Any]:
    """Add or edit one catalogue entry or an array. If one is invalid, none is stored."""
    positions = await server.write("places", lambda: _records("places", body.data))
    return _stored(positions, topic="places")


@API.add("GET /places/{id}", reply=Place, as_sent=True)
async def get_place(server: Server, url: _Lookup) -> dict[str, Any]:
    """Read a place's fields, as in its message."""
    await _wait_for(server, [receipt_from_text(text) for text in url.after])

    def describe(replica: "Replica") -> dict[str, Any] | None:
        replica.read()
        return describe_place(replica.engine.shared, url.id)

    if (place := await server.with_replica(describe)) is None:
        raise RefusedError("not_found", "no place has this id")
    return place


@API.add("GET /users/{id}", reply=History, as_sent=True)
async def get_user(server: Server, url: _Page) -> dict[str, Any]:
    """Read a page of a user's whole history, newest first."""
    await _wait_for(server, [receipt_from_text(text) for text in url.after])
    if (events := await server.with_replica(lambda replica: replica.history(url.id))) is None:
        raise RefusedError("not_found", "nothing is stored for this user")
    return await asyncio.to_thread(page_of, url.id, events, url.cursor, url.limit)


@API.add(
    "DELETE /users/{id}",
    reply=Stored,
    statuses={202: "Kafka has the request, and ingest will apply it when it catches up."},
)
async def erase_user(server: Server, url: _Named) -> web.Response:
    """Erase a user. This cannot be undone."""
    forget = {"type": "forget", "user_id": url.id}
    stored = _stored(await server.write("checkins", lambda: encode_all("checkins", [forget])))
    with suppress(TimeoutError, RefusedError):
        async with asyncio.timeout(ERASURE_SECONDS):
            await _wait_for(server, [Receipt(**stored["receipts"][0])])
            return reply(stored)
    return reply(stored, 202)


@API.add("GET /report")
async def get_report(server: Server, url: _Days) -> Report:
    """Read the live results: the hit rate, and what came of each scenario's and variant's lists."""
    return await server.report(url.days)


def _records(topic: Topic, body: bytes) -> list[Record]:
    try:
        given = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise RefusedError("invalid_request", f"Invalid JSON: {error}") from None
    messages = given if isinstance(given, list) else [given]
    if len(messages) > MAX_BATCH_LENGTH:
        raise RefusedError("too_large", f"the array has over {MAX_BATCH_LENGTH} elements")
    try:
        return encode_all(topic, messages)
    except BadElementError as error:
        raise RefusedError("invalid_request", str(error), index=error.index) from None


def _stored(positions: Sequence[Position], **topic: Topic) -> dict[str, Any]:
    receipts = [
        {"partition": partition, "offset": offset, **topic} for partition, offset in positions
    ]
    return {"status": "ok", "receipts": receipts}


async def _wait_for(server: Server, receipts: list[Receipt]) -> None:
    if receipts:
        query = Query(k=1, after=receipts).model_dump_json(exclude_unset=True).encode()
        if isinstance(answer := await server.answer(Query, query), Failure):
            raise RefusedError("unavailable", answer.error.message, RETRY_SOON)
