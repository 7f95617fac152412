"""Whether the live hit rate agrees with the replay's, and what it costs.

python -m benchmarks.live_hit_rate FILE [--batch SIZE]...

Both learn the first 80% and retrain. The rest then goes through `learn`, in batches, with nothing
asking for lists, so the live figure comes from the sampler alone. With batches of 1 it knows what
the replay knows. In larger ones it misses other people's check-ins in the batch, and reads lower.
"""

import time
from pathlib import Path

import click

from flaneur import read_checkins
from flaneur.batch.replay import evaluate_replay
from flaneur.batch.replay.protocol import trained
from flaneur.batch.replay.results import BLEND
from flaneur.batch.replay.timeline import NEW_PLACES, Timeline
from flaneur.models.measuring.hit_rate import TIME_SHARE, HitSampler
from flaneur.models.settings import ModelSettings


class Timed(HitSampler):
    """Adds up the time that sampling takes."""

    seconds = 0.0

    def sample(self, *arguments) -> None:
        start = time.perf_counter()
        super().sample(*arguments)
        self.seconds += time.perf_counter() - start


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--batch", "batches", type=int, multiple=True, default=(1, 100, 1000, 8000))
def main(file: Path, batches: tuple[int, ...]) -> None:
    checkins = list(read_checkins(file))
    task = evaluate_replay(checkins, tasks=[NEW_PLACES]).new_places
    rows = {"flaneur": BLEND, "popularity": "popularity"}
    replay = {name: task.models[row].hit_rate.mean for name, row in rows.items()}
    click.echo(f"replay: {task.queries:,} visits")
    for name, expected in replay.items():
        click.echo(f"  {name:10} {expected:.4f}")

    timeline = Timeline(checkins)
    rest = timeline.checkins[timeline.split :]
    start = trained(timeline.checkins[: timeline.split], ModelSettings()).recommender
    start.store.tallies.clear()
    for size in batches:
        for share in (TIME_SHARE, None):
            recommender = start.copy()
            sampler = recommender.store.sampler = Timed(share)
            began = time.perf_counter()
            for first in range(0, len(rest), size):
                recommender.learn(rest[first : first + size])
            seconds, live = time.perf_counter() - began, recommender.report()["live_hit_rate"]
            click.echo(
                f"batches of {size:,}, {'sampled' if share else 'every visit'}: "
                f"{live['visits']:,} visits, {sampler.seconds:.2f} s of {seconds:.2f} s"
            )
            for name, expected in replay.items() if live["visits"] else ():
                rate, low, high = (live[name][each] for each in ("rate", "low", "high"))
                verdict = "agrees" if low <= expected <= high else "DISAGREES"
                click.echo(f"  {name:10} {rate:.4f} [{low:.4f}, {high:.4f}] {verdict}")


if __name__ == "__main__":
    main()
