"""What the local Kafka and Redis have in common: a folder, a port, a log and a process."""

import fcntl
import os
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import IO, ClassVar, Self

from flaneur.local.ports import free_port, require_free
from flaneur.local.process import Process

_START_SECONDS = 300
_LOCK_SECONDS = 3
_LEAST_FREE_BYTES = 16 * 2**20


class ServerError(OSError):
    """A local server did not start."""


class Server(ABC):
    """A server that keeps its data in `directory`. It can be stopped or killed and started again.

    `config` overrides the server's own settings, and is read at each start.
    """

    name: ClassVar[str]
    ready_line: ClassVar[str]
    variables: ClassVar[dict[str, str]] = {}
    process: Process | None = None

    def __init__(
        self, directory: Path, port: int | None = None, config: Mapping[str, object] | None = None
    ) -> None:
        self.directory = directory.absolute()
        self.port = port or free_port()
        self.config = dict(config or {})
        self.log = self.directory / "server.log"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @abstractmethod
    def _prepare(self) -> list[str | Path]:
        """Write the configuration, and return the command that runs the server."""

    def start(self) -> Self:
        """Start the server and wait until it takes connections."""
        require_free(self.port, self.name)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.directory.chmod(0o700)
        with (self.directory / "lock").open("w") as lock:
            self._acquire(lock)
            command = self._prepare()
            if self.log.exists():
                self.log.replace(self.log.with_name("previous.log"))
            with self.log.open("wb") as log:
                # The server inherits the lock, which therefore lasts exactly as long as it does.
                self.process = Process(
                    command,
                    cwd=self.directory,
                    env=os.environ | self.variables,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    pass_fds=[lock.fileno()],
                    umask=0o077,
                )
        try:
            self._wait_until_ready(self.process)
        except BaseException:
            self.stop()
            raise
        return self

    @property
    def running(self) -> bool:
        """Whether the server's process is alive."""
        return self.process is not None and self.process.poll() is None

    def stop(self) -> None:
        """Shut down cleanly."""
        if self.process:
            self.process.stop()

    def kill(self) -> None:
        """Crash, with SIGKILL."""
        if self.process:
            self.process.kill()

    def restart(self) -> None:
        """Stop if running, then start on the same port with the same data."""
        self.stop()
        self.start()

    def _acquire(self, lock: IO[str]) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
        raise ServerError(f"another {self.name} is using {self.directory}")

    def _wait_until_ready(self, process: Process) -> None:
        # Its own log is the proof: an answer on the port could come from somebody else's server.
        deadline = time.monotonic() + _START_SECONDS
        while self.ready_line not in self.log.read_text(errors="replace"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.02)

    def _failure(self, what: str) -> ServerError:
        # On a full disk the log may be empty.
        if shutil.disk_usage(self.directory).free < _LEAST_FREE_BYTES:
            return ServerError(f"{self.name} {what}: the disk that holds {self.directory} is full")
        return ServerError(f"{self.name} {what}; the reason is in {self.log}")
