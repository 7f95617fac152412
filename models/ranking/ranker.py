"""The blend: a weighted sum of signals, plus a small network that re-ranks.

    score = linear · x + Σ_j out_j · relu(hidden_j · x + bias_j)

The query's context sets `linear`, `bias` and `out`, once for all candidates. So distance can matter
most just after a check-in, and popularity most after a long gap.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, part
from flaneur.models.compute.lanes import load, spread, store
from flaneur.models.compute.simd import larger
from flaneur.models.features.signal_names import CONTEXT_WIDTH, DISCOVERY_COUNT, SIGNAL_COUNT

GATES = 24
UNITS = 16
"""A multiple of four, which is how many the kernel works on at once."""
TASKS = {"discovery": DISCOVERY_COUNT, "returning": SIGNAL_COUNT}
"""Each network's name, and how many of the signals it reads."""


class Ranker(NamedTuple):
    gate: Array  # [context, GATES]
    mixer: Array  # [context and gates, linear and bias and out]
    hidden: Array  # [signal, UNITS]


def untrained(signals: int, seed: int = 0) -> Ranker:
    """Random inner weights and zero outer ones, so every place scores the same."""
    random = np.random.default_rng(seed)
    return Ranker(
        gate=random.normal(0, 0.3, (CONTEXT_WIDTH, GATES)).astype(np.float32),
        mixer=np.zeros((CONTEXT_WIDTH + GATES, signals + 2 * UNITS), np.float32),
        hidden=random.normal(0, signals**-0.5, (signals, UNITS)).astype(np.float32),
    )


def save_rankers(rankers: tuple[Ranker, ...]) -> dict[str, Array]:
    return {
        f"{task}.{name}": array
        for task, ranker in zip(TASKS, rankers, strict=True)
        for name, array in ranker._asdict().items()
    }


def load_rankers(saved: dict[str, Array]) -> tuple[Ranker, Ranker]:
    discovery, returning = (
        Ranker(*(np.array(saved[f"{task}.{name}"], np.float32) for name in Ranker._fields))
        for task in TASKS
    )
    return discovery, returning


@cache
def shipped() -> tuple[Ranker, Ranker]:
    """The weights that serve until a retrain has enough data to do better."""
    with files("flaneur.models.ranking").joinpath("weights.npz").open("rb") as file:
        return load_rankers(np.load(file))


@part
def set_context(ranker: Ranker, context: Array, layer: Array) -> None:
    """Fill `layer[0]` with `linear`, `bias` and `out`."""
    weights, inputs = layer[0], layer[1]
    gates = inputs[CONTEXT_WIDTH : CONTEXT_WIDTH + GATES]
    for j in range(GATES):
        gates[j] = 0
    for i in range(CONTEXT_WIDTH):
        inputs[i] = context[i]
        for j in range(GATES):
            gates[j] += context[i] * ranker.gate[i, j]
    for j in range(ranker.mixer.shape[1]):
        weights[j] = 0
    for i in range(CONTEXT_WIDTH + GATES):
        value = inputs[i] if i < CONTEXT_WIDTH else max(inputs[i], f32(0))
        for j in range(ranker.mixer.shape[1] if value else 0):
            weights[j] += value * ranker.mixer[i, j]


@part
def score_tile(ranker: Ranker, weights: Array, tile: Array, scores: Array, row: int) -> None:
    """Score one tile of candidates into a row of `scores`."""
    hidden = ranker.hidden
    signals = len(hidden)
    bias, out = weights[signals:], weights[signals + UNITS :]
    score = zero = spread(0)
    for s in range(signals):
        score = score + load(tile, s) * spread(weights[s])
    for j in range(0, UNITS, 4):
        a, b, c, d = spread(bias[j]), spread(bias[j + 1]), spread(bias[j + 2]), spread(bias[j + 3])
        for s in range(signals):
            x = load(tile, s)
            a, b = a + x * spread(hidden[s, j]), b + x * spread(hidden[s, j + 1])
            c, d = c + x * spread(hidden[s, j + 2]), d + x * spread(hidden[s, j + 3])
        score = score + larger(a, zero) * spread(out[j]) + larger(b, zero) * spread(out[j + 1])
        score = score + larger(c, zero) * spread(out[j + 2]) + larger(d, zero) * spread(out[j + 3])
    store(scores, row, score)
