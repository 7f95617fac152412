"""Reports of retrains and rollbacks, for the terminal."""

import json

import click

from flaneur.batch.runs import Run

_VERDICTS = {
    "published": "Model version {version} is live.",
    "passed": "The new model would go live. Version {version} stays, as this was a dry run.",
    "refused": "Refused: {reason}. Version {version} stays live.",
    "empty": "There are no check-ins to train on.",
    "failed": "Failed: {reason}.",
    "rolled back": "Rolled back to model version {version}.",
}
_CHECKS = {
    "hit_rate": ("Hit rate at 10, new places", "the live weights"),
    "returning_hit_rate": ("Hit rate at 10, all visits", "the live weights"),
    "factors": ("AUC of the factors", "popularity"),
}


def verdict(run: Run) -> str:
    """What came of a run, in one line."""
    return _VERDICTS[run.result].format(version=run.model_version, reason=run.reason)


def show(run: Run, as_json: bool) -> None:
    """Print one run in full."""
    if as_json:
        click.echo(run.model_dump_json())
        return
    if found := run.training:
        click.echo(
            f"Trained on {found['checkins']:,} check-ins by {found['users']:,} users "
            f"at {found['places']:,} places."
        )
        for name, (title, baseline) in _CHECKS.items():
            if check := found[name]:
                click.echo(
                    f"  {title}: {check['new']:.3f}, against {check['rival']:.3f} for {baseline}, "
                    f"on {check['cases']:,} held-out check-ins"
                )
        weights = "fitted to this data" if found["fitted_weights"] else "the shipped ones"
        click.echo(f"  Weights: {weights}")
        click.echo(f"  Places whose live counts needed repair: {found['repaired']:,}")
    click.echo(verdict(run), err=run.result == "refused")


def show_history(runs: list[Run], as_json: bool) -> None:
    """Print a line for each run."""
    if as_json:
        click.echo(json.dumps([run.model_dump(mode="json") for run in runs]))
        return
    for run in runs:
        when = f"{run.finished_at.astimezone():%Y-%m-%d %H:%M %Z}"
        click.echo(f"{when} {run.seconds:7.1f} s  {verdict(run)}")
    if not runs:
        click.echo("No retrain has run yet.")
