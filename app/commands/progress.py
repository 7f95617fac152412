"""Showing long work on standard error: live on a terminal, and as plain lines elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

Report = Callable[[str, float | None], None]
"""Takes what is being done, and the share of it that is done, if that is known."""

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def step(title: str) -> Iterator[Report]:
    """Shows `title` while the block runs, and leaves a tick with the time it took."""
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    began = last_line = time.monotonic()
    display = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = display.add_task(title, total=None)

    def report(detail: str, share: float | None) -> None:
        nonlocal last_line
        text = f"{title}: {detail}"
        display.update(task, description=text, completed=share, total=None if share is None else 1)
        if display.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(f"  {text}" + ("" if share is None else f" ({share:.0%})"))

    with display:
        yield report
    console.print("✓", style="green", end=" ")
    console.print(f"{title} ({time.monotonic() - began:.1f} s)")
