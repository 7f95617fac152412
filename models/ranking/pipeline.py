"""A query's steps, each a kernel on one workspace: prepare, retrieve, score, select, describe."""

from operator import is_
from typing import Any, NamedTuple

import numpy as np

from flaneur.models.compute.jit import Array, Direct
from flaneur.models.compute.pinned import Pinned
from flaneur.models.compute.simd import LANES, aligned_zeros
from flaneur.models.features import families
from flaneur.models.features.base import Sizes
from flaneur.models.features.families import CONTEXT, REASONS, ROWS, TILE
from flaneur.models.ranking import reasons, scoring, selection
from flaneur.models.ranking.ranker import Ranker
from flaneur.models.request import REQUEST, Request
from flaneur.models.retrieval import best_first, candidates, filters
from flaneur.models.retrieval.filters import Condition, compile_filters
from flaneur.models.retrieval.quadtree import FIRST_CATEGORY
from flaneur.models.shared_state import SharedState
from flaneur.models.taxonomy.tree import RHYTHM
from flaneur.models.users import record as h
from flaneur.models.users.summary import RECENT_PLACE, RECENT_PLACES, SUMMARY
from flaneur.models.workspace import PROGRESS, SETTINGS, Workspace, new_candidates

NO_PLACES = np.zeros(0, np.int32)

_prepare, _compute = Direct(families.prepare), Direct(families.compute)
_start, _search = Direct(candidates.start), Direct(best_first.search)
_offer, _examine = Direct(filters.offer_all), Direct(filters.examine)
_score, _select = Direct(scoring.score), Direct(selection.select)
_describe, _lifts = Direct(reasons.describe), Direct(reasons.lifts_over_picks)


class Chosen(NamedTuple):
    """A list's length, its objective and its coverage, and how many categories are uncovered."""

    size: int
    score: float
    coverage: float
    gaps: int


class Pipeline:
    """Owns a workspace, so each thread that answers needs its own. Call the steps in order."""

    request: Request
    ranker: Ranker
    work: Workspace
    pinned: Pinned

    def __init__(self, shared: SharedState) -> None:
        self.shared = shared
        self._shared_arrays: tuple[Any, ...] = (None,)
        self._sources: tuple[Any, ...] = ()
        self._room: tuple[int, ...] = ()
        self._settings, self._request = np.zeros(1, SETTINGS), np.zeros(1, REQUEST)

    def prepare(self, request: Request, record: bytes | None, ranker: Ranker | None = None) -> None:
        """Describe the user and the moment."""
        shared, model = self.shared, self.shared.trained_model
        self._follow_shared_state()
        settings = shared.settings.slots == "part", shared.settings.centre_alpha
        self._settings[0] = *settings, model.training, shared.known_places
        self._request[0] = self.request = request
        self.ranker = ranker or (model.returning if request.include_visited else model.discovery)
        self._hours = shared.places.hours.table_at(request.time)
        _prepare(self.pinned, np.frombuffer(record or h.BLANK, np.int32))

    def start(self, conditions: list[Condition], barred: Array, suggest: bool) -> int:
        """Begin the candidates, and return how many a search should add."""
        # Most queries have the conditions of the one before, which are the same objects.
        sources = *conditions, *self._hours
        if len(sources) != len(self._sources) or not all(map(is_, sources, self._sources)):
            self._filters, self._sources = compile_filters(conditions, self._hours), sources
        self.conditions, self.scored = conditions, 0
        return _start(self.pinned, self._filters, barred, suggest)

    def search(
        self,
        trees: Array,
        wanted: int,
        also: Condition | None = None,
        covering: int = 0,
        grid: int = 1,
    ) -> int:
        """Add the trees' best places that pass the filters, and return how many."""
        used = compile_filters([*self.conditions, also], self._hours) if also else self._filters
        return _search(self.pinned, used, trees, wanted, covering, grid)

    def search_categories(self, categories: Any, wanted: int, covering: int = 0) -> int:
        trees = np.array(categories, np.int64) + FIRST_CATEGORY
        return self.search(trees, wanted, covering=covering)

    def offer(self, places: Array) -> None:
        """Add those of these places that pass the filters."""
        _offer(self.pinned, self._filters, np.ascontiguousarray(places, np.int32))

    def examine(self, place: int) -> tuple[bool, bool, int]:
        return _examine(self.pinned, self._filters, place)

    def score(self) -> slice:
        """Score the new candidates, and return where they are."""
        _compute(self.pinned)
        _score(self.pinned, self.ranker)
        before, self.scored = self.scored, int(self.work.progress["scored"])
        return slice(before, self.scored)

    def select(self, drop_twins: bool) -> Chosen:
        return Chosen._make(_select(self.pinned, drop_twins))

    def describe(self, count: int) -> tuple[Array, float]:
        """The picks, and their diversity."""
        diversity = _describe(self.pinned, self.ranker, self._filters, count)
        return self.work.selection.picks[:count], diversity

    def lifts_over_picks(self, which: Array, count: int) -> Array:
        """[candidate, reason]: what a reason's signals add to a score, beside the picks' mean."""
        _lifts(self.pinned, self.ranker, which.astype(np.int32), count)
        return self.work.spare[3, : len(REASONS) * LANES].reshape(-1, LANES).T[: len(which)]

    @property
    def places(self) -> Array:
        """The scored candidates."""
        return self.work.candidates.place[: self.scored]

    @property
    def scores(self) -> Array:
        return self.work.candidates.score[: self.scored]

    def values(self, name: str) -> Array:
        """A signal or a helper for each scored candidate, as the ranker sees it."""
        return self.work.tiles[name][: self.scored // LANES + 1].ravel()[: self.scored]

    def _follow_shared_state(self) -> None:
        """Pin the workspace again if any shared array has been replaced by a larger one."""
        shared, places = self.shared, self.shared.places
        traits, forest = places.categories.traits, shared.indexed().forest
        arrays = places.rows, places.counts, traits, shared.features.state, shared.factors, forest
        if all(map(is_, arrays, self._shared_arrays)):
            return
        room = len(places.rows), len(traits), len(forest.nodes), shared.factors.vectors.shape[1]
        if room != self._room:
            self._own = self._new_arrays(*room)
        self._shared_arrays, self._room = arrays, room
        self.work = Workspace(
            places=places.rows,
            place_words=places.rows.view(np.int32).reshape(len(places.rows), -1),
            counts=places.counts,
            traits=traits,
            rhythms=RHYTHM,
            state=shared.features.state,
            factors=shared.factors,
            index=forest,
            **self._own,
        )
        self.pinned = Pinned(self.work)

    def _new_arrays(self, places: int, categories: int, nodes: int, factors: int) -> dict[str, Any]:
        signals, context = (
            aligned_zeros(places // LANES + 1, len(ROWS) * LANES),
            np.zeros(1, CONTEXT),
        )
        return {
            "settings": self._settings[0],
            "request": self._request[0],
            "progress": np.zeros(1, PROGRESS)[0],
            "buffers": h.new_buffers(places, factors, self.shared.radii),
            "member_buffers": h.new_buffers(places, factors, self.shared.radii),
            "user": np.zeros(1, SUMMARY)[0],
            "recent": np.zeros(RECENT_PLACES, RECENT_PLACE),
            "recent_of": np.zeros(places, np.int32),
            "scratch": families.new_scratch(Sizes(places, categories)),
            "context": context[0],
            "context_values": context.view(np.float32),
            "tiles": signals.reshape(-1).view(TILE),
            "signals": signals,
            "search": best_first.new_search(places, nodes),
            "candidates": new_candidates(places),
            "selection": selection.new_selection(categories),
            "weights": np.zeros((2, 1024), np.float32),
            "spare": aligned_zeros(5, len(ROWS) * LANES),
        }
