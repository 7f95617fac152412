"""Loopback ports."""

import errno
import random
import socket
from itertools import cycle, islice

HOST = "127.0.0.1"
# Below the range that systems lend to outgoing connections, so a port stays free over a restart.
_CHOICES = range(20_000, 32_000)
_IN_TURN = cycle(random.SystemRandom().sample(_CHOICES, 1000))


def is_free(port: int) -> bool:
    """Whether a server could listen on this port."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise OSError(f"cannot listen on port {port}: {error.strerror}") from error
        return False
    return True


def require_free(port: int, purpose: str) -> None:
    """Refuse to go on when another program has the port."""
    if not is_free(port):
        raise OSError(
            f"port {port}, wanted for {purpose}, is taken; "
            f"stop the program that has it or choose another with --{purpose.lower()}-port"
        )


def free_port() -> int:
    """A port that nothing listens on, and that no recent call has given out."""
    return next(filter(is_free, islice(_IN_TURN, 100)))
