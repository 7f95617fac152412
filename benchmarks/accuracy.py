"""The replay protocol with `implicit` and pyversity beside the engine, and what retrieval loses.

python -m benchmarks.accuracy FILE [--json OUT]
"""

import warnings
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_peers import REFITS, mmr, tuned_rivals
from flaneur import Query, read_checkins
from flaneur.batch.replay import evaluate_replay
from flaneur.batch.replay.baselines import BASELINES, Past
from flaneur.batch.replay.results import BLEND
from flaneur.batch.replay.timeline import Moment, Timeline
from flaneur.batch.report import print_report
from flaneur.models.algorithms import lc_poi

EVERY_PLACE, MMR = "blend, scoring every place", "blend with pyversity MMR"
OBJECTIVE_STRIDE = 10


class EveryPlace:
    """The engine with no retrieval. On a sample of queries it also compares objectives."""

    def __init__(self) -> None:
        self.asked = 0
        self.objectives: defaultdict[float, list[tuple[float, float]]] = defaultdict(list)

    def __call__(self, past: Past, moment: Moment) -> list[int]:
        answerer = past.recommender.engine.answerer
        record = past.recommender.records[moment.user_id]
        self.asked += 1
        for beta in (0.3, 1.0) if self.asked % OBJECTIVE_STRIDE == 0 else ():
            query = Query(**moment._asdict(), beta=beta)
            answerer.answer(query, record, 0)
            retrieved, slate = answerer.candidates()[0].copy(), answerer.slate
            best = answerer.answer(query, record, 0, exhaustive=True)
            # Relevance depends on the candidates, so choose both lists by the full set's.
            pool = np.flatnonzero(np.isin(answerer.candidates()[0], retrieved)).astype(np.int32)
            _, score, _ = lc_poi.greedy(
                *(pool, False, slate.relevance, slate.starts, slate.category, slate.cover),
                *(slate.weight[0], query.k, beta, beta, slate.chosen, slate.gains),
            )
            self.objectives[beta].append((score, best.score))
        reply = answerer.answer(Query(**moment._asdict(), beta=0), record, 0, exhaustive=True)
        return [past.number(item.poi_id) for item in reply.items]


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "out", type=click.Path(dir_okay=False, path_type=Path))
def main(file: Path, out: Path | None) -> None:
    timeline, every_place = Timeline(read_checkins(file)), EveryPlace()
    period = (len(timeline.checkins) - timeline.split) // REFITS + 1
    # Raised inside item-kNN, about a matrix of its own making.
    warnings.filterwarnings("ignore", "Method expects CSR input")
    with threadpool_limits(1):
        peers = tuned_rivals(timeline.checkins[: timeline.split], period)
        rivals = peers | {MMR: mmr, EVERY_PLACE: every_place}
        result = evaluate_replay(timeline.checkins, retrains=0, rivals=rivals)
    print_report(result.report(file.name))
    if out:
        out.write_text(result.model_dump_json(indent=2), "utf-8")

    hits = {name: scores.hit_rate.mean for name, scores in result.new_places.models.items()}
    strongest = max([*BASELINES, *peers], key=hits.__getitem__)
    click.echo(f"Hit rate over {strongest}: {hits[BLEND] / hits[strongest]:.2f}×")
    click.echo(f"Retrieval keeps {hits[BLEND] / hits[EVERY_PLACE]:.1%} of the hit rate")
    for beta, pairs in every_place.objectives.items():
        usual, best = np.sum(pairs, axis=0)
        if best:
            click.echo(f"Retrieval keeps {usual / best:.1%} of the objective at beta {beta:g}")


if __name__ == "__main__":
    main()
