"""Other `flaneur` commands, run as children of this one."""

import http.client
import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, Self

import click

from flaneur.commands.options import environment
from flaneur.local.ports import HOST
from flaneur.local.process import Process
from flaneur.store.settings import Settings

_LONGEST_PAUSE = 30.0
_STEADY_SECONDS = 60.0


def spawn(arguments: Sequence[str], settings: Settings, **options: Any) -> Process:
    """Start a command with these settings, as variables, which `ps` hides.

    Its model settings are the namespace's, which may have changed since this process started.
    """
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("FLANEUR_")}
    command = [sys.executable, "-P", "-m", "flaneur", *arguments]
    return Process(command, env=inherited | environment(settings.deployment), **options)


class Worker:
    """A long-running command, which `revive` starts again when it has exited."""

    def __init__(self, arguments: Sequence[str], settings: Settings, **options: Any) -> None:
        self.name = arguments[0]
        self.port = settings.http_port
        self._spawn = lambda: spawn(arguments, settings, **options)
        self._pause = 0.0
        self._restart_at: float | None = None

    def __enter__(self) -> Self:
        self.process = self._spawn()
        self._started = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.stop()

    def is_healthy(self) -> bool:
        """What the worker's /healthz says."""
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=2)) as connection:
            try:
                connection.request("GET", "/healthz")
                return connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False

    def revive(self) -> None:
        """Call this often. The pause before a restart doubles while the worker keeps failing."""
        now, status = time.monotonic(), self.process.poll()
        if status is not None and self._restart_at is None:
            steady = now - self._started > _STEADY_SECONDS
            self._pause = 1 if steady else min(max(2 * self._pause, 1), _LONGEST_PAUSE)
            self._restart_at = now + self._pause
            click.echo(
                f"{self.name} exited with status {status}; restarting it in {self._pause:g} s",
                err=True,
            )
        elif self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self.__enter__()
