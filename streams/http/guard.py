"""Who may call.

Without a token the server is on loopback, and what must be kept out is other sites' pages in the
operator's browser. With a token nothing else is needed, since no browser adds one by itself.
"""

import hmac
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings
from flaneur.streams.http.errors import RefusedError

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Checks every request. Paths in `public` hold no data and need no token."""

    def __init__(self, settings: Settings, public: set[str]) -> None:
        self._token = _bytes(settings.http_token.get_secret_value() if settings.http_token else "")
        self._public = public
        if not self._token and not _is_loopback(settings.http_host):
            raise DeploymentError(
                f"other machines can reach {settings.http_host!r}: set FLANEUR_HTTP_TOKEN"
            )

    def trusts(self, request: web.Request) -> bool:
        """Whether the request carries the token, if there is one."""
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return not self._token or (
            scheme.lower() == "bearer" and hmac.compare_digest(_bytes(given), self._token)
        )

    def check(self, request: web.Request) -> None:
        if not self._token:
            _refuse_other_sites(request)
        elif request.path not in self._public and not self.trusts(request):
            advice = "send the header Authorization: Bearer with this server's token"
            raise RefusedError("unauthorized", advice, {"WWW-Authenticate": "Bearer"})


GUARD = web.AppKey("guard", Guard)


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    """Keep replies out of caches, frames and other sites' pages."""
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _refuse_other_sites(request: web.Request) -> None:
    # A site that points its own name at 127.0.0.1 (DNS rebinding) still sends that name.
    if not _names_loopback(request.host):
        raise RefusedError("forbidden", "without a token, Host must be localhost or loopback")
    headers, own = request.headers, f"http://{request.host}"
    foreign = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    link_to_map = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    if headers.get("Origin", own) != own or (foreign and not link_to_map):
        raise RefusedError("forbidden", "other sites' pages may not call this server")


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    try:
        return _is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _bytes(token: str) -> bytes:
    return token.strip().encode(errors="surrogateescape")
