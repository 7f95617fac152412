"""Bayesian Personalised Ranking, one step at a time. A place scores user · factors + bias."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.fast_math import below, exp, f32, i64, mix, u64
from flaneur.models.compute.jit import Array, inline, kernel
from flaneur.models.compute.simd import prefetch

RATE = 0.05
REGULARISATION = 0.02
MAX_NORM = 6.0
"""No vector grows much longer than this, however long the stream runs."""
SEED_NORM = 0.1
"""The expected length of a new vector."""
FOLD_IN_STEPS = 128


class PlaceFactors(NamedTuple):
    """BPR's side of each place."""

    vectors: Array
    bias: Array


@inline
def score(user: Array, factors: Array, bias: Array, place: int) -> float:
    """Equation 12, plus the place's bias."""
    total = bias[place]
    for f in range(len(user)):
        total += user[f] * factors[place, f]
    return total


@inline
def fetch(factors: Array, bias: Array, place: int) -> None:
    """Start bringing a place's side of its score into the cache."""
    for byte in (0, 64, 124):
        prefetch(factors, factors.strides[0] * i64(place) + byte)
    prefetch(bias, 4 * i64(place))


@inline
def fuse(score: float, log_probability: float) -> float:
    """BPRLR1 (Equation 27) in logs. The positive form of a score s is eˢ, its odds under BPR."""
    return score + log_probability


@inline
def surprise(margin: float) -> float:
    """1 − σ(margin): the slope of ln σ, and so the size of a step."""
    return f32(1) / (f32(1) + exp(margin))


@inline
def updated(user: Any, liked: Any, other: Any, push: float, keep: float) -> tuple[Any, Any, Any]:
    """Equation 26, for one factor or for whole vectors: `liked` moves ahead of `other`."""
    return (
        user * keep + (liked - other) * push,
        liked * keep + user * push,
        other * keep - user * push,
    )


@inline
def update_biases(bias: Array, liked: int, other: int, push: float, keep: float) -> None:
    """A bias is a factor whose user side is always 1."""
    _, bias[liked], bias[other] = updated(f32(1), bias[liked], bias[other], push, keep)


@inline
def step(
    user: Array,
    factors: Array,
    bias: Array,
    liked: int,
    other: int,
    rate: float,
    regularisation: float,
) -> None:
    """Algorithm 2, lines 4 to 8: move all three vectors so that `liked` outranks `other`."""
    if liked == other:
        return
    margin = bias[liked] - bias[other]
    user_square = liked_square = other_square = f32(0)
    for f in range(len(user)):
        u, i, j = user[f], factors[liked, f], factors[other, f]
        margin += u * (i - j)
        user_square += u * u
        liked_square += i * i
        other_square += j * j
    push, keep = f32(rate) * surprise(margin), f32(1) - f32(rate) * f32(regularisation)
    cap_user, cap_liked, cap_other = _cap(user_square), _cap(liked_square), _cap(other_square)
    for f in range(len(user)):
        u, i, j = updated(user[f], factors[liked, f], factors[other, f], push, keep)
        user[f], factors[liked, f], factors[other, f] = u * cap_user, i * cap_liked, j * cap_other
    update_biases(bias, liked, other, push, keep)


@inline
def _cap(square: float) -> float:
    """What shrinks a vector of this squared length to `MAX_NORM`, if it is longer."""
    return f32(1) if square <= f32(MAX_NORM**2) else f32(MAX_NORM) / np.sqrt(square)


@inline
def seed_vector(seed: int, out: Array) -> None:
    """A short random vector that depends on the seed alone."""
    width = f32(SEED_NORM * np.sqrt(12 / len(out)))
    base = mix(seed)
    for f in range(len(out)):
        out[f] = (f32(below(mix(base + u64(f)), 2**24)) * f32(2**-24) - f32(0.5)) * width


@kernel
def fold_in(
    user: Array, factors: Array, bias: Array, places: Array, others: Array, seed: int
) -> None:
    """Fit a user's vector afresh from their `places` against `others`, in bounded time."""
    seed_vector(seed, user)
    if len(places) == 0 or len(others) == 0:
        return
    steps = min(FOLD_IN_STEPS, 16 * len(places))
    pairs = np.empty((steps, 2), np.uint32)
    for done in range(steps):
        # A long history is sampled evenly, and a short one is gone through several times.
        turn = done * len(places) // steps if len(places) > steps else done % len(places)
        pairs[done, 0], pairs[done, 1] = places[turn], others[done % len(others)]
    for done in range(steps):
        for place in pairs[min(done + 6, steps - 1)]:
            fetch(factors, bias, place)
        liked, other = pairs[done, 0], pairs[done, 1]
        margin = bias[liked] - bias[other]
        for f in range(len(user)):
            margin += user[f] * (factors[liked, f] - factors[other, f])
        rate = f32(1.6) / f32(done + 8)
        push, keep = rate * surprise(margin), f32(1) - rate * f32(REGULARISATION)
        for f in range(len(user)):
            user[f] = updated(user[f], factors[liked, f], factors[other, f], push, keep)[0]
