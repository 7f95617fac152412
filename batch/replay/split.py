"""The next check-in on a file's own split, as papers on next-place prediction report it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from statistics import median_low
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator

from flaneur.batch.protocols.common import ProtocolError, Size
from flaneur.batch.replay.baselines import Past, flaneur, own_favourites, popularity, stream
from flaneur.batch.replay.protocol import trained
from flaneur.batch.replay.results import BLEND, Estimate, estimate, user_numbers
from flaneur.batch.replay.timeline import ALL_PLACES, Moment, Question, Timeline, as_work, utc
from flaneur.batch.report import Report, Reported, Section, Table
from flaneur.models.messages.base import Id
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.queries import Query
from flaneur.models.settings import ModelSettings
from flaneur.models.training.retrain import Progress
from flaneur.models.units import DAY

DEPTH = 100
"""The length of a list. A place that is not in it adds nothing to MRR."""
STRICT, UNTIMED = "blend, trajectory only", "blend, trajectory only, no target time"
_ALSO_VAL = ("valid", "validation", "dev", "tune")


def _part(value: Any) -> Any:
    name = value.strip().lower() if isinstance(value, str) else value
    return "val" if name in _ALSO_VAL else name


class SplitCheckIn(CheckIn):
    """A check-in, and the part that it has in a published experiment."""

    split: Annotated[Literal["train", "val", "test"], BeforeValidator(_part)]
    target: bool | None = None
    """Whether it is predicted. If no row says, every test row is."""
    trajectory_id: Id | None = None
    """If no row has one, a trajectory is the user's check-ins in the day before a target."""


class Accuracy(BaseModel):
    acc_at_1: Estimate
    acc_at_5: Estimate
    acc_at_10: Estimate
    mrr: Estimate

    @classmethod
    def of(cls, ranks: Sequence[float], user_ids: Sequence[str]) -> "Accuracy":
        """Ranks count from 1, and are infinite for a miss."""
        rank, users = np.array(ranks), user_numbers(user_ids)
        figures = {f"acc_at_{k}": estimate(rank <= k, users) for k in (1, 5, 10)}
        return cls(**figures, mrr=estimate(1 / rank, users))


class SplitResult(Reported):
    protocol: Literal["split"] = "split"
    data: Size
    validation: bool
    queries: int
    models: dict[str, Accuracy]

    def report(self, name: str) -> Report:
        columns = dict.fromkeys(("Acc@1", "±", "Acc@5", "Acc@10", "MRR", "± "), ".3f")
        rows = {
            model: [
                *(a.acc_at_1.mean, a.acc_at_1.margin, a.acc_at_5.mean, a.acc_at_10.mean),
                *(a.mrr.mean, a.mrr.margin),
            ]
            for model, a in self.models.items()
        }
        part = "validation" if self.validation else "test"
        section = Section(
            "The next check-in",
            "The blend is trained on the training rows, and then learns every later row as it "
            "happens and is told the target's time. Most published models see less. With the "
            "trajectory only, it learns nothing after training but the user's current trajectory; "
            "with no target time, it is asked the training rows' median gap after that "
            f"trajectory's last check-in. MRR is cut at rank {DEPTH}, and ± is a 95% interval that "
            "treats each user as one sample.",
            [Table(f"{self.queries:,} {part} targets", "Model", columns, rows, ["Acc@1", "MRR"])],
        )
        return Report(f"The published split of {name}", self.data.facts(), [section])


def evaluate_split(
    checkins: Iterable[SplitCheckIn],
    settings: ModelSettings | None = None,
    *,
    baselines: bool = True,
    validation: bool = False,
    progress: Progress = lambda _stage, _done: None,
) -> SplitResult:
    """Predict the test targets or, for `validation`, those of the validation rows.

    A training row that comes after the first target is streamed at its time, like the others.
    """
    rows = [row for row in checkins if not (validation and row.split == "test")]
    part = "val" if validation else "test"
    timeline = Timeline(sorted(rows, key=lambda row: not row.target))  # a repeat may be a target
    rows = [row for row in timeline.checkins if isinstance(row, SplitCheckIn)]
    marked = any(row.target is not None for row in rows)
    targets = [n for n, row in enumerate(rows) if row.split == part and (row.target or not marked)]
    if not targets:
        raise ProtocolError(f"no row with split={part} is a target, so there is nothing to predict")
    order = sorted(range(len(rows)), key=lambda n: (n >= targets[0] or rows[n].split != "train", n))
    timeline.split = sum(row.split == "train" for row in rows[: targets[0]])
    if not timeline.split:
        raise ProtocolError("no row with split=train comes before the first target")
    timeline.checkins = [rows[n] for n in order]
    timeline.times = [timeline.times[n] for n in order]
    questions = [_question(timeline, position) for position in targets]

    past = trained(timeline.checkins[: timeline.split], settings or ModelSettings(), progress)
    ranks = _given_trajectories(past, timeline, questions, progress)
    models = {BLEND: flaneur(DEPTH)}
    if baselines:
        models["own favourites"] = partial(own_favourites, k=DEPTH)
        models["popularity"] = partial(popularity, k=DEPTH)
    for question in stream(past, timeline, questions, [], "Streaming", progress):
        for name, model in models.items():
            ranks[name].append(_rank(past.number(question.poi_id), model(past, question.moment)))
    user_ids = [question.moment.user_id for question in questions]
    return SplitResult(
        data=Size.of_checkins(rows),
        validation=validation,
        queries=len(questions),
        models={
            name: Accuracy.of(ranks[name], user_ids) for name in (BLEND, STRICT, UNTIMED, *models)
        },
    )


def _question(timeline: Timeline, position: int) -> Question:
    row = timeline.checkins[position]
    moment = Moment(row.user_id, utc(timeline.times[position]), "checkin", True)
    return Question(position, ALL_PLACES, moment, row.poi_id, 0, 0)


def _given_trajectories(
    past: Past, timeline: Timeline, questions: Sequence[Question], progress: Progress
) -> dict[str, list[float]]:
    """Each trajectory is planned into a copy of its user's record, and never applied."""
    recommender, rows, times = past.recommender, timeline.checkins, timeline.times
    keys = [(row.user_id, getattr(row, "trajectory_id", None)) for row in rows]
    trajectories = defaultdict(list)
    for position, key in enumerate(keys):
        trajectories[key].append(position)
    trained_on = ([times[n] for n in each if n < timeline.split] for each in trajectories.values())
    gaps = [b - a for each in trained_on for a, b in pairwise(each) if b - a <= DAY]
    usual_gap = median_low(gaps or [0])
    ranks: dict[str, list[float]] = defaultdict(list)
    for n, (position, _, moment, poi_id, *_) in enumerate(questions):
        progress("Asking with trajectories alone", n / len(questions))
        user_id, named = keys[position]
        before = trajectories[keys[position]]
        before = before[: bisect_left(before, position)]
        before = [each for each in before if named or times[each] >= times[position] - DAY]
        unlearnt = [rows[each] for each in before if each >= timeline.split]
        records = {user_id: recommender.records.get(user_id)}
        if known := [row for row in unlearnt if past.number(row.poi_id) >= 0]:
            archives = {user_id: bytes(recommender.archives.get(user_id, b""))}
            records |= recommender.engine.plan(as_work(known), records, archives, 0).records
        guess = times[before[-1] if before else timeline.split - 1] + usual_gap
        for name, asked in ((STRICT, moment), (UNTIMED, moment._replace(timestamp=utc(guess)))):
            reply = recommender.engine.answer(Query(**asked._asdict(), k=DEPTH), records, 0)
            ranks[name].append(_rank(poi_id, [item.poi_id for item in reply.items]))
    return ranks


def _rank(true: object, listed: Sequence[object]) -> float:
    return listed.index(true) + 1 if true in listed else np.inf
