"""`explore`: a few slots for catalogue places that hardly anyone has tried.

The draw depends on the user and the local day, so a list is steady through the day.
"""

import math
import zlib

import numpy as np

from flaneur.models.compute.fast_math import mix, u64
from flaneur.models.compute.jit import Array, Direct, lean
from flaneur.models.compute.simd import LANES
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline
from flaneur.models.ranking.selection import DROPPED
from flaneur.models.request import POSITION
from flaneur.models.retrieval.quadtree import UNTRIED
from flaneur.models.units import DAY
from flaneur.models.workspace import Workspace

NEAR_ENOUGH_KM = 5.0
"""An untried place fits if it is no farther than this, or than some place in the list."""
EXPOSURE = 3
"""One place may be drawn for at most this many times the share, so that none floods the feeds."""
AT_THE_DOOR_KM = 0.05
"""A place this close to a given position is drawn before any other."""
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
    exposure = min(EXPOSURE * question.query.explored_share(), 1.0)
    untried, keys = pipeline.shared.indexed().untried(pipeline.places), np.empty(pipeline.scored)
    untried[picks] = False
    _draw_keys(pipeline.pinned, untried, picks, seed_of(question), exposure, keys)
    drawn = (keys > DROPPED).nonzero()[0]
    return drawn[(-keys[drawn]).argsort()[:slots]]


@lean
def draw_keys(
    work: Workspace, untried: Array, picks: Array, seed: int, exposure: float, keys: Array
) -> None:
    """A score plus Gumbel noise, which depends only on the place and the seed, or `DROPPED`."""
    farthest = math.log(1 + NEAR_ENOUGH_KM**2)
    for i in picks:
        farthest = max(farthest, work.tiles[i // LANES].from_anchor_area[i % LANES])
    for i in range(len(keys)):
        tile, lane, keys[i] = work.tiles[i // LANES], i % LANES, DROPPED
        if not untried[i] or work.traits[work.candidates.about[i].category].sensitive:
            continue
        bits = mix(u64(seed << 31 | work.candidates.place[i]))
        chance = (float(bits >> u64(40)) + 0.5) / 2**24 / exposure
        if tile.from_anchor_area[lane] > farthest or tile.likely_shut[lane] > 0:
            continue
        squared_km = tile.east[lane] ** 2 + tile.north[lane] ** 2
        if work.request.anchor == POSITION and squared_km < AT_THE_DOOR_KM**2:
            keys[i] = work.candidates.score[i] + 1e3
        elif chance < 1:
            keys[i] = work.candidates.score[i] - math.log(-math.log(chance))


_draw_keys = Direct(draw_keys)
