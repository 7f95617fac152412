"""The record of retrains and rollbacks."""

from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from flaneur.store.store import Store


class Run(BaseModel):
    """One attempt to change the live model. A dry run that would have gone live has `passed`."""

    result: Literal["published", "passed", "refused", "empty", "failed", "rolled back"]
    dry_run: bool = False
    finished_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: float
    model_version: int
    """The version that was live when the run ended."""
    reason: str | None = None
    """Why it was refused or failed."""
    training: dict[str, Any] | None = None
    """What training measured."""

    def record(self, store: Store) -> Self:
        """Add this run to the namespace's history."""
        store.add_report(self.model_dump(mode="json"))
        return self


def history(store: Store) -> list[Run]:
    """The latest runs, newest first."""
    return [Run.model_validate(report) for report in store.reports()]
