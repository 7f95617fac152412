"""The retrain: counts and signals rebuilt from the visits, and a model fitted from scratch.

One pass through the visits in time order does it all. Along the way it poses past queries, whose
signals cannot have seen the answer. The earlier ones fit the weights, and the latest check them.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from flaneur.models.compute.jit import Array
from flaneur.models.engine import Engine
from flaneur.models.ranking import ranker
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.shared_state import SharedState
from flaneur.models.snapshot import copy_catalogue
from flaneur.models.training import fitting, gate
from flaneur.models.training.examples import SAME_OUTING, Collector, PastQuestion, Replay, Task
from flaneur.models.training.gate import Comparison

Progress = Callable[[str, float], None]
"""Called with the stage and how much of it is done, from 0 to 1."""

QUESTIONS = {
    Task.FEED: 20_000,
    Task.WHERE_NEXT: 4000,
    Task.NEW_CHECKIN: 10_000,
    Task.ANY_CHECKIN: 12_000,
    Task.FEED_WITH_VISITED: 2000,
}
"""The most past queries of each task that are posed."""
PER_USER = 300
FEWEST_EXAMPLES = 500
"""With fewer than this the shipped weights stay."""
HELD_OUT, MOST_HELD_OUT = 0.1, 3000
ANONYMOUS_SHARE = 0.1
THREADS = min(os.cpu_count() or 1, 8)
_LIVE, _SHIPPED, _FITTED = range(3)
_MISSED = 10**6


class TrainingReport(BaseModel):
    """What a retrain found and decided."""

    version: int
    checkins: int
    users: int
    places: int
    repaired: int
    """Places whose live counts differed from those of the visits."""
    examples: int
    fitted_weights: bool
    """False if the shipped weights were kept, for lack of data or because they did better."""
    hit_rate: Comparison | None
    """HR@10 on held-out first visits, beside the live weights'."""
    returning_hit_rate: Comparison | None
    factors: Comparison | None
    """The factors' AUC on held-out first visits, beside popularity's."""
    seconds: float
    refusal: str | None


class Outcome(NamedTuple):
    engine: Engine
    report: TrainingReport


class QuestionSample(NamedTuple):
    """Questions in the order in which they were asked."""

    visit: Array
    task: Array
    time: Array
    known: Array
    """How many visits had been made by then."""
    anonymous: Array

    def part(self, which: Any) -> "QuestionSample":
        return QuestionSample(*(column[which] for column in self))


class _Weights(NamedTuple):
    """The better of the shipped and the fitted ranker, and how it did beside the live one."""

    ranker: Ranker
    fitted: bool
    examples: int
    hit_rate: Comparison | None


def retrain(
    live: Engine, visits: Array, version: int, now: float, progress: Progress | None = None
) -> Outcome:
    """A new engine for exactly the visits that `live` has counted, with the same place numbers."""
    began, tell = time.monotonic(), progress or (lambda _stage, _done: None)
    random = np.random.default_rng(live.shared.settings.seed)
    tell("Ordering visits", 0)
    replay = Replay(blank_copy(live), visits)
    shared = replay.engine.shared
    (discovery, returning), auc_samples = _fit_weights(replay, live, random, tell)

    tell("Training factors", 0)
    shared.index = None  # no more questions, and the factors need the memory
    replay.play_to(len(visits))
    vectors = replay.fit_factors(THREADS)
    shared.trained_model = replace(
        shared.trained_model,
        version=version,
        training=2 + secrets.randbelow(2**31 - 2),
        trained_at=now,
        discovery=discovery.ranker,
        returning=returning.ranker,
    )
    own = random.permutation(np.flatnonzero(replay.first))[:MOST_HELD_OUT]
    learnt = gate.factor_auc(shared, vectors[replay.user[own]], replay.visits["place"][own], random)
    checks = {
        "hit rate": discovery.hit_rate,
        "hit rate with include_visited": returning.hit_rate,
        "its factors' AUC, beside popularity": (factors := gate.compare_factors(auc_samples)),
        "its factors' AUC for what they were trained on": gate.compare_factors(learnt),
    }
    report = TrainingReport(
        version=version,
        checkins=len(visits),
        users=replay.users,
        places=replay.engine.place_count,
        repaired=_differences(live.shared, shared),
        examples=discovery.examples,
        fitted_weights=discovery.fitted,
        hit_rate=discovery.hit_rate,
        returning_hit_rate=returning.hit_rate,
        factors=factors,
        seconds=time.monotonic() - began,
        refusal=gate.verdict(shared, checks),
    )
    tell("Training factors", 1)
    return Outcome(replay.engine, report)


def blank_copy(live: Engine) -> Engine:
    """An engine with the live one's places and erasures, and no visits."""
    engine = Engine(live.shared.settings, live.erasure_key)
    copy_catalogue(live.shared, engine.shared)
    return engine


def choose_questions(
    replay: Replay, most: dict[Task, int], random: np.random.Generator
) -> QuestionSample:
    """A sample from the later visits, with no user's share so large that it sets the weights."""
    total = len(replay.visits)
    window = np.arange(max(total // 10, total - max(total // 5, 200_000)), total)
    before = replay.previous(window)[:, 1]
    is_outing = (before >= 0) & (replay.visits["time"][window] - before < SAME_OUTING)
    chosen = []
    for task, limit in most.items():
        index = window[
            (replay.first[window] | task.is_returning) & (is_outing | (task != Task.WHERE_NEXT))
        ]
        shares = np.bincount(replay.user[index])[replay.user[index]]
        index = index[random.random(len(index)) * shares < PER_USER]
        # Where visits are few, the tasks keep their proportions.
        chosen.append(random.permutation(index)[: min(limit, len(index) * limit // 10_000 + 1)])
    visit, task_of = np.concatenate(chosen), np.repeat(list(most), list(map(len, chosen)))
    share = np.where(task_of == Task.WHERE_NEXT, 3 * ANONYMOUS_SHARE, ANONYMOUS_SHARE)
    anonymous = (random.random(len(visit)) < share) & (task_of < Task.ANY_CHECKIN)
    sample = QuestionSample(visit, task_of, *replay.asked_at(visit, task_of), anonymous)
    return sample.part(np.argsort(sample.known, kind="stable"))


def gather(replay: Replay, sample: QuestionSample, tell: Progress) -> list[Collector]:
    """Examples for each ranker. The factors are refitted along the way, as often as is cheap."""
    count, seed = len(sample.visit), replay.engine.shared.settings.seed
    collectors = [
        Collector(int(((sample.task >= Task.ANY_CHECKIN) == returning).sum()), shipped, seed)
        for returning, shipped in enumerate(ranker.shipped())
    ]
    refits = int(np.clip(min(1_000_000 / (1 + replay.first.sum()), count / 500), 1, 8))
    for task, past in _pose(replay, sample, "Replaying visits", tell, count // refits + 1):
        collectors[task.is_returning].add(replay, past)
    return collectors


def _pose(
    replay: Replay, sample: QuestionSample, stage: str, tell: Progress, refit_every: int = 0
) -> Iterator[tuple[Task, PastQuestion]]:
    rows = zip(*(column.tolist() for column in sample), strict=True)
    for n, (index, task, asked, known, anonymous) in enumerate(rows):
        replay.play_to(known)
        if refit_every and n % refit_every == 0:
            replay.fit_factors(THREADS)
        if n % 500 == 0:
            tell(stage, n / len(sample.visit))
        if past := replay.question(index, Task(task), asked, anonymous):
            yield Task(task), past


def _fit_weights(
    replay: Replay, live: Engine, random: np.random.Generator, tell: Progress
) -> tuple[list[_Weights], Array]:
    """Each task's weights, and the AUC of the factors as they stood before the holdout."""
    sample = choose_questions(replay, QUESTIONS, random)
    learnt = len(sample.visit) - min(int(HELD_OUT * len(sample.visit)), MOST_HELD_OUT)
    # A question is asked before its visit, so the last few to be learnt could give away the answer.
    start = sample.known[learnt] if learnt < len(sample.visit) else len(replay.visits)
    collectors = gather(replay, sample.part(sample.visit < start), tell)
    tell("Fitting weights", 0)
    live_rankers = live.trained_model.discovery, live.trained_model.returning
    rankers = [
        (current, each.ranker, _fitted(each, live.shared.settings.seed))
        for current, each in zip(live_rankers, collectors, strict=True)
    ]
    held_out = sample.part(slice(learnt, None))
    all_ranks, auc_samples = _examine(replay, held_out, rankers, random, tell)

    chosen = []
    for compared, ranks, collector in zip(rankers, all_ranks, collectors, strict=True):
        # Reciprocal ranks tell close models apart better than hits do.
        merit = (1 / (3 + ranks)).sum(axis=0)
        best = _FITTED if merit[_FITTED] > merit[_SHIPPED] else _SHIPPED
        hit_rate = gate.compare_hits(ranks[:, best], ranks[:, _LIVE])
        chosen.append(_Weights(compared[best], best == _FITTED, collector.count, hit_rate))
    return chosen, auc_samples


def _fitted(collector: Collector, seed: int) -> Ranker:
    if collector.count < FEWEST_EXAMPLES:
        return collector.ranker
    return fitting.fit(collector.examples, collector.ranker, seed)


def _examine(
    replay: Replay,
    sample: QuestionSample,
    rankers: list[tuple[Ranker, Ranker, Ranker]],
    random: np.random.Generator,
    tell: Progress,
) -> tuple[list[Array], Array]:
    """Where each ranker ranks each held-out visit, task by task, and the factors' AUC."""
    shared, pipeline = replay.engine.shared, replay.engine.answerer.pipeline
    ranks: tuple[list[list[int]], ...] = ([], [])
    auc_samples = [np.zeros((2, 0))]
    for task, past in _pose(replay, sample, "Checking", tell):
        found = [replay.rank_of(past, each) for each in rankers[task.is_returning]]
        ranks[task.is_returning].append([_MISSED if rank is None else rank for rank in found])
        if past.question.record and not task.is_returning:
            vector, place = pipeline.work.buffers.vector[None], np.array([past.place])
            auc_samples.append(gate.factor_auc(shared, vector, place, random))
    return [np.array(each, np.int64).reshape(-1, 3) for each in ranks], np.hstack(auc_samples)


def _differences(live: SharedState, rebuilt: SharedState) -> int:
    size = len(live.places)
    differs = (live.places.counts.parts[:size] != rebuilt.places.counts.parts[:size]).any(axis=1)
    for name in ("checkins", "visitors"):
        differs |= live.places.rows[name][:size] != rebuilt.places.rows[name][:size]
    return int(differs.sum())
