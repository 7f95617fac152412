"""Replacing the live model under traffic, and undoing that.

Nothing that workers read changes until `publish` swaps the snapshot in one step, so a job that
dies at any earlier point leaves the live model as it was.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from flaneur.batch.runs import Run
from flaneur.models.training import retrain as training
from flaneur.store.errors import DeploymentError, LeaseError
from flaneur.store.lease import Lease
from flaneur.store.model_versions import previous_model, publish, stored_visits
from flaneur.store.replica import Replica
from flaneur.store.store import Store

LEASE_WAIT_SECONDS = 12.0
"""Long enough for the lease of a job that was killed to lapse."""


def retrain(
    store: Store, dry_run: bool = False, progress: training.Progress = lambda _stage, _done: None
) -> Run:
    """Train on every stored visit, and put the model live unless the gate refuses it."""
    with _lease(store) as lease:
        began = time.monotonic()
        try:
            report = _train(store, lease, dry_run, progress)
        except Exception as error:
            reason = str(error) if isinstance(error, DeploymentError) else type(error).__name__
            with suppress(DeploymentError):
                _record(store, began, result="failed", dry_run=dry_run, reason=reason)
            raise
        if not dry_run:
            # A refusal settles the night too: the same data would only be refused again.
            store.set_scheduled(time.time())
        if report is None:
            return _record(store, began, result="empty", dry_run=dry_run)
        return _record(
            store,
            began,
            result="refused" if report.refusal else "passed" if dry_run else "published",
            dry_run=dry_run,
            reason=report.refusal,
            training=report.model_dump(),
        )


def rollback(store: Store) -> Run:
    """Put back the factors and weights that the last retrain replaced, keeping every check-in."""
    with _lease(store) as lease:
        began = time.monotonic()
        if (saved := previous_model(store)) is None:
            raise DeploymentError("there is no earlier model to go back to")
        replica = Replica(store)
        replica.engine.adopt(saved)
        publish(lease, replica, replica.engine, previous=None)
        return _record(store, began, result="rolled back")


def _train(
    store: Store, lease: Lease, dry_run: bool, progress: training.Progress
) -> training.TrainingReport | None:
    head = store.head()
    if not head.users:
        return None
    progress("Reading visits", 0)
    replica = Replica(store)
    visits = stored_visits(
        replica, lambda users: progress("Reading visits", min(users / head.users, 1))
    )
    engine, report = training.retrain(
        replica.engine, visits, head.last_version + 1, time.time(), progress
    )
    del visits  # Encoding the snapshot needs the room.
    if not (dry_run or report.refusal):
        progress("Going live", 0)
        publish(lease, replica, engine, previous=replica.engine.save_trained_model())
    return report


def _record(store: Store, began: float, **fields: Any) -> Run:
    seconds = round(time.monotonic() - began, 2)
    return Run(seconds=seconds, model_version=store.head().version, **fields).record(store)


@contextmanager
def _lease(store: Store) -> Iterator[Lease]:
    deadline = time.monotonic() + LEASE_WAIT_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                lease = stack.enter_context(Lease(store))
                break
            except LeaseError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)
        yield lease
