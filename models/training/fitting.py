"""Fitting a ranker by softmax loss: the place the user went to, against those they passed over."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from flaneur.models.compute.jit import Array
from flaneur.models.features.families import CONTEXT_NAMES
from flaneur.models.ranking.ranker import CONTEXT_WIDTH, UNITS, Ranker, untrained

BATCH = 128


class Examples(NamedTuple):
    """Past queries. The first candidate of each is where the user went."""

    context: Array  # [query, context]
    signals: Array  # [query, candidate, signal]
    offsets: Array  # [query, candidate]: the log of how many candidates each stands for


class Schedule(NamedTuple):
    """AdamW, with a rate that falls evenly to zero and decay towards the starting weights."""

    epochs: int
    rate: float
    decay: float


FROM_NOTHING = Schedule(epochs=32, rate=0.005, decay=0.4)
FROM_SHIPPED = Schedule(epochs=4, rate=0.001, decay=1.0)


def fit(
    examples: Examples, start: Ranker | None, seed: int = 0, schedule: Schedule | None = None
) -> Ranker:
    epochs, rate, decay = schedule or (FROM_SHIPPED if start else FROM_NOTHING)
    count, _, width = examples.signals.shape
    sample = examples.signals[:: count // 2000 + 1].astype(np.float32)
    mean, spread = sample.mean(axis=(0, 1)), np.maximum(sample.std(axis=(0, 1)), np.float32(0.2))
    origin = _rescaled(start, mean, spread) if start else untrained(width, seed)
    ranker = Ranker(*(array.copy() for array in origin))
    anchors = origin if start else [0, 0, 0]
    momenta, powers = ([np.zeros_like(array) for array in ranker] for _ in range(2))

    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(count) for _ in range(epochs)])
    batches = np.array_split(order, len(order) // BATCH + 1)
    # The products are too small for a second thread to pay, and it would take a worker's core.
    with threadpool_limits(1):
        for step, batch in enumerate(batches, 1):
            signals = examples.signals[batch].astype(np.float32)
            signals -= mean
            signals /= spread
            batch_examples = Examples(examples.context[batch], signals, examples.offsets[batch])
            pace = rate * (1 - (step - 1) / len(batches))
            gradients = loss_and_gradient(ranker, batch_examples)[1]
            for array, anchor, gradient, momentum, power in zip(
                ranker, anchors, gradients, momenta, powers, strict=True
            ):
                momentum += 0.1 * (gradient - momentum)
                power += 0.01 * (gradient**2 - power)
                direction = momentum / (1 - 0.9**step) / (np.sqrt(power / (1 - 0.99**step)) + 1e-6)
                array -= pace * (direction + decay * (array - anchor))
    return _rescaled(ranker, -mean / spread, 1 / spread)


def scores(ranker: Ranker, context: Array, x: Array) -> tuple[Array, Array, Array, Array]:
    """[query, candidate], and for the gradient: the mixer's inputs, the units and their weights."""
    count, candidates, width = x.shape
    gates = np.maximum(context @ ranker.gate, 0)
    inputs = np.hstack((context, gates))
    linear, bias, out = np.split(inputs @ ranker.mixer, (width, width + UNITS), axis=1)
    units = (x.reshape(-1, width) @ ranker.hidden).reshape(count, candidates, UNITS)
    units += bias[:, None]
    np.maximum(units, 0, out=units)
    return (x @ linear[..., None] + units @ out[..., None])[..., 0], inputs, units, out


def loss_and_gradient(ranker: Ranker, examples: Examples) -> tuple[float, Ranker]:
    """The mean loss, and its gradient in the shape of the ranker."""
    context, x, offsets = examples
    count, _, width = x.shape
    raw, inputs, units, out = scores(ranker, context, x)
    gates, logits = inputs[:, CONTEXT_WIDTH:], raw + offsets

    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    loss = -float(np.log(chances[:, 0] + 1e-30).mean())
    chances[:, 0] -= 1
    errors = (chances / count)[:, None]
    to_out = (errors @ units)[:, 0]
    to_units = (errors.transpose(0, 2, 1) * out[:, None]) * (units > 0)
    to_layer = np.hstack(((errors @ x)[:, 0], to_units.sum(axis=1), to_out))
    to_gates = to_layer @ ranker.mixer[CONTEXT_WIDTH:].T * (gates > 0)
    return loss, Ranker(
        gate=context.T @ to_gates,
        mixer=inputs.T @ to_layer,
        hidden=x.reshape(-1, width).T @ to_units.reshape(-1, UNITS),
    )


def _rescaled(ranker: Ranker, mean: Array, spread: Array) -> Ranker:
    """The ranker that ranks (x − mean) / spread as this one ranks x."""
    width, mixer = len(mean), ranker.mixer.copy()
    mixer[:, :width] *= spread
    mixer[CONTEXT_NAMES.index("one"), width : width + UNITS] += mean @ ranker.hidden
    return Ranker(ranker.gate.copy(), mixer, ranker.hidden * spread[:, None])
