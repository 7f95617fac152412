"""The console's files, and the policy that keeps the page to this server."""

import re
from pathlib import Path

from aiohttp import web
from xstatic.pkg import leaflet

from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings

_WEB = Path(__file__).parent.parent / "web"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_TILE_SERVER = re.compile(r"(https?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?)/.*\{z\}.*")

FILES = {
    "/": _WEB / "index.html",
    **{
        f"/static/{file.relative_to(_WEB).as_posix()}": file
        for file in _WEB.rglob("*")
        if file.suffix in _TYPES
    },
    **{f"/static/{name}": Path(leaflet.BASE_DIR, name) for name in ("leaflet.js", "leaflet.css")},
}


def routes(settings: Settings) -> list[web.RouteDef]:
    """A route for each file."""
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"img-src 'self' data:{_tile_source(settings.tile_url)}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    contents = {path: file.read_bytes() for path, file in FILES.items()}

    async def send(request: web.Request) -> web.Response:
        return web.Response(
            body=contents[request.path],
            content_type=_TYPES[FILES[request.path].suffix],
            charset="utf-8",
            headers={"Content-Security-Policy": policy},
        )

    return [web.get(path, send) for path in FILES]


def _tile_source(url: str | None) -> str:
    if url is None:
        return ""
    if (match := _TILE_SERVER.fullmatch(url)) is None:
        raise DeploymentError("tile_url must look like https://tiles.example.org/{z}/{x}/{y}.png")
    return " " + match[1].replace("{s}", "*")
