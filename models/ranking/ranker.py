"""The blend: a weighted sum of signals, plus a small network that re-ranks.

    score = linear · x + Σ_j out_j · relu(hidden_j · x + bias_j)

The query's context sets `linear`, `bias` and `out`, once for all candidates. So distance can matter
most just after a check-in, and popularity most after a long gap.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import Array, part
from flaneur.models.compute.simd import larger, load, spread
from flaneur.models.features.families import CONTEXT_NAMES, DISCOVERY_SIGNALS, SIGNALS

GATES = 24
UNITS = 16
"""A multiple of four, which is how many the kernel works on at once."""
CONTEXT_WIDTH = len(CONTEXT_NAMES)
TASKS = {"discovery": DISCOVERY_SIGNALS, "returning": SIGNALS}
"""Each ranker's name, and the signals that it reads."""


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


def save_rankers(rankers: tuple[Ranker, ...]) -> dict[str, Any]:
    """The weights, with the names of the signals and the context values that they belong to."""
    saved: dict[str, Any] = {"context": list(CONTEXT_NAMES)}
    for (task, signals), ranker in zip(TASKS.items(), rankers, strict=True):
        saved[f"{task}.signals"] = list(signals)
        saved |= {f"{task}.{name}": array for name, array in ranker._asdict().items()}
    return saved


def load_rankers(saved: Mapping[str, Any]) -> tuple[Ranker, Ranker]:
    """A signal or a context value that was not saved gets weights of zero."""

    def load_one(task: str) -> Ranker:
        gate, mixer, hidden = (saved[f"{task}.{name}"] for name in Ranker._fields)
        signals = saved[f"{task}.signals"], TASKS[task]
        context = saved["context"], CONTEXT_NAMES
        mixer = _by_name(_by_name(mixer.T, *signals).T, *context)
        return Ranker(_by_name(gate, *context), mixer, _by_name(hidden, *signals))

    return load_one("discovery"), load_one("returning")


def _by_name(rows: Array, stored: Sequence[str], wanted: Sequence[str]) -> Array:
    """Named rows in the order that is wanted, and then the rows that follow them."""
    named = dict(zip(stored, rows, strict=False))
    ordered = [named.get(name, np.zeros(rows.shape[1])) for name in wanted]
    return np.array([*ordered, *rows[len(stored) :]], np.float32)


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
def score_tile(ranker: Ranker, weights: Array, tile: Array) -> Any:
    """The scores of one tile of candidates."""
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
    return score
