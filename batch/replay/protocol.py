"""Learn the first 80% and retrain. Then, for each later check-in, ask first and learn after."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from flaneur.batch.protocols.common import Size
from flaneur.batch.replay.baselines import BASELINES, Baseline, K, Past, flaneur, own_favourites
from flaneur.batch.replay.results import BLEND, DEFAULT, Judged, ReplayResult, summarise
from flaneur.batch.replay.timeline import Probe, Timeline
from flaneur.models.messages.events import CheckIn
from flaneur.models.messages.queries import Query
from flaneur.models.recommender import Recommender
from flaneur.models.settings import ModelSettings
from flaneur.models.training.retrain import Progress
from flaneur.models.units import DAY

MOST_QUERIES = 20_000
RETRAINS = 3


def evaluate_replay(
    checkins: Iterable[CheckIn],
    settings: ModelSettings | None = None,
    *,
    queries: int = MOST_QUERIES,
    retrains: int | None = RETRAINS,
    rivals: Mapping[str, Baseline] | None = None,
    progress: Progress = lambda _stage, _done: None,
) -> ReplayResult:
    """Score the engine, the baselines and any `rivals` on the same queries.

    The retrained model is retrained on that many nights, evenly spread; None means every night.
    """
    settings = (settings or ModelSettings()).model_copy(update={"retention_days": None})
    timeline = Timeline(checkins)
    probes = timeline.probes(queries, settings.seed)
    discoveries = [probe for probe in probes if not probe.moment.include_visited]
    progress("Learning the first 80%", 0)
    past = Past(Recommender(**settings.model_dump()))
    past.learn(timeline.checkins[: timeline.split])
    past.recommender.retrain(progress)
    spare = Past(past.recommender.copy())

    frozen = _frozen(past, timeline, discoveries, progress)
    older = "bprlr1" if settings.sampler == "uniform" else "bprlr2"
    ours = {BLEND: flaneur(beta=0), DEFAULT: flaneur(), older: flaneur(beta=0, model=older)}
    tasks = (
        ours | BASELINES | dict(rivals or {}),
        {BLEND: ours[BLEND], **BASELINES, "own favourites": own_favourites},
    )
    lists: list[dict[str, list[Judged]]] = [{name: [] for name in task} for task in tasks]
    for probe in stream(past, timeline, probes, [], "Streaming", progress):
        task = probe.moment.include_visited
        for name, rival in tasks[task].items():
            lists[task][name].append(_judge(past, probe, rival(past, probe.moment)))

    regimes = {"frozen": frozen, "streaming": lists[0][BLEND]}
    nights, all_nights = _nights(timeline, retrains)
    if nights:
        nightly = stream(spare, timeline, discoveries, nights, "Streaming and retraining", progress)
        regimes["retrained"] = [_judge(spare, p, ours[BLEND](spare, p.moment)) for p in nightly]
    returns = [probe for probe in probes if probe.moment.include_visited]
    shown = int((past.places["visitors"] >= past.places["visitors_needed"]).sum())
    return ReplayResult(
        data=Size(checkins=len(timeline.checkins), users=len(past.visits), places=len(past.places)),
        new_places=summarise(discoveries, lists[0], shown),
        all_places=summarise(returns, lists[1], shown),
        freshness=summarise(discoveries, regimes, shown),
        retrains=len(nights),
        nights=all_nights,
    )


def stream(
    past: Past,
    timeline: Timeline,
    probes: Sequence[Probe],
    nights: Sequence[int] = (),
    stage: str = "",
    progress: Progress = lambda _stage, _done: None,
) -> Iterator[Probe]:
    """Yield each probe once `past` holds exactly the check-ins before it."""
    done, waiting = timeline.split, list(nights)
    for n, probe in enumerate(probes):
        progress(stage, n / len(probes))
        while waiting and waiting[0] <= probe.position:
            past.learn(timeline.checkins[done : waiting[0]])
            done = waiting.pop(0)
            past.recommender.retrain()
        past.learn(timeline.checkins[done : probe.position])
        done = probe.position
        yield probe
    past.learn(timeline.checkins[done:])


def _frozen(
    past: Past, timeline: Timeline, probes: Sequence[Probe], progress: Progress
) -> list[Judged]:
    """A model that learns nothing more, though it is spared the places a user has since been to."""
    since: dict[str, set[str]] = {}
    numbers = past.recommender.engine.shared.places.fields.numbers
    done, judged = timeline.split, []
    for n, probe in enumerate(probes):
        progress("Asking the frozen model", n / len(probes))
        for checkin in timeline.checkins[done : probe.position]:
            if checkin.poi_id in numbers:
                since.setdefault(checkin.user_id, set()).add(checkin.poi_id)
        done = probe.position
        rival = flaneur(beta=0, exclude_poi_ids=list(since.get(probe.moment.user_id, ())))
        judged.append(_judge(past, probe, rival(past, probe.moment)))
    return judged


def _nights(timeline: Timeline, retrains: int | None) -> tuple[list[int], int]:
    """The positions to retrain at, and how many nights with new check-ins there are."""
    days = np.array(timeline.times[timeline.split :]) // DAY
    nights = (timeline.split + 1 + np.flatnonzero(np.diff(days))).tolist()
    if retrains is None or retrains >= len(nights):
        return nights, len(nights)
    return [nights[len(nights) * (n + 1) // (retrains + 1)] for n in range(retrains)], len(nights)


def _judge(past: Past, probe: Probe, places: list[int]) -> Judged:
    engine, moment = past.recommender.engine, probe.moment
    true = engine.shared.places.fields.numbers.get(probe.poi_id)
    record = past.recommender.records.get(moment.user_id)
    request = engine.answerer.request(Query(timestamp=moment.timestamp), record, 0)
    coverage, diversity = engine.answerer.appraise(request, places[:K])
    return Judged(
        places.index(true) if true in places[:K] else None, diversity, coverage, places[:K]
    )
