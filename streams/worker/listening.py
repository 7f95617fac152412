"""A worker's HTTP port."""

import errno
import socket

from flaneur.store.errors import DeploymentError
from flaneur.store.settings import Settings

_PORTS_TRIED = 100


def bind(settings: Settings, first_port: int) -> socket.socket:
    """The chosen port, or else the first free one, so that workers can share a host."""
    host, chosen = settings.http_host, settings.http_port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in range(first_port, first_port + _PORTS_TRIED) if chosen is None else [chosen]:
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise DeploymentError(f"cannot listen on {host}: {error.strerror}") from None
    raise DeploymentError(f"port {port} on {host} is taken; choose another with --http-port")
