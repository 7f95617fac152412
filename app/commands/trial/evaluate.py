"""`flaneur evaluate`: the models' accuracy on a file, with no server."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from flaneur.batch.files.options import ReadOptions
from flaneur.commands.options import settings_options
from flaneur.commands.reading import FILE, BadRows, printable, with_reading
from flaneur.store.settings import Settings

_STREAMED = {"baselines", "validation", "factors", "seed"}
_PAPERS = {"models", "friends", "tune", "runs", "factors", "seed"}
_OPTIONS_OF = {
    "replay": _STREAMED | {"tasks", "queries", "retrains", "nightly"},
    "split": _STREAMED,
    "cheng": _PAPERS | {"train_shares"},
    "chen": _PAPERS | {"beta", "level"},
}


@click.command("evaluate")
@click.argument("file", type=FILE)
@click.option("--protocol", type=click.Choice(list(_OPTIONS_OF)), default="replay")
@click.option(
    "--task",
    "tasks",
    type=click.Choice(["hour-ahead", "new-places", "all-places", "freshness"]),
    multiple=True,
    help="For replay, run only this task. Repeatable.",
)
@click.option(
    "--validation",
    is_flag=True,
    default=None,
    help="For tuning: replay the first 80% alone, or predict a split's validation rows.",
)
@click.option(
    "--no-baselines",
    "baselines",
    flag_value=False,
    type=bool,
    default=None,
    help="For replay and split, ask only the blend.",
)
@click.option(
    "--queries",
    type=click.IntRange(1),
    help="For replay, the most queries to sample for each task.  [default: 20000]",
)
@click.option(
    "--retrains",
    type=click.IntRange(0),
    help="For replay, on how many nights the retrained model is retrained.  [default: 3]",
)
@click.option("--nightly", is_flag=True, default=None, help="For replay, retrain on every night.")
@click.option(
    "--models",
    metavar="NAME,NAME,...",
    multiple=True,
    help="Which models to run.  [default: all of Cheng's for cheng, ust for chen]",
)
@click.option("--friends", type=FILE, help="A file of user_id,friend_id, for pmfsr.")
@click.option("--tune", is_flag=True, default=None, help="Choose settings on validation data.")
@click.option("--runs", type=click.IntRange(1, 100), help="Random splits to average.  [default: 5]")
@click.option(
    "--factors",
    type=click.IntRange(1, 256),
    multiple=True,
    help="The length of vectors. Repeatable for cheng.  [default: 30; 32 for replay]",
)
@click.option(
    "--train-share",
    "train_shares",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    multiple=True,
    help="For cheng, the part of each user's places to learn from. Repeatable.  [default: 0.7]",
)
@click.option("--beta", type=click.FloatRange(0, 1), help="For chen, β.  [default: 0.3]")
@click.option(
    "--level",
    type=click.Choice(["category", "group", "root"]),
    help="For chen, the level of the category tree to cover and count.  [default: category]",
)
@click.option("--seed", type=click.IntRange(0, 2**32), help="Seeds splits and models.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write one self-contained HTML page, with plots.",
)
@with_reading
@settings_options(without=("factors", "seed"))
def command(
    file: str,
    settings: Settings,
    reading: ReadOptions,
    protocol: str,
    as_json: bool,
    report: Path | None,
    **options: Any,
) -> None:
    """Measure the models on FILE.

    replay streams its check-ins in time order through the engine that serves, and predicts each
    from those before it, first of all as a feed asked an hour ahead. split predicts the next
    check-in by the file's own split and target columns. cheng compares the papers' models on places
    hidden at random, and chen measures the diversity that LC-POI gains and the precision it keeps;
    both take visit counts too.
    """
    from flaneur.batch.evaluation import evaluate
    from flaneur.batch.report import print_report, to_html
    from flaneur.commands.progress import step

    given = {name: value for name, value in options.items() if value not in (None, ())}
    for option in command.params:
        if option.name in given.keys() - _OPTIONS_OF[protocol]:
            raise click.UsageError(f"{option.opts[0]} does not apply to --protocol {protocol}")
    if report and not report.parent.is_dir():
        raise click.UsageError(f"--report: the folder {report.parent} does not exist")
    if protocol != "cheng" and "factors" in given:
        given["factors"], *more = given["factors"]
        if more:
            raise click.UsageError(f"--protocol {protocol} takes one --factors")
    if "models" in given:
        given["models"] = ",".join(given["models"]).replace(",", " ").lower().split()
    if given.pop("nightly", False):
        given["retrains"] = None
    bad = BadRows(file)
    run: Any = partial(evaluate, file, protocol, reading=reading, on_bad=bad)
    if protocol in ("cheng", "chen"):
        result = run(progress=lambda doing: click.echo(doing, err=True), **given)
    else:
        with step("Evaluating") as progress:
            result = run(progress=progress, **settings.model.model_dump() | given)

    content = result.report(printable(Path(file).name))
    if as_json:
        click.echo(result.model_dump_json(indent=2))
    else:
        print_report(content)
    if report:
        report.write_text(to_html(content), "utf-8")
    bad.finish()
