"""Everything that the query kernels read and write, as one value. `ranking.pipeline` fills it."""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.compute.jit import Array
from flaneur.models.compute.simd import LANES
from flaneur.models.limits import MAX_CATEGORIES
from flaneur.models.places.arrays import Counts
from flaneur.models.users.record import UserBuffers

SETTINGS = np.dtype(
    [("by_part", "?"), ("alpha", "<f8"), ("training", "<i8"), ("known_places", "<i8")], align=True
)
PROGRESS = np.dtype([(name, "<i8") for name in ("query", "retrieved", "scored", "hour", "slot")])
"""The query's number, how many candidates it has and has scored, its hour and its time slot."""
CANDIDATE = np.dtype(
    [(name, "<i4") for name in ("category", "category_row", "group")] + [("now", "<i8")], align=True
)
"""What several features look up for a candidate. `now` is on its city's clock."""


class Candidates(NamedTuple):
    """Arrays by candidate, with room for every place. The system backs only the pages in use."""

    seen_by: Array  # [place]: the number of the last query that took or barred it
    place: Array
    lat: Array
    lon: Array
    about: Any  # `CANDIDATE` records
    score: Array  # the logarithm of the relevance, plus any constant; -inf once dropped
    relevance: Array
    starts: Array  # the candidates' categories, as `lc_poi` takes them
    category: Array
    cover: Array


def new_candidates(places: int) -> Candidates:
    most = (places // LANES + 1) * LANES
    return Candidates(
        seen_by=np.zeros(places, np.int32),
        place=np.zeros(most, np.uint32),
        lat=np.zeros(most, np.int32),
        lon=np.zeros(most, np.int32),
        about=np.zeros(most, CANDIDATE),
        score=np.zeros(most, np.float32),
        relevance=np.zeros(most, np.float32),
        starts=np.zeros(most + 1, np.int32),
        category=np.zeros(most * (MAX_CATEGORIES + 1), np.int32),
        cover=np.zeros(most * (MAX_CATEGORIES + 1), np.float32),
    )


class Workspace(NamedTuple):
    """Kernels take it pinned, and call it `work`."""

    # Shared by all queries, which only read it.
    places: Any  # `PLACE` records
    place_words: Array  # the same memory as [place, column]
    counts: Counts
    traits: Array  # [category]: where it stands in the category tree
    rhythms: Array  # [group, hour]: how likely such a place is to be open
    state: Any  # the arrays that the feature families declare
    factors: PlaceFactors
    index: Any  # `quadtree.Forest`

    # One query's.
    settings: Any  # a `SETTINGS` record
    request: Any  # a `REQUEST` record
    progress: Any  # a `PROGRESS` record
    buffers: UserBuffers
    member_buffers: UserBuffers  # for the members of a group, one at a time
    user: Any  # a `summary.SUMMARY` record
    recent: Array  # the user's latest distinct places
    recent_of: Array  # [row of the user's tally]: its row of `recent`, or -1
    scratch: Any  # what each feature family works out once for all candidates
    context: Any  # a record of the context's values, by name
    context_values: Array  # the same memory as floats
    tiles: Array  # [tile]: a record with a row of `LANES` candidates for each signal
    signals: Array  # the same memory as [tile, signal × LANES]
    search: Any  # `best_first.Search`
    candidates: Candidates
    selection: Any  # `selection.Selection`
    weights: Array  # the ranker's weights as this query's context sets them
    spare: Array  # tiles for work on the side
