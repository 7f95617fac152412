"""Compiling the kernels once, ahead of the workers that would each compile them at the start."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Self

from flaneur.local.process import Process

PARTS = ("learn", "serve", "train")


class CompileError(RuntimeError):
    """The kernels could not be compiled or cached."""


class Compilation:
    """Compiles each part in its own background process. Kernels in the cache are only loaded."""

    def __init__(self, parts: Iterable[str] = PARTS) -> None:
        self._parts = parts

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._errors = stack.enter_context(tempfile.TemporaryFile("w+"))
            self._processes = {
                part: stack.enter_context(
                    Process(
                        [sys.executable, "-P", "-m", __name__, part],
                        stdout=subprocess.DEVNULL,
                        stderr=self._errors,
                    )
                )
                for part in self._parts
            }
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def remaining(self) -> list[str]:
        """The parts that are still being compiled."""
        statuses = {part: process.poll() for part, process in self._processes.items()}
        if any(statuses.values()):
            self._errors.seek(0)
            reason = self._errors.read().strip().rpartition("\n")[2] or "the compiler was killed"
            raise CompileError(f"could not compile the kernels: {reason}")
        return [part for part, status in statuses.items() if status is None]


def _compile(part: str) -> None:
    from flaneur.batch.generate import generate
    from flaneur.models.measuring.hit_rate import load_kernels
    from flaneur.models.recommender import Recommender

    recommender = Recommender()
    if part == "learn":
        recommender.engine.prepare_to_learn()
    elif part == "serve":
        recommender.engine.prepare_to_serve()
        load_kernels()
    else:
        recommender.learn(generate(5000).checkins())
        recommender.retrain()


if __name__ == "__main__":
    _compile(sys.argv[1])
