"""Fit the weights that Flaneur ships, from the first 80% of each file.

    python -m benchmarks.fit_weights FILE... --out models/ranking/weights.npz

The last 20% is left out because `flaneur evaluate` tests on it. The present weights choose each
example's hardest negatives, so a second run improves a little on the first.
"""

from pathlib import Path

import click
import numpy as np

from flaneur import Recommender, read_checkins
from flaneur.batch.replay.timeline import Timeline
from flaneur.models.ranking import ranker
from flaneur.models.training import fitting
from flaneur.models.training import retrain as training
from flaneur.models.training.examples import Replay
from flaneur.models.training.fitting import Examples

QUESTIONS = {task: 3 * most for task, most in training.QUESTIONS.items()}


def examples_from(file: str) -> list[Examples]:
    """One set for each ranker."""
    timeline, engine = Timeline(read_checkins(file)), Recommender()
    engine.learn(timeline.checkins[: timeline.split])
    replay = Replay(training.blank_copy(engine.engine), engine.store.visits())
    sample = training.choose_questions(replay, QUESTIONS, np.random.default_rng(0))
    collectors = training.gather(replay, sample, lambda _stage, _done: None)
    click.echo(f"{file}: {collectors[0].count:,} and {collectors[1].count:,} examples")
    return [collector.examples for collector in collectors]


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def main(files: tuple[str, ...], out: Path) -> None:
    rankers = tuple(
        fitting.fit(Examples(*map(np.concatenate, zip(*sets, strict=True))), None)
        for sets in zip(*map(examples_from, files), strict=True)
    )
    np.savez(out, **ranker.save_rankers(rankers))


if __name__ == "__main__":
    main()
