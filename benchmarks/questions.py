"""Where next, re-ranking and similar places on a file's last 20%, each beside its baselines.

    python -m benchmarks.questions FILE [--queries N] [--validation]

The engine learns the first 80% and is retrained. The rest is streamed, and each question is asked
just before the check-in that answers it: a user's first visit to a place that may be shown.

- Where next: the user's last check-in was within 6 hours. Ask for 10 places from there.
- Re-ranking: order the 50 places of the true category that are nearest the user's last check-in,
  if the true place is among them.
- Similar places: take the user's latest earlier place in the same group of the category tree, and
  ask for 10 places like it. No user is given.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_peers import MAKERS, REFITS, Refitted
from flaneur import read_checkins
from flaneur.batch.protocols.common import Size
from flaneur.batch.replay.baselines import K, Past, stream, top
from flaneur.batch.replay.protocol import trained
from flaneur.batch.replay.results import estimate, user_numbers
from flaneur.batch.replay.timeline import NEW_PLACES, Moment, Question, Timeline
from flaneur.batch.report import Report, Section, Table, print_report
from flaneur.models.places.arrays import DESTINATION, ERRAND
from flaneur.models.settings import ModelSettings
from flaneur.models.units import HOUR

NEXT_WITHIN = 6 * HOUR
RERANKED = 50
OURS = "Flaneur"
Lists = dict[str, list[int]]


class Asker:
    """Asks the three questions of the engine and of the baselines, which share one past."""

    def __init__(self, past: Past, timeline: Timeline) -> None:
        self.past, self.timeline, self.followed = past, timeline, 0
        self.own: dict[str, list[tuple[int, int]]] = defaultdict(list)
        """Each user's check-ins, as the place and the time."""
        self.moves: dict[int, Counter[int]] = defaultdict(Counter)
        period = (len(timeline.checkins) - timeline.split) // REFITS + 1
        self.peers = {
            f"implicit {name}, setting {n}": Refitted(make, period)
            for name in ("ALS", "item-kNN")
            for n, make in enumerate(MAKERS[name])
        }

    def catch_up(self) -> None:
        for position in range(self.followed, self.past.checkins):
            checkin, time = self.timeline.checkins[position], self.timeline.times[position]
            place, own = self.past.number(checkin.poi_id), self.own[checkin.user_id]
            if own and time - own[-1][1] <= NEXT_WITHIN:
                self.moves[own[-1][0]][place] += 1
            own.append((place, time))
        self.followed = self.past.checkins

    def where_next(self, question: Question, moment: Moment, _true: int) -> Lists:
        past, origin = self.past, self.past.last[moment.user_id]
        if question.gap > NEXT_WITHIN:
            return {}
        # A place that the user may not see cannot be named in a query.
        if past.places["kind"][origin] > ERRAND:
            return {}
        view, moves = past.view(moment), self.moves[origin]
        # Fractions below 1 fill a list that the moves do not.
        frequent, then_nearest = view.visitors / (1 + view.visitors.max()), 1 / (2 + view.km)
        for scores in (frequent, then_nearest):
            scores[list(moves)] += list(moves.values())
        ask = partial(self._ask, from_poi_id=self._poi_id(origin), timestamp=moment.timestamp)
        return {
            OURS: ask(user_id=moment.user_id),
            "nearest": past.best(-view.km, moment),
            "most frequent next": past.best(frequent, moment),
            "most frequent next then nearest": past.best(then_nearest, moment),
        }

    def reranking(self, _question: Question, moment: Moment, true: int) -> Lists:
        places, view = self.past.places, self.past.view(moment)
        alike = view.allowed & (places["category"] == places["category"][true])
        given = top(-view.km, alike, RERANKED)
        if true not in given or not places["category"][true]:
            return {}
        poi_ids = sorted(map(self._poi_id, given.tolist()))
        return {
            OURS: self._ask(user_id=moment.user_id, poi_ids=poi_ids, timestamp=moment.timestamp),
            "distance": given.tolist(),
            "popularity": given[np.argsort(-view.visitors[given], kind="stable")].tolist(),
        }

    def similar(self, _question: Question, moment: Moment, true: int) -> Lists:
        places = self.past.places
        traits = self.past.recommender.engine.shared.places.categories.traits
        group, shown = traits["group"][places["category"]], places["kind"] == DESTINATION
        alike = shown & (group == group[true])
        earlier = (place for place, _ in reversed(self.own[moment.user_id]) if alike[place])
        if not group[true] or (origin := next(earlier, None)) is None:
            return {}
        shown[origin] = alike[origin] = False
        lists = {OURS: self._ask(similar_to=self._poi_id(origin), timestamp=moment.timestamp)}
        for name, peer in self.peers.items():
            scores = peer.similarities(self.past, origin)
            lists[name] = top(scores, shown, K).tolist()
            lists[name.replace(",", " within the group,")] = top(scores, alike, K).tolist()
        return lists

    def _ask(self, **fields: object) -> list[int]:
        reply = self.past.recommender.recommend(**fields)
        return [self.past.number(item.poi_id) for item in reply.items]

    def _poi_id(self, place: int) -> str:
        return self.past.recommender.engine.shared.places.fields.poi_ids[place]


def ranks(timeline: Timeline, queries: int) -> Iterator[tuple[str, str, str, float]]:
    """The task, the model, the user and the true place's rank from 1, for every list."""
    past = trained(timeline.checkins[: timeline.split], ModelSettings())
    asker = Asker(past, timeline)
    tasks = {
        "Where next": asker.where_next,
        "Re-ranking": asker.reranking,
        "Similar places": asker.similar,
    }
    questions = timeline.questions([NEW_PLACES], queries, ModelSettings())
    for question in stream(past, timeline, questions):
        moment, true = question.moment._replace(intent="discover"), past.number(question.poi_id)
        if past.places["kind"][true] == DESTINATION:
            asker.catch_up()
            for task, ask in tasks.items():
                for model, listed in ask(question, moment, true).items():
                    rank = listed.index(true) + 1 if true in listed else np.inf
                    yield task, model, moment.user_id, rank


def table(task: str, answers: dict[str, list[tuple[str, float]]]) -> Table:
    """A peer is shown with whichever of its settings did best, which favours it."""
    metric, rows = "MRR" if task == "Re-ranking" else "HR@10", {}
    for model, pairs in answers.items():
        user_ids, rank = [user for user, _ in pairs], np.array([rank for _, rank in pairs])
        found = estimate(1 / rank if metric == "MRR" else rank <= K, user_numbers(user_ids))
        name = model.partition(",")[0]
        rows[name] = max(rows.get(name, []), [found.mean, found.margin])
    rows = {name: [*row, rows[OURS][0] / row[0] if row[0] else None] for name, row in rows.items()}
    columns = {metric: ".4f", "±": ".4f", "Flaneur's ratio": ".2f"}
    return Table(f"{len(answers[OURS]):,} queries", "Model", columns, rows, [metric])


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--queries", type=click.IntRange(1), default=20_000, help="First visits to sample.")
@click.option("--validation", is_flag=True, help="Use the first 80% alone, for tuning.")
def main(file: Path, queries: int, validation: bool) -> None:
    timeline = Timeline(read_checkins(file), validation)
    answers: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    with threadpool_limits(1):
        for task, model, user_id, rank in ranks(timeline, queries):
            answers[task][model].append((user_id, rank))
    sections = [Section(task, tables=[table(task, answers[task])]) for task in sorted(answers)]
    facts = Size.of_checkins(timeline.checkins).facts()
    print_report(Report(f"Questions on {file.name}", facts, sections))


if __name__ == "__main__":
    main()
