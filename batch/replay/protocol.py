"""Learn the first 80% and retrain. Then stream the rest, and ask before each check-in is known."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from flaneur.batch.protocols.common import ProtocolError, Size
from flaneur.batch.replay.baselines import BASELINES, Model, Past, flaneur, own_favourites, stream
from flaneur.batch.replay.results import BLEND, DEFAULT, Judged, ReplayResult, Task, summarise
from flaneur.batch.replay.timeline import ALL_PLACES, HOUR_AHEAD, NEW_PLACES, Question, Timeline
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.queries import Query
from flaneur.models.places.arrays import DESTINATION, ERRAND
from flaneur.models.questions.question import settle
from flaneur.models.ranking.list_metrics import list_metrics
from flaneur.models.recommender import Recommender
from flaneur.models.settings import ModelSettings
from flaneur.models.training.retrain import Progress
from flaneur.models.units import DAY

FRESHNESS = "freshness"
TASKS = (HOUR_AHEAD, NEW_PLACES, ALL_PLACES, FRESHNESS)
MOST_QUERIES = 20_000
RETRAINS = 3
_FEED_BETA = 0.3

Lists = dict[str, list[list[Judged]]]
"""For each model, a row for each question, with a list for each variant."""


def evaluate_replay(
    checkins: Iterable[CheckIn],
    settings: ModelSettings | None = None,
    *,
    tasks: Sequence[str] = TASKS,
    queries: int = MOST_QUERIES,
    retrains: int | None = RETRAINS,
    baselines: bool = True,
    validation: bool = False,
    others: Mapping[str, Model] | None = None,
    progress: Progress = lambda _stage, _done: None,
) -> ReplayResult:
    """Score the engine, the baselines and any `others` on the same queries.

    The retrained model is retrained on that many nights, evenly spread; None means every night.
    """
    tasks = [tasks] if isinstance(tasks, str) else tasks
    if not tasks or not set(tasks) <= set(TASKS):
        raise ProtocolError(f"tasks must be some of {', '.join(TASKS)}")
    timeline = Timeline(checkins, validation)
    settings = settings or ModelSettings()
    models = _models(tasks, settings, baselines, others or {})
    questions = timeline.questions(list(models), queries, settings)
    asked = {task: [each for each in questions if each.task == task] for task in models}
    learnt = timeline.checkins[: timeline.split]
    past = trained(learnt, settings, progress)

    nights, all_nights = _nights(timeline, retrains if FRESHNESS in tasks else 0)
    spare = past.copy(learnt) if nights else None
    frozen = _frozen(past, timeline, asked[NEW_PLACES], progress) if FRESHNESS in tasks else {}
    lists: dict[str, Lists] = {task: defaultdict(list) for task in models}
    for question in stream(past, timeline, questions, [], "Streaming", progress):
        _ask(past, question, models[question.task], lists[question.task])
    lists[FRESHNESS] = frozen | {"streaming": lists[NEW_PLACES][BLEND]} if frozen else {}
    if spare and frozen:
        stage, retrained = "Streaming and retraining", {"retrained": flaneur(beta=0)}
        for question in stream(spare, timeline, asked[NEW_PLACES], nights, stage, progress):
            _ask(spare, question, retrained, lists[FRESHNESS])

    def figures(task: str) -> Task | None:
        if task not in tasks or not lists[task]:
            return None
        widest = DESTINATION if task == HOUR_AHEAD else ERRAND
        shown = int((past.places["kind"] <= widest).sum())
        return summarise(asked[NEW_PLACES if task == FRESHNESS else task], lists[task], shown)

    return ReplayResult(
        data=Size.of_checkins(timeline.checkins),
        validation=validation,
        hour_ahead=figures(HOUR_AHEAD),
        new_places=figures(NEW_PLACES),
        all_places=figures(ALL_PLACES),
        freshness=figures(FRESHNESS),
        retrains=len(nights),
        nights=all_nights,
    )


def trained(
    checkins: Sequence[CheckIn],
    settings: ModelSettings,
    progress: Progress = lambda _stage, _done: None,
) -> Past:
    """An engine that has learnt these check-ins, however old they are, and been retrained."""
    progress("Learning", 0)
    past = Past(Recommender(**settings.model_dump() | {"retention_days": None}))
    past.learn(checkins)
    past.recommender.retrain(progress)
    return past


def _models(
    tasks: Sequence[str], settings: ModelSettings, baselines: bool, others: Mapping[str, Model]
) -> dict[str, dict[str, Model]]:
    """What to ask in each task. Freshness needs the blend's answers on new places."""
    older = "bprlr1" if settings.sampler == "uniform" else "bprlr2"
    blend: dict[str, Model] = {BLEND: flaneur(beta=0)}
    compared = {older: flaneur(beta=0, model=older), **BASELINES} if baselines else {}
    returning = {**BASELINES, "own favourites": own_favourites} if baselines else {}
    models = {
        HOUR_AHEAD: {DEFAULT: flaneur(), **blend, **compared, **others},
        NEW_PLACES: {**blend, DEFAULT: flaneur(beta=_FEED_BETA), **compared, **others},
        ALL_PLACES: blend | returning,
    }
    needed = {NEW_PLACES: blend} if FRESHNESS in tasks else {}
    return needed | {task: models[task] for task in tasks if task in models}


def _ask(past: Past, question: Question, models: Mapping[str, Model], lists: Lists) -> None:
    engine, moment = past.recommender.engine, question.moment
    true, pipeline = past.number(question.poi_id), engine.answerer.pipeline
    request = settle(engine.shared, Query(**moment._asdict()), past.recommender.records, 0).request
    for name, model in models.items():
        row = []
        for ranker in [model] if callable(model) else model:
            places = ranker(past, moment)
            coverage, diversity = list_metrics(pipeline, request, np.array(places, np.int32))
            rank = places.index(true) if true in places else None
            row.append(Judged(rank, diversity, coverage, places))
        lists.setdefault(name, []).append(row)


def _frozen(
    past: Past, timeline: Timeline, questions: Sequence[Question], progress: Progress
) -> Lists:
    """A model that learns nothing more, though it is spared the places a user has since been to."""
    since: dict[str, set[str]] = defaultdict(set)
    lists: Lists = {}
    done = timeline.split
    for n, question in enumerate(questions):
        progress("Asking the frozen model", n / len(questions))
        for checkin in timeline.checkins[done : question.position]:
            if past.number(checkin.poi_id) >= 0:
                since[checkin.user_id].add(checkin.poi_id)
        done = question.position
        model = flaneur(beta=0, exclude_poi_ids=list(since[question.moment.user_id]))
        _ask(past, question, {"frozen": model}, lists)
    return lists


def _nights(timeline: Timeline, retrains: int | None) -> tuple[list[int], int]:
    """The positions to retrain at, and how many nights with new check-ins there are."""
    days = np.array(timeline.times[timeline.split :]) // DAY
    nights = (timeline.split + 1 + np.flatnonzero(np.diff(days))).tolist()
    if retrains is None or retrains >= len(nights):
        return nights, len(nights)
    return [nights[len(nights) * (n + 1) // (retrains + 1)] for n in range(retrains)], len(nights)
