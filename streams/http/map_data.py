"""The routes behind the map. Ids and positions travel in bodies, because proxies log URLs."""

from typing import Any

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.geo import timezones
from flaneur.models.geo.distance import E7
from flaneur.models.messages.base import Id, Latitude, Longitude, Message
from flaneur.models.places.arrays import ERRAND
from flaneur.streams.http.routes import Routes
from flaneur.streams.http.workers import Server

MAP = Routes()
MAX_DOTS = 40_000
MAX_CITIES = 500
SAMPLED_USERS = 50


class _User(Message):
    user_id: Id


class _Position(Message):
    lat: Latitude
    lon: Longitude


class _Box(Message):
    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude


@MAP.add("GET /map/start")
async def start(server: Server) -> dict[str, Any]:
    return {
        "namespace": server.settings.namespace,
        "tile_url": server.settings.tile_url,
        "tile_attribution": server.settings.tile_attribution,
        "cities": (await server.cities())[:MAX_CITIES],
        "users": await server.sample_users(SAMPLED_USERS),
    }


@MAP.add("GET /map/status")
async def status(server: Server) -> dict[str, Any]:
    return await server.status()


@MAP.add("POST /map/user")
async def user(server: Server, body: _User) -> dict[str, Any] | None:
    return await server.with_replica(lambda replica: replica.describe_user(body.user_id))


@MAP.add("POST /map/zone")
async def zone(_server: Server, body: _Position) -> str:
    return timezones.zone_of(body.lat, body.lon)


@MAP.add("POST /map/places")
async def places(server: Server, body: _Box) -> dict[str, Any]:
    lat, lon = await server.with_replica(lambda r: _within(r.engine.shared.places.rows, body))
    step = -(-len(lat) // MAX_DOTS) or 1
    lat, lon = np.round(lat[::step] / E7, 5), np.round(lon[::step] / E7, 5)
    return {"lat": lat.tolist(), "lon": lon.tolist(), "complete": step == 1}


def _within(rows: Array, box: _Box) -> tuple[Array, Array]:
    """The positions of the places that may be recommended, so never anyone's home."""
    lat, lon = rows["lat"], rows["lon"]
    found = np.flatnonzero((lat >= int(box.south * E7)) & (lat <= int(box.north * E7)))
    found = found[(lon[found] >= int(box.west * E7)) & (lon[found] <= int(box.east * E7))]
    # Spare rows at the end of the table are all zeros.
    found = found[(rows["kind"][found] <= ERRAND) & (rows["city"][found] > 0)]
    return lat[found], lon[found]
