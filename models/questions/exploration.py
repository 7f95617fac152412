"""`explore`: a few slots for catalogue places that hardly anyone has tried.

The draw depends on the user and the local day, so a list is steady through the day.
"""

import zlib

import numpy as np

from flaneur.models.compute.jit import Array
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.retrieval.quadtree import UNTRIED
from flaneur.models.units import DAY

NEAR_ENOUGH_KM = 5.0
"""An untried place fits if it is no farther than this, or than some place in the list."""
EXPOSURE = 3
"""One place may be drawn for at most this many times the share, so that none floods the feeds."""
WANTED = 48
TREES = np.array([UNTRIED])


def seed_of(question: Question) -> int:
    """A group's does not depend on who is in it."""
    request = question.request
    whom = question.query.user_id or (request.lat, request.lon)
    return zlib.crc32(f"{whom}{request.local // DAY}".encode())


def slots_for(question: Question, pipeline: Pipeline) -> int:
    """How many of this list's picks are to be untried places."""
    if not pipeline.work.index.sizes[UNTRIED] or not (share := question.query.explored_share()):
        return 0
    return int(share * question.request.k + seed_of(question) / 2**32)


def draw(question: Question, pipeline: Pipeline, picks: Array, slots: int) -> Array:
    """Up to `slots` untried candidates that fit, each drawn in proportion to its relevance."""
    squared_km = np.exp(pipeline.values("from_anchor_area")) - 1
    fits = pipeline.shared.indexed().untried(pipeline.places) & np.isfinite(pipeline.scores)
    fits &= squared_km <= max(squared_km[picks].max(), NEAR_ENOUGH_KM**2)
    fits &= pipeline.values("likely_shut") <= 0
    fits &= ~pipeline.work.traits["sensitive"][
        pipeline.work.candidates.about["category"][: len(fits)]
    ]
    fits[picks] = False
    fitting = np.flatnonzero(fits)
    chance = _uniform(pipeline.places[fitting], seed_of(question))
    exposure = min(EXPOSURE * question.query.explored_share(), 1)
    fitting, chance = fitting[chance < exposure], chance[chance < exposure] / exposure
    gumbel = -np.log(-np.log(chance))
    return fitting[np.argsort(-(pipeline.scores[fitting] + gumbel))[:slots]]


def _uniform(places: Array, seed: int) -> Array:
    """A number between 0 and 1 for each place, that depends on nothing else but the seed."""
    bits = (places.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return ((bits >> np.uint64(40)) + 0.5) / 2**24
