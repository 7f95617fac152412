"""Running `flaneur` as a user would."""

import json
import os
import subprocess
import sys
import time

from flaneur.commands.options import environment
from flaneur.local.process import Process

PATIENCE = 240  # Seconds. Long enough for a first compilation of the kernels on a busy machine.


def eventually(condition, timeout=PATIENCE):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


class Background(Process):
    """A command that is left running, with its output in a file."""

    def __init__(self, command, log, env):
        self.log = log
        with log.open("wb") as file:
            super().__init__(command, stdout=file, stderr=subprocess.STDOUT, env=env)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, text, times=1):
        eventually(lambda: self.poll() is not None or self.output.count(text) >= times)
        assert self.output.count(text) >= times, self.output


class Flaneur:
    """The command line, pointed at `settings`. Keyword arguments override settings."""

    def __init__(self, settings, directory):
        self.settings = settings
        self.directory = directory
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            print(f"--- {process.log.name}\n{process.output[-4000:]}")  # Shown if the test fails.

    def run(self, *args, check=True, input=None, **overrides):
        done = subprocess.run(
            _command(args),
            env=self._environment(overrides),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def json(self, *args, **overrides):
        return json.loads(self.run(*args, "--json", **overrides).stdout)

    def start(self, *args, **overrides):
        log = self.directory / f"{args[0]}-{len(self.started)}.log"
        self.started.append(Background(_command(args), log, self._environment(overrides)))
        return self.started[-1]

    def _environment(self, overrides):
        return os.environ | environment(self.settings.model_copy(update=overrides))


def _command(args):
    return [sys.executable, "-m", "flaneur", *map(str, args)]
