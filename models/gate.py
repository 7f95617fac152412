"""Whether a new model may go live.

The live and the new weights rank the same recent check-ins, from signals as they stood just before
each. Neither has been fitted to them, so the live model gains nothing from having streamed them.
Factors are also held against plain popularity, since the blend can hide ruined ones.
"""

import numpy as np
from pydantic import BaseModel

from flaneur.models.jit import Array
from flaneur.models.world import World

TOP = 10
HITS_LOST = 0.1
"""Weights are clearly worse if they lose this share of hits, and by three standard errors."""
LEAD_LOST = 2 / 3
"""So are factors that lose this much of popularity's lead over chance."""


class Comparison(BaseModel):
    """A new model's score beside a rival's, on the same cases."""

    cases: int
    new: float
    rival: float
    clearly_worse: bool


def compare_hits(new_ranks: Array, rival_ranks: Array) -> Comparison | None:
    return _compare(new_ranks < TOP, rival_ranks < TOP, 0, HITS_LOST)


def compare_factors(duels: Array) -> Comparison | None:
    return _compare(duels[0], duels[1], 0.5, LEAD_LOST)


def _compare(new: Array, rival: Array, chance: float, tolerance: float) -> Comparison | None:
    """Compare two arrays of scores from 0 to 1, paired by case."""
    if not len(new):
        return None
    lead = new.astype(np.float64) - rival
    error = np.sqrt((lead**2).sum() + 1) / len(lead)
    worse = lead.mean() < -max(3 * error, tolerance * (rival.mean() - chance))
    return Comparison(cases=len(new), new=new.mean(), rival=rival.mean(), clearly_worse=bool(worse))


def factor_duels(world: World, vectors: Array, places: Array, random: np.random.Generator) -> Array:
    """How often the factors, and then popularity, put each user's place above a random one."""
    others = random.integers(world.known_places, size=(len(places), 8))
    both = np.column_stack((places, others))
    preference = np.einsum("upf,uf->up", world.factors.vectors[both], vectors)
    scores = np.stack((preference + world.factors.bias[both], world.places.rows["visitors"][both]))
    return (1 + np.sign(scores[:, :, :1] - scores[:, :, 1:])).mean(axis=2) / 2


def verdict(world: World, checks: dict[str, Comparison | None]) -> str | None:
    """Why the model must not go live, if there is a reason."""
    generation = world.generation
    arrays = (*world.factors, *generation.discovery, *generation.returning)
    if not all(np.isfinite(array).all() for array in arrays):
        return "the new model holds numbers that are not finite"
    for name, check in checks.items():
        if check and check.clearly_worse:
            return (
                f"the new model is clearly worse on {name}: {check.new:.3f} "
                f"against {check.rival:.3f} over {check.cases} check-ins"
            )
    return None
