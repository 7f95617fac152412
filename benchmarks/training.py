"""BPR training beside `implicit`: the same split, factors and threads, in one run.

python -m benchmarks.training FILE [--factors 32] [--threads 1]
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

from flaneur.batch.protocols.common import VALIDATION_SHARE, precision_at_5
from flaneur.batch.protocols.loading import load_visits
from flaneur.models.algorithms import bpr_batch
from flaneur.models.compute.jit import Array
from flaneur.models.papers.base import Fitted, dot_products
from flaneur.models.papers.bpr import with_bias
from flaneur.models.papers.data import Visits

REPEATS = 3
IMPLICIT_EPOCHS = 100
"""Its default."""

Trainer = Callable[[Visits, int], tuple[Array, Array]]
"""From visits and a seed to users' and places' vectors."""


def measure(path: str | Path, factors: int = 32, threads: int = 1) -> dict[str, float]:
    """Flaneur runs at its defaults, and `implicit` at the best of four settings on validation data.

    Times are medians and precisions are means. A sample is one (user, place) pair in one epoch.
    """
    train, test = load_visits(path, on_bad=print).split(0.7, seed=0)
    validation = train.split(1 - VALIDATION_SHARE, seed=0)
    ours = partial(_flaneur, factors, threads)
    settings = product((0.01, 0.05), (0.001, 0.01))
    peers = (partial(_implicit, factors, threads, *setting) for setting in settings)
    peer = max(peers, key=lambda trainer: _run(trainer, *validation, 0)[1])
    ours(validation[1], 0)  # loads the kernels

    turns = [[_run(side, train, test, seed) for side in (ours, peer)] for seed in range(REPEATS)]
    figures = {}
    sides = ("flaneur", "implicit"), (bpr_batch.EPOCHS, IMPLICIT_EPOCHS)
    for name, epochs, *runs in zip(*sides, *turns, strict=True):
        seconds = figures[f"{name}_seconds"] = median(run[0] for run in runs)
        figures[f"{name}_samples_per_second"] = epochs * train.counts.nnz / seconds
        figures[f"{name}_precision_at_5"] = mean(run[1] for run in runs)
    speed_up = figures["flaneur_samples_per_second"] / figures["implicit_samples_per_second"]
    return figures | {"speed_up": speed_up}


def _run(trainer: Trainer, train: Visits, test: Visits, seed: int) -> tuple[float, float]:
    """Seconds to train, and P@5."""
    started = perf_counter()
    vectors = trainer(train, seed)
    seconds = perf_counter() - started
    return seconds, precision_at_5(Fitted(train, dot_products(*vectors), logarithmic=True), test)


def _flaneur(factors: int, threads: int, visits: Visits, seed: int) -> tuple[Array, Array]:
    pairs = visits.counts.indptr, visits.counts.indices, len(visits.places)
    return with_bias(bpr_batch.fit(*pairs, factors=factors, seed=seed, threads=threads))


def _implicit(
    factors: int, threads: int, rate: float, regularisation: float, visits: Visits, seed: int
) -> tuple[Array, Array]:
    model = BayesianPersonalizedRanking(
        factors,
        rate,
        regularisation,
        iterations=IMPLICIT_EPOCHS,
        num_threads=threads,
        random_state=seed,
    )
    model.fit(csr_matrix(visits.visited), show_progress=False)
    return model.user_factors, model.item_factors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="a file of check-ins or visit counts")
    parser.add_argument("--factors", type=int, default=32)
    parser.add_argument("--threads", type=int, default=1)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
