"""Whether a new model may go live.

The live and the new weights rank the same recent check-ins, from signals as they stood just before
each. Neither has been fitted to them, so the live model gains nothing from having streamed them.
Factors are also held against plain popularity, since the blend can hide ruined ones.
"""

import numpy as np
from pydantic import BaseModel

from flaneur.models.compute.jit import Array
from flaneur.models.shared_state import SharedState

TOP = 10
HITS_LOST = 0.1
"""Weights are clearly worse if they lose this share of hits, and by three standard errors."""
LEAD_LOST = 2 / 3
"""So are factors that lose this much of popularity's lead over chance."""


class Comparison(BaseModel):
    """A new model's score beside the live model's or popularity's, on the same cases."""

    cases: int
    new: float
    rival: float
    clearly_worse: bool


def compare_hits(new_ranks: Array, live_ranks: Array) -> Comparison | None:
    return _compare(new_ranks < TOP, live_ranks < TOP, 0, HITS_LOST)


def compare_factors(auc_samples: Array) -> Comparison | None:
    return _compare(auc_samples[0], auc_samples[1], 0.5, LEAD_LOST)


def _compare(new: Array, rival: Array, chance: float, tolerance: float) -> Comparison | None:
    """Compare two arrays of scores from 0 to 1, paired by case."""
    if not len(new):
        return None
    lead = new.astype(np.float64) - rival
    error = np.sqrt((lead**2).sum() + 1) / len(lead)
    worse = lead.mean() < -max(3 * error, tolerance * (rival.mean() - chance))
    return Comparison(cases=len(new), new=new.mean(), rival=rival.mean(), clearly_worse=bool(worse))


def factor_auc(
    shared: SharedState, vectors: Array, places: Array, random: np.random.Generator
) -> Array:
    """How often the factors, and then popularity, put each user's place above a random one."""
    others = random.integers(shared.known_places, size=(len(places), 8))
    both = np.column_stack((places, others))
    preference = np.einsum("upf,uf->up", shared.factors.vectors[both], vectors)
    scores = np.stack(
        (preference + shared.factors.bias[both], shared.places.rows["visitors"][both])
    )
    return (1 + np.sign(scores[:, :, :1] - scores[:, :, 1:])).mean(axis=2) / 2


def verdict(shared: SharedState, checks: dict[str, Comparison | None]) -> str | None:
    """Why the model must not go live, if there is a reason."""
    trained_model = shared.trained_model
    arrays = (*shared.factors, *trained_model.discovery, *trained_model.returning)
    if not all(np.isfinite(array).all() for array in arrays):
        return "the new model holds numbers that are not finite"
    for name, check in checks.items():
        if check and check.clearly_worse:
            return (
                f"the new model is clearly worse on {name}: {check.new:.3f} "
                f"against {check.rival:.3f} over {check.cases} check-ins"
            )
    return None
