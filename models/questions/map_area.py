"""`bbox`: pins across the whole of a map's rectangle, not only in its busiest corner."""

import math

import numpy as np

from flaneur.models.compute.jit import Array, lean
from flaneur.models.geo.distance import E7
from flaneur.models.questions.adjustment import Adjustment
from flaneur.models.questions.question import Question
from flaneur.models.ranking.pipeline import Pipeline

LEVELLING = 0.85
"""How much of a cell's distance behind the best cell is made up."""
CROWDING = 2.0
"""The n-th best place of a cell has its relevance divided by n to this power."""


class Spread(Adjustment):
    """Cuts the rectangle into about as many cells as there are picks, and searches each."""

    held_back = "a better place is close to it on the map"

    def __init__(self, k: int) -> None:
        self._grid = min(math.isqrt(k), 6)

    def retrieve(self, pipeline: Pipeline, trees: Array, wanted: int) -> int:
        """The search leans towards the middle, so it takes from smaller cells."""
        grid = self._grid + 2
        taken = pipeline.search(trees, wanted // grid**2 + 1, grid=grid)
        return max(3 * pipeline.request.k - taken, 0)

    def change(self, pipeline: Pipeline, new: slice) -> Array:
        """A place that is found later ranks behind those of its cell that were found before."""
        candidates, request, count = pipeline.work.candidates, pipeline.request, pipeline.scored
        if not new.start:
            self._best, self._taken = np.zeros((2, self._grid**2), np.float32)
        row = (candidates.lat[new] - request.south) / (request.north - request.south + 1)
        column = (
            (candidates.lon[new].astype(np.int64) - request.west) % (360 * E7) / (request.width + 1)
        )
        cell = (row * self._grid).astype(int) * self._grid + (column * self._grid).astype(int)
        changes, scores = np.empty(count - new.start, np.float32), pipeline.scores[new]
        level_cells(cell, scores, np.argsort(-scores), self._best, self._taken, changes)
        return changes


@lean
def level_cells(
    cell: Array, scores: Array, order: Array, best: Array, taken: Array, changes: Array
) -> None:
    for i in order:
        if not taken[cell[i]]:
            best[cell[i]] = max(scores[i], -1e4)  # it may have been dropped
        taken[cell[i]] += 1
        changes[i] = -LEVELLING * best[cell[i]] - CROWDING * math.log(taken[cell[i]])


def spread(question: Question, _pipeline: Pipeline) -> Adjustment | None:
    query = question.query
    is_map = query.bbox and query.poi_ids is None and not question.is_plan
    return Spread(question.request.k) if is_map else None
