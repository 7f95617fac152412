"""Child processes that cannot outlive their parent."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

GRACE_SECONDS = 20

# Waits on a pipe that the system closes when the parent dies, however it dies, and then ends the
# child's process group. Linux's PDEATHSIG would do neither for macOS nor for a stuck child.
_GUARD = """
read -r _
kill -s TERM -- "-$1"; kill -s CONT -- "-$1"
left=$2
while [ "$left" -gt 0 ]; do
    kill -s 0 -- "-$1" || exit
    sleep 1; left=$((left - 1))
done
kill -s KILL -- "-$1"
"""


def exit_on_signals(status: int) -> None:
    """Make Ctrl-C, SIGTERM and a closed terminal leave through every `with` block."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        signal.signal(number, lambda *_: sys.exit(status))


class Process:
    """A program in a process group of its own, so on Ctrl-C the parent chooses what stops first.

    It stays in the parent's session, because Linux ignores niceness between sessions.
    """

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        """Start `command`. The options are those of `subprocess.Popen`."""
        options.setdefault("stdin", subprocess.DEVNULL)
        self._child = subprocess.Popen(command, process_group=0, **options)
        self.pid = self._child.pid
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "guard", str(self.pid), str(GRACE_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def poll(self) -> int | None:
        """The exit status, or None while the program runs."""
        return None if self._child.poll() is None else self.wait()

    def wait(self, timeout: float | None = None) -> int:
        """Wait for the exit status. Raises `subprocess.TimeoutExpired`."""
        status = self._child.wait(timeout)
        # The process id is free for reuse now, so the guard must never signal it.
        if self._guard.returncode is None:
            self._guard.kill()
            self._guard.communicate()
        return status

    def signal(self, number: int) -> None:
        """Send a signal to the program and its own children, if it still runs."""
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def stop(self) -> int:
        """Ask the program to end, and kill it if it has not within the grace period."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        try:
            return self.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        """End the program at once, as a crash would."""
        self.signal(signal.SIGKILL)
        return self.wait()
