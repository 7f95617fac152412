"""The routes behind the console. Ids and positions travel in bodies, because proxies log URLs."""

import asyncio
from typing import TYPE_CHECKING

from pydantic import Field

from flaneur.models.console import lookups
from flaneur.models.console.filters import filters_near
from flaneur.models.geo import timezones
from flaneur.models.inspection import Plain, find_places
from flaneur.models.messages.base import Id, Latitude, Longitude, Message, Text
from flaneur.store.scenarios import all_scenarios
from flaneur.streams.http.history import CURSOR_PATTERN, page_of
from flaneur.streams.http.routes import Routes
from flaneur.streams.http.workers import Server

if TYPE_CHECKING:
    from flaneur.store.replica import Replica

MAP = Routes()
MAX_CITIES = 500
SAMPLED_USERS = 50
FOUND_PLACES = 8
PAGE_EVENTS = 50


class _User(Message):
    user_id: Id


class _History(_User):
    cursor: str = Field("", pattern=CURSOR_PATTERN)


class _Place(Message):
    poi_id: Id
    user_id: Id | None = None


class _Name(Message):
    name: Text


class _Position(Message):
    lat: Latitude
    lon: Longitude


class _Box(Message):
    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude


@MAP.add("GET /map/start")
async def start(server: Server) -> Plain:
    return {
        "namespace": server.settings.namespace,
        "tile_url": server.settings.tile_url,
        "tile_attribution": server.settings.tile_attribution,
        "cities": (await server.cities())[:MAX_CITIES],
        "users": await server.sample_users(SAMPLED_USERS),
        "scenarios": list(await asyncio.to_thread(all_scenarios, server.store)),
    }


@MAP.add("GET /map/status")
async def status(server: Server) -> Plain:
    return await server.status()


@MAP.add("POST /map/user")
async def user(server: Server, body: _User) -> Plain | None:
    def describe(replica: "Replica") -> Plain | None:
        record = _record(replica, body.user_id)
        return lookups.user(replica.engine.shared, record) if record else None

    return await server.with_replica(describe)


@MAP.add("POST /map/history")
async def history(server: Server, body: _History) -> Plain:
    """A page of `GET /users/{id}`, in which each event has its place if the user may see it."""
    events = await server.with_replica(lambda replica: replica.history(body.user_id))
    page = await asyncio.to_thread(page_of, body.user_id, events or [], body.cursor, PAGE_EVENTS)

    def with_places(replica: "Replica") -> list[Plain]:
        record = _record(replica, body.user_id)
        return lookups.with_places(replica.engine.shared, page["events"], record)

    return page | {"events": await server.with_replica(with_places)}


@MAP.add("POST /map/place")
async def place(server: Server, body: _Place) -> Plain | None:
    def describe(replica: "Replica") -> Plain | None:
        record = _record(replica, body.user_id)
        return lookups.place(replica.engine.shared, body.poi_id, record)

    return await server.with_replica(describe)


@MAP.add("POST /map/search")
async def search(server: Server, body: _Name) -> list[Plain]:
    def find(replica: "Replica") -> list[Plain]:
        replica.read()
        shared = replica.engine.shared
        found = find_places(shared, body.name, FOUND_PLACES)
        return [each["place"] for each in lookups.with_places(shared, found, None)]

    return await server.with_replica(find)


@MAP.add("POST /map/zone")
async def zone(_server: Server, body: _Position) -> str:
    return timezones.zone_of(body.lat, body.lon)


@MAP.add("POST /map/filters")
async def filters(server: Server, body: _Position) -> Plain:
    return await server.with_replica(lambda r: filters_near(r.engine.shared, body.lat, body.lon))


@MAP.add("POST /map/places")
async def places(server: Server, body: _Box) -> Plain:
    return await server.with_replica(lambda r: lookups.dots(r.engine.shared, **body.model_dump()))


def _record(replica: "Replica", user_id: str | None) -> bytes | None:
    """Also brings the replica up to date."""
    return next(iter(replica.read([user_id] if user_id else []).records), None)
