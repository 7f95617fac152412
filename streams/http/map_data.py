"""The routes behind the map. Ids and positions travel in bodies, because proxies log URLs."""

from datetime import UTC, datetime

import numpy as np
from aiohttp import web

from flaneur.models.compute.jit import Array
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7
from flaneur.models.messages.base import Id, Latitude, Longitude, Message
from flaneur.models.messages.events import CheckIn
from flaneur.store.settings import Settings
from flaneur.streams.http.bodies import read, reply
from flaneur.streams.http.workers import Server

MAX_DOTS = 40_000
MAX_CITIES = 500
SAMPLED_USERS = 50


class _User(Message):
    user_id: Id


class _Visit(_User):
    poi_id: Id


class _Position(Message):
    lat: Latitude
    lon: Longitude


class _Box(Message):
    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude


class MapData:
    """What the page asks for, besides recommendations."""

    def __init__(self, settings: Settings, server: Server) -> None:
        self._settings, self._server = settings, server

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/map/start", self._start),
            web.get("/map/status", self._status),
            web.post("/map/user", self._user),
            web.post("/map/zone", self._zone),
            web.post("/map/places", self._places),
            web.post("/map/checkin", self._check_in),
        ]

    async def _start(self, _request: web.Request) -> web.Response:
        return reply(
            {
                "namespace": self._settings.namespace,
                "tile_url": self._settings.tile_url,
                "tile_attribution": self._settings.tile_attribution,
                "cities": (await self._server.cities())[:MAX_CITIES],
                "users": await self._server.sample_users(SAMPLED_USERS),
            }
        )

    async def _status(self, _request: web.Request) -> web.Response:
        return reply(await self._server.status())

    async def _user(self, request: web.Request) -> web.Response:
        return reply(await self._server.describe_user((await read(request, _User)).user_id))

    async def _zone(self, request: web.Request) -> web.Response:
        position = await read(request, _Position)
        return reply(timezones.zone_of(position.lat, position.lon))

    async def _places(self, request: web.Request) -> web.Response:
        box = await read(request, _Box)
        lat, lon = await self._server.with_engine(lambda e: _within(e.shared.places.rows, box))
        step = -(-len(lat) // MAX_DOTS) or 1
        lat, lon = np.round(lat[::step] / E7, 5), np.round(lon[::step] / E7, 5)
        return reply({"lat": lat.tolist(), "lon": lon.tolist(), "complete": step == 1})

    async def _check_in(self, request: web.Request) -> web.Response:
        visit = await read(request, _Visit)
        checkin = CheckIn(**visit.model_dump(), timestamp=datetime.now(UTC))
        return reply(await self._server.check_in(checkin))


def _within(rows: Array, box: _Box) -> tuple[Array, Array]:
    """The positions of the places that may be recommended, so never anyone's home."""
    lat, lon = rows["lat"], rows["lon"]
    found = np.flatnonzero((lat >= int(box.south * E7)) & (lat <= int(box.north * E7)))
    found = found[(lon[found] >= int(box.west * E7)) & (lon[found] <= int(box.east * E7))]
    # Spare rows at the end of the table are all zeros.
    found = found[
        (rows["visitors"][found] >= rows["visitors_needed"][found]) & (rows["city"][found] > 0)
    ]
    return lat[found], lon[found]
