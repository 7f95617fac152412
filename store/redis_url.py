"""Redis's URL, which may name several Sentinels or Cluster nodes.

redis://host:6379/0
redis+sentinel://host:26379,host:26379/service/0
redis+cluster://host:6379,host:6379
"""

import re
from contextlib import suppress
from typing import NamedTuple, Self
from urllib.parse import urlsplit

_SCHEMES = [f"{s}{kind}" for s in ("redis", "rediss") for kind in ("", "+sentinel", "+cluster")]


class RedisUrl(NamedTuple):
    """Its errors never quote the URL, which may hold a password."""

    topology: str
    """Empty for one server, or else "sentinel" or "cluster"."""
    hosts: list[tuple[str, int]]
    service: str
    """The name that Sentinel knows the primary by."""
    first: str
    """A plain URL of the first host, with the credentials and options of them all."""

    @classmethod
    def parse(cls, url: str) -> Self:
        scheme, separator, _ = url.partition("://")
        if not separator or scheme not in (*_SCHEMES, "unix"):
            raise ValueError(
                "must start with redis://, redis+sentinel://, redis+cluster:// or unix://, "
                "with rediss in place of redis for TLS"
            )
        if scheme == "unix":
            return cls("", [], "", url)
        parsed = None
        # An unescaped password splits the URL in the wrong place, and urllib's errors quote it.
        with suppress(ValueError):
            parsed = cls._split(url)
        if parsed is None:
            raise ValueError(
                "has a bad host or port; percent-encode any password in it, "
                "or give that as FLANEUR_REDIS_PASSWORD"
            )
        if parsed.topology == "sentinel" and not parsed.service:
            raise ValueError("must end with the primary's name, as in redis+sentinel://host/name")
        if not parsed.topology and len(parsed.hosts) > 1:
            raise ValueError("takes several hosts only as redis+sentinel:// or redis+cluster://")
        return parsed

    @classmethod
    def _split(cls, url: str) -> Self | None:
        scheme, _, rest = url.partition("://")
        transport, _, topology = scheme.partition("+")
        authority = re.split("[/?#]", rest, maxsplit=1)[0]
        login, at, addresses = authority.rpartition("@")
        usual_port = 26379 if topology == "sentinel" else 6379
        named = [urlsplit(f"//{login}{at}{address}") for address in addresses.split(",")]
        if url.count("@") != authority.count("@") or any(each.port == 0 for each in named):
            return None
        hosts = [(each.hostname or "localhost", each.port or usual_port) for each in named]
        tail, service = urlsplit(rest[len(authority) :]), ""
        if topology == "sentinel":
            service, _, database = tail.path[1:].partition("/")
            tail = tail._replace(path=f"/{database}")
        if topology == "cluster" and tail.path in ("/", "/0"):
            tail = tail._replace(path="")
        return cls(topology, hosts, service, f"{transport}://{named[0].netloc}{tail.geturl()}")
