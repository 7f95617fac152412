"""The replay protocol with `implicit` and pyversity beside the engine, and what retrieval loses.

python -m benchmarks.accuracy FILE [--task TASK] [--every-peer] [--retrieval] [--json OUT]
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_peers import MAKERS, REFITS, mmr, tuned_peers
from flaneur import Query, read_checkins
from flaneur.batch.replay import evaluate_replay
from flaneur.batch.replay.baselines import BASELINES, Past
from flaneur.batch.replay.results import BLEND, DEFAULT
from flaneur.batch.replay.timeline import HOUR_AHEAD, NEW_PLACES, Moment, Timeline
from flaneur.batch.report import print_report
from flaneur.models.questions.answerer import reply_to
from flaneur.models.questions.question import settle
from flaneur.models.questions.ranked_list import RankedList
from flaneur.models.ranking.selection import DROPPED

EVERY_PLACE, MMR = "blend, scoring every place", "blend with pyversity MMR"
OBJECTIVE_STRIDE = 10


class EveryPlace:
    """The engine with no retrieval. On a sample of queries it also compares objectives."""

    def __init__(self) -> None:
        self.asked = 0
        self.objectives: defaultdict[float, list[tuple[float, float]]] = defaultdict(list)

    def __call__(self, past: Past, moment: Moment) -> list[int]:
        engine, records = past.recommender.engine, past.recommender.records
        pipeline = engine.answerer.pipeline

        def score_all(query: Query) -> RankedList:
            ranked = RankedList(pipeline, settle(engine.shared, query, records, 0))
            ranked.offer(np.arange(len(past.places)))
            return ranked

        self.asked += 1
        for beta in (0.3, 1.0) if self.asked % OBJECTIVE_STRIDE == 0 else ():
            query = Query(**moment._asdict(), beta=beta, explore=0)
            engine.answer(query, records, 0)
            retrieved, ranked = pipeline.places.copy(), score_all(query)
            if not (best := ranked.choose()).size:
                continue
            highest = pipeline.scores.max()
            pipeline.scores[~np.isin(pipeline.places, retrieved)] = DROPPED
            usual = ranked.choose()
            # Relevance is relative to the best candidate, so state both by the full set's.
            covered = beta * usual.coverage
            score = (usual.score - covered) * np.exp(pipeline.scores.max() - highest) + covered
            self.objectives[beta].append((score, best.score))
        reply = reply_to(score_all(Query(**moment._asdict(), beta=0)))
        return [past.number(item.poi_id) for item in reply.items]


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--task", type=click.Choice([HOUR_AHEAD, NEW_PLACES]), default=HOUR_AHEAD)
@click.option("--queries", type=click.IntRange(1), default=20_000)
@click.option("--every-peer", is_flag=True, help="Besides ALS: BPR, item-kNN and pyversity's MMR.")
@click.option("--retrieval", is_flag=True, help="Also score every place, which is slow.")
@click.option("--json", "out", type=click.Path(dir_okay=False, path_type=Path))
def main(
    file: Path, task: str, queries: int, every_peer: bool, retrieval: bool, out: Path | None
) -> None:
    timeline, every_place = Timeline(read_checkins(file)), EveryPlace()
    period = (len(timeline.checkins) - timeline.split) // REFITS + 1
    with threadpool_limits(1):
        learnt, names = timeline.checkins[: timeline.split], [*MAKERS] if every_peer else ["ALS"]
        peers = tuned_peers(learnt, period, task, names)
        others = peers | ({MMR: mmr} if every_peer else {})
        others |= {EVERY_PLACE: every_place} if retrieval else {}
        result = evaluate_replay(timeline.checkins, tasks=[task], queries=queries, others=others)
    print_report(result.report(file.name))
    if out:
        out.write_text(result.model_dump_json(indent=2), "utf-8")

    scored = result.hour_ahead or result.new_places
    hits = {name: scores.hit_rate.mean for name, scores in scored.models.items()}
    strongest = max([*BASELINES, *peers], key=hits.__getitem__)
    ours = hits[DEFAULT if task == HOUR_AHEAD else BLEND]
    click.echo(f"Hit rate over {strongest}: {ours / hits[strongest]:.2f}×")
    if retrieval:
        click.echo(f"Retrieval keeps {hits[BLEND] / hits[EVERY_PLACE]:.1%} of the hit rate")
    for beta, pairs in every_place.objectives.items():
        usual, best = np.sum(pairs, axis=0)
        if best:
            click.echo(f"Retrieval keeps {usual / best:.1%} of the objective at beta {beta:g}")


if __name__ == "__main__":
    main()
