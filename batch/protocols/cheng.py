"""Cheng's experiment: hide a random part of each user's places, and see which models find them."""

from collections.abc import Sequence
from itertools import product
from time import perf_counter

import numpy as np

from flaneur.batch.protocols.cheng_results import ACTIVITY, Accuracy, ChengResult, Trial
from flaneur.batch.protocols.common import Progress, Size, check_needs, hits, split, tuned
from flaneur.models.compute.jit import Array
from flaneur.models.papers.base import Model
from flaneur.models.papers.data import Visits
from flaneur.models.papers.pmf import Pmfsr
from flaneur.models.papers.registry import MODELS
from flaneur.models.papers.ust import Ust


def evaluate_cheng(
    visits: Visits,
    models: Sequence[Model] = (),
    *,
    train_shares: Sequence[float] = (0.7,),
    factors: Sequence[int] = (30,),
    runs: int = 5,
    tune: bool = False,
    seed: int = 0,
    progress: Progress = lambda _doing: None,
) -> ChengResult:
    """Precision and recall at 5 and 10, averaged over users and then over `runs` splits.

    By default every model of the paper runs, PMFSR only if the visits have friends. `tune` chooses
    settings once, inside the first split's training visits.
    """
    check_needs(models, visits)
    left_out = (Ust, Pmfsr) if visits.friends is None else (Ust,)
    models = models or [model for model in MODELS.values() if not isinstance(model, left_out)]
    if tune:
        train, _ = split(visits, train_shares[0], seed)
        models = [tuned(model, train, factors[0], seed, progress) for model in models]

    trials = []
    for share, width in product(train_shares, factors):
        splits = [split(visits, share, seed + run) for run in range(runs)]
        # Every split gives a user the same number of training places.
        users = np.unique(splits[0][1].user)
        places = np.diff(splits[0][0].counts.indptr)[users]
        group = np.searchsorted(list(ACTIVITY.values()), places)
        accuracies = {}
        for model in models:
            progress(f"{model.title}: {share:.0%} for training, {width} factors")
            accuracies[model.title] = _measure(model, splits, users, group, width, seed)
        sizes = np.bincount(group, minlength=len(ACTIVITY)).tolist()
        groups = dict(zip(ACTIVITY, sizes, strict=True))
        trials.append(Trial(train_share=share, factors=width, users=groups, models=accuracies))
    settings = {model.title: model.model_dump() for model in models}
    return ChengResult(
        data=Size.of(visits), runs=runs, seed=seed, tuned=tune, settings=settings, trials=trials
    )


def _measure(
    model: Model,
    splits: Sequence[tuple[Visits, Visits]],
    users: Array,
    group: Array,
    factors: int,
    seed: int,
) -> Accuracy:
    scores, started = [], perf_counter()
    for run, (train, test) in enumerate(splits):
        wanted = test.visited[users]
        found = hits(model.fit(train, factors, seed + run).recommend(users, 10), wanted).cumsum(1)
        tested = wanted.sum(axis=1)
        scores.append([found[:, n - 1] / whole for n in (5, 10) for whole in (n, tested)])
    seconds = (perf_counter() - started) / len(splits)
    by_run, by_user = np.mean(scores, axis=2), np.mean(scores, axis=0)
    p5, r5, p10, r10 = by_run.mean(axis=0)

    def by_activity(values: Array) -> dict[str, float | None]:
        members = {name: values[group == number] for number, name in enumerate(ACTIVITY)}
        return {name: some.mean() if len(some) else None for name, some in members.items()}

    return Accuracy(
        precision_at_5=p5,
        recall_at_5=r5,
        precision_at_10=p10,
        recall_at_10=r10,
        precision_at_5_deviation=by_run[:, 0].std(ddof=1) if len(splits) > 1 else None,
        precision_at_5_by_activity=by_activity(by_user[0]),
        recall_at_5_by_activity=by_activity(by_user[1]),
        seconds=seconds,
    )
