"""`flaneur retrain`."""

import logging
import os
import signal

import click

from flaneur.commands.options import settings_options
from flaneur.store.settings import Settings

REFUSED = 3
"""The exit status when the new model is refused."""
_NICENESS = 10


@click.command("retrain")
@click.option("--dry-run", is_flag=True, help="Train and check, but leave the live model alone.")
@click.option("--schedule", metavar="CRON", help="Keep running, and retrain at these times.")
@click.option("--timezone", metavar="ZONE", help="The schedule's zone.  [default: this machine's]")
@click.option("--history", is_flag=True, help="List the latest runs instead.")
@click.option("--json", "as_json", is_flag=True, help="Print reports as JSON.")
@settings_options("redis", "namespace")
def command(
    settings: Settings,
    dry_run: bool,
    schedule: str | None,
    timezone: str | None,
    history: bool,
    as_json: bool,
) -> None:
    """Train a model on every stored check-in, check it, and put it live under traffic.

    A model that is broken or clearly worse is refused, with exit status 3. One retrain runs at a
    time, and killing it changes nothing. With --schedule '0 3 * * *', a missed night is made up.
    """
    from flaneur.batch import runs
    from flaneur.commands.operations.runs import show_history
    from flaneur.store.store import Store

    if dry_run + history + (schedule is not None) > 1:
        raise click.UsageError("give only one of --dry-run, --schedule and --history")
    if timezone and schedule is None:
        raise click.UsageError("--timezone needs --schedule")
    if schedule is not None:
        _keep_schedule(settings, schedule, timezone, as_json)
    elif history:
        with Store(settings) as store:
            show_history(runs.history(store), as_json)
    else:
        _run_once(settings, dry_run, as_json)


def _run_once(settings: Settings, dry_run: bool, as_json: bool) -> None:
    from flaneur.commands.operations.runs import show
    from flaneur.commands.progress import step
    from flaneur.local.process import exit_on_signals
    from flaneur.store import config
    from flaneur.store.store import Store

    exit_on_signals(128 + signal.SIGTERM)  # Unwinding frees the lease at once.
    with Store(settings) as store:
        store.check()
        store.require()
        config.agree(store)
        # Queries on this machine come first. Set before numpy starts threads, which inherit it.
        os.nice(_NICENESS)
        with step("Retraining") as report:
            from flaneur.batch.retrain import retrain

            run = retrain(store, dry_run, report)
    show(run, as_json)
    if run.result == "refused":
        raise SystemExit(REFUSED)


def _keep_schedule(settings: Settings, cron: str, zone: str | None, as_json: bool) -> None:
    from flaneur.batch.schedule import Schedule, keep_schedule
    from flaneur.commands.children import spawn
    from flaneur.local.process import exit_on_signals
    from flaneur.store import config
    from flaneur.store.store import Store
    from flaneur.streams.worker import logs

    def retrain() -> None:
        # In a process of its own, which gives its memory back and can die alone.
        with spawn(["retrain", *["--json"] * as_json], settings) as job:
            if status := job.wait():
                logging.getLogger(__name__).error("the retrain ended with status %d", status)

    schedule = Schedule.parse(cron, zone)
    exit_on_signals(0)
    with Store(settings) as store:
        logs.configure(settings)
        store.check()
        if settings.model_fields_set != settings.deployment.model_fields_set:
            config.agree(store)
        keep_schedule(schedule, store, retrain)
